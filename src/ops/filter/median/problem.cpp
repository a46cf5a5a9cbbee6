#include "ops/filter/median/problem.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>

#include "core/shape.hpp"

namespace voxpace::median_detail {
namespace {

static_assert(MOST_WINDOW_AXES == max_rank);
constexpr i64 most_channels = 16;

KeyCode key_code(DType dtype, double cval) {
  KeyCode code{.bytes = size_of(dtype), .order = key_rule(dtype)};
  visit_dtype(dtype, [&]<class T>(T) {
    visit_size(sizeof(T), [&]<class Key>(Key) {
      if constexpr (sizeof(Key) == sizeof(T)) {
        if (is_float(dtype)) code.nan = raw_sort_key(std::numeric_limits<T>::quiet_NaN());
        code.fill = to_key(std::bit_cast<Key>(cval_as<T>(cval)), &code);
      }
    });
  });
  return code;
}

WindowAxis unfiltered_axis(i64 length, i64 stride) {
  return {border_of(BorderMode::nearest, length), length, stride, 1, 0, 1};
}

}  // namespace

bool advance(Dims& index, const Dims& shape) {
  for (int axis = index.size() - 1; axis >= 0; --axis) {
    if (++index[axis] < shape[axis]) return true;
    index[axis] = 0;
  }
  return false;
}

i64 offset_of(const Dims& index, const Dims& strides) {
  return std::inner_product(index.begin(), index.end(), strides.begin(), i64{0});
}

Problem::Problem(const exec::FilterBox& box, const Stencil& stencil, const View& window)
    : input(box.inputs[0]),
      out(box.out),
      code(key_code(input.dtype(), stencil.cval)),
      count(std::count(window.data<const u8>(), window.data<const u8>() + window.size(), 1)) {
  Dims mask_shape;
  Dims mask_strides;
  i64 stride = input.size();
  for (const i64 each : box.order) {
    const auto axis = static_cast<int>(each);
    const i64 length = input.shape()[axis];
    const i64 extent = window.shape()[axis];
    stride /= length;
    if (extent == 1 && length == 1) continue;
    if (extent == 1 && !axes.empty() && axes.back().window == 1) {
      axes.back() = unfiltered_axis(axes.back().length * length, stride);
      continue;
    }
    axes.push_back({border_of(stencil.mode[axis], length), length, stride, extent, stencil.before[axis], 1});
    mask_shape.push_back(extent);
    mask_strides.push_back(window.strides()[axis]);
  }
  mask = window.with_layout(window.dtype(), mask_shape, mask_strides);
  add_missing_axes();
}

void Problem::add_missing_axes() {
  while (rank() < 2) {
    axes.insert(axes.begin(), unfiltered_axis(1, 0));
    mask = rank() == 1 ? mask.with_layout(mask.dtype(), {1}, {0})
                       : mask.with_layout(mask.dtype(), {1, mask.shape()[0]}, {0, mask.strides()[0]});
  }
}

Dims Problem::shape() const {
  Dims lengths;
  for (const WindowAxis& axis : axes) lengths.push_back(axis.length);
  return lengths;
}

Dims Problem::strides() const {
  Dims steps;
  for (const WindowAxis& axis : axes) steps.push_back(axis.stride);
  return steps;
}

WindowAxes Problem::axes_for_kernels() const {
  WindowAxes table{};
  std::ranges::copy(axes, table.axis);
  return table;
}

Dims Problem::padded(const Dims& block) const {
  Dims extents = block;
  for (int axis = 0; axis < rank(); ++axis) extents[axis] += (axes[axis].window - 1) * axes[axis].channels;
  return extents;
}

std::vector<i64> Problem::taps(const Dims& strides) const {
  Dims steps = strides;
  steps[rank() - 1] *= axes.back().channels;
  std::vector<i64> offsets;
  offsets.reserve(count);
  Dims index = Dims::filled(rank(), 0);
  do {
    if (mask.data<const u8>()[offset_of(index, mask.strides())] != 0)
      offsets.push_back(offset_of(index, steps));
  } while (advance(index, mask.shape()));
  return offsets;
}

Problem Problem::with_channels_interleaved() const {
  const WindowAxis& last = axes.back();
  if (last.window > 1 || last.length > most_channels) return *this;
  Problem joined = *this;
  joined.axes.pop_back();
  joined.axes.back().channels = last.length;
  joined.axes.back().length *= last.length;
  joined.axes.back().stride = 1;
  joined.mask = mask.indexed(rank() - 1, 0);
  joined.add_missing_axes();
  return joined;
}

Problem Problem::with_axes_sorted(FunctionRef<i64(const WindowAxis&)> rank_of) const {
  Dims order;
  for (int axis = 0; axis < rank(); ++axis) order.push_back(axis);
  std::ranges::sort(order, {}, [&](i64 axis) { return std::pair(rank_of(axes[axis]), axis); });
  Problem sorted = *this;
  for (int axis = 0; axis < rank(); ++axis) sorted.axes[axis] = axes[order[axis]];
  sorted.mask = mask.transposed(order);
  return sorted;
}

Blocks::Blocks(const Problem& problem, i64 row_cost, FunctionRef<bool(const Dims&)> fits)
    : whole_(problem.shape()), largest_(whole_) {
  const int rank = problem.rank();
  Dims padding = problem.padded(Dims::filled(rank, 0));
  padding[rank - 1] += row_cost;
  while (element_count(largest_) > 1 && !fits(largest_)) {
    int best = -1;
    for (int axis = 0; axis < rank; ++axis) {
      if (largest_[axis] == 1) continue;
      const auto waste = [&](int a) {
        return static_cast<double>(padding[a]) / static_cast<double>(largest_[a]);
      };
      if (best < 0 || waste(axis) < waste(best)) best = axis;
    }
    largest_[best] = ceil_div(largest_[best], 2);
  }
}

i64 Blocks::count() const {
  i64 blocks = 1;
  for (int axis = 0; axis < whole_.size(); ++axis) blocks *= ceil_div(whole_[axis], largest_[axis]);
  return blocks;
}

Blocks::Block Blocks::operator[](i64 index) const {
  Block block{largest_, largest_};
  for (int axis = whole_.size() - 1; axis >= 0; --axis) {
    const i64 across = ceil_div(whole_[axis], largest_[axis]);
    block.origin[axis] = index % across * largest_[axis];
    block.shape[axis] = std::min(largest_[axis], whole_[axis] - block.origin[axis]);
    index /= across;
  }
  return block;
}

}  // namespace voxpace::median_detail
