#include "ops/segment/components/reference.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/shape.hpp"

namespace voxpace::test {
namespace {

/// Holds every value of every element type.
using Exact = long double;

Dims place_of(i64 index, const Dims& shape) {
  Dims place = shape;
  for (int axis = shape.size() - 1; axis >= 0; index /= shape[axis--]) place[axis] = index % shape[axis];
  return place;
}

/// Calls `visit` with the index of each sample that differs along at most `moves` of the axes from `next` on.
void for_neighbours(i64 index, const Dims& place, const Dims& shape, const Dims& strides, const Dims& axes,
                    int next, int moves, FunctionRef<void(i64)> visit) {
  visit(index);
  for (int i = next; moves > 0 && i < axes.size(); ++i) {
    const auto axis = static_cast<int>(axes[i]);
    for (const i64 step : {-1, 1}) {
      if (place[axis] + step < 0 || place[axis] + step == shape[axis]) continue;
      for_neighbours(index + step * strides[axis], place, shape, strides, axes, i + 1, moves - 1, visit);
    }
  }
}

}  // namespace

Components reference_label(const View& input, const LabelOptions& options) {
  const std::vector<Exact> samples = values_of<Exact>(input);
  const Exact* const values = samples.data();
  const Dims& shape = input.shape();
  const Dims strides = dense_strides(shape);
  const Dims axes = checked_axes(options.axes, input.rank());
  const bool by_value = options.by_value && input.dtype() != DType::boolean;
  Components found{Array::zeros(DType::int32, shape), 0};
  i32* const labels = found.labels.data<i32>();
  for (i64 first = 0; first < input.size(); ++first) {
    if (values[first] == 0 || labels[first] != 0) continue;
    labels[first] = static_cast<i32>(++found.count);
    for (std::vector<i64> waiting{first}; !waiting.empty();) {
      const i64 index = waiting.back();
      waiting.pop_back();
      for_neighbours(
          index, place_of(index, shape), shape, strides, axes, 0, options.connectivity, [&](i64 other) {
            const bool is_equal =
                values[other] == values[first] || (std::isnan(values[other]) && std::isnan(values[first]));
            if (values[other] == 0 || labels[other] != 0 || (by_value && !is_equal)) return;
            labels[other] = labels[first];
            waiting.push_back(other);
          });
    }
  }
  return found;
}

Array reference_fill_holes(const View& mask, const FillHolesOptions& options) {
  Array result(DType::boolean, mask.shape());
  std::ranges::transform(values_of<Exact>(mask), result.data<bool>(), [](Exact value) { return value == 0; });
  const Components zeros =
      reference_label(result, {.connectivity = options.connectivity, .axes = options.axes});
  const i32* const labels = zeros.labels.data<i32>();
  const Dims axes = checked_axes(options.axes, mask.rank());
  std::vector<bool> is_outside(static_cast<std::size_t>(zeros.count + 1));
  for (i64 i = 0; i < mask.size(); ++i) {
    const Dims place = place_of(i, mask.shape());
    const auto is_at_border = [&](i64 each) {
      const auto axis = static_cast<int>(each);
      return place[axis] == 0 || place[axis] + 1 == mask.shape()[axis];
    };
    if (labels[i] != 0 && (axes.empty() || std::ranges::any_of(axes, is_at_border)))
      is_outside[labels[i]] = true;
  }
  for (i64 i = 0; i < mask.size(); ++i) result.data<bool>()[i] = !is_outside[labels[i]];
  return result;
}

Array random_patches(Random& random, DType dtype, const Dims& shape, double density) {
  Array patches(dtype, shape);
  const double change = random.pick({1.0, 1.0, 0.3, 0.03});
  visit_dtype(dtype, [&]<class T>(T) {
    using Limits = std::numeric_limits<T>;
    const T nan = Limits::has_quiet_NaN ? Limits::quiet_NaN() : Limits::max();
    T value = 0;
    std::generate_n(patches.data<T>(), patches.size(), [&] {
      if (!random.chance(change)) return value;
      return value = random.chance(density) ? random.pick<T>({1, 1, 1, nan, T(-nan)})
                                            : random.pick<T>({0, T(-0.0)});
    });
  });
  return patches;
}

LabelOptions random_label_options(Random& random, int rank) {
  const bool has_batch = random.chance(0.3);
  Dims axes;
  for (int axis = 0; axis < rank; ++axis) {
    if (!has_batch || random.chance(0.6)) axes.push_back(axis);
  }
  return {.connectivity = static_cast<int>(random.between(1, std::max(axes.size(), 1))),
          .by_value = random.chance(0.4),
          .axes = axes};
}

}  // namespace voxpace::test
