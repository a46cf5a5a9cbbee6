#include "core/shape.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <limits>
#include <numeric>

#include "core/axes.hpp"
#include "core/fail.hpp"

namespace voxpace {
namespace {

// An OpenCL buffer starts on a boundary far wider than a pack, so its offset stands in for an address.
u64 start_address(const View& view) {
  const u64 base = view.memory() == Memory::opencl ? 0 : reinterpret_cast<std::uintptr_t>(view.base());
  return base + static_cast<u64>(view.offset());
}

i64 alignment(const View& view, int leading_axes) {
  u64 bits = start_address(view) | u64{pack_bytes};
  for (int axis = 0; axis < leading_axes; ++axis) {
    if (view.shape()[axis] > 1) bits |= static_cast<u64>(view.strides()[axis]);
  }
  return i64{1} << std::countr_zero(bits);
}

// True unless each axis steps over everything that the faster ones cover.
bool may_repeat_elements(const View& view) {
  const Axes axes = Axes(view.shape(), {view.strides()}).in_memory_order();
  i64 covered = size_of(view.dtype());
  for (int i = axes.size() - 1; i >= 0; --i) {
    const i64 step = std::abs(axes[i].stride[0]);
    if (axes[i].extent > 1 && step < covered) return true;
    covered += step * (axes[i].extent - 1);
  }
  return false;
}

}  // namespace

std::string to_string(const Dims& dims) {
  std::string text;
  for (const i64 value : dims) text += fmt::format("{}{}", text.empty() ? "" : ", ", value);
  return "(" + text + (dims.size() == 1 ? ",)" : ")");  // as Python prints a tuple
}

i64 checked_product(i64 a, i64 b) {
  constexpr i64 largest = std::numeric_limits<i64>::max();
  constexpr i64 always_safe = i64{1} << 31;
  const auto within = [](i64 value, i64 bound) { return value >= -bound && value <= bound; };
  if (b == 0 || (within(a, always_safe) && within(b, always_safe))) return a * b;
  if (!within(b, largest) || !within(a, largest / std::abs(b))) {
    fail("the array is too large: {} x {} does not fit in 64 bits", a, b);
  }
  return a * b;
}

i64 element_count(const Dims& shape) {
  i64 count = 1;
  bool is_empty = false;
  for (const i64 extent : shape) {
    if (extent < 0) fail("shape {} has a negative extent", to_string(shape));
    is_empty = is_empty || extent == 0;
    // The test in floating point spares a division, and lets only products through that cannot overflow.
    const bool fits = static_cast<double>(count) * static_cast<double>(extent) <= 2.0 * most_elements;
    if (fits) count *= std::max<i64>(extent, 1);
    if (!fits || count > most_elements) {
      fail("shape {} is too large: an array can have at most 2^56 elements", to_string(shape));
    }
  }
  return is_empty ? 0 : count;
}

Dims dense_strides(const Dims& shape, i64 element_size) {
  Dims strides = shape;
  i64 step = element_size;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = step;
    step = checked_product(step, std::max<i64>(shape[axis], 1));
  }
  return strides;
}

int checked_axis(i64 axis, int rank) {
  if (axis < -rank || axis >= rank) fail("axis {} is out of range for an array of {} dimensions", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Dims checked_axes(const AxisChoice& choice, int rank) {
  Dims checked;
  if (!choice.listed) {
    while (checked.size() < rank) checked.push_back(checked.size());
    return checked;
  }
  const Dims& axes = *choice.listed;
  for (const i64 axis : axes) {
    const int index = checked_axis(axis, rank);
    if (std::count(checked.begin(), checked.end(), index) > 0) {
      fail("axes {} name axis {} twice", to_string(axes), index);
    }
    checked.push_back(index);
  }
  return checked;
}

void check_chunk(const Dims& shape, const Dims& origin, const Dims& whole_shape) {
  element_count(whole_shape);
  bool fits = origin.size() == shape.size() && whole_shape.size() == shape.size();
  for (int axis = 0; fits && axis < shape.size(); ++axis)
    fits = origin[axis] >= 0 && origin[axis] <= whole_shape[axis] - shape[axis];
  if (!fits) {
    fail("a chunk of shape {} at origin {} does not fit whole_shape {}", to_string(shape), to_string(origin),
         to_string(whole_shape));
  }
}

Dims memory_order(const Dims& shape, const Dims& strides) {
  const auto distance = [&](i64 index) {
    const auto axis = static_cast<int>(index);
    const bool moves = shape[axis] > 1 && strides[axis] != 0;
    return moves ? std::abs(strides[axis]) : std::numeric_limits<i64>::max();
  };
  Dims order = shape;
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](i64 axis) { return std::pair(-distance(axis), axis); });
  return order;
}

Dims result_order(const View& input) {
  Dims order = input.shape();
  std::iota(order.begin(), order.end(), 0);
  const auto is_broadcast = [&](i64 axis) {
    return input.shape()[static_cast<int>(axis)] > 1 && input.strides()[static_cast<int>(axis)] == 0;
  };
  return input.is_dense() || std::ranges::any_of(order, is_broadcast) ? order : memory_order(input);
}

View in_order(const View& dense, const Dims& order) {
  if (std::ranges::is_sorted(order)) return dense;
  Dims strides = dense.shape();
  i64 step = size_of(dense.dtype());
  for (int i = order.size() - 1; i >= 0; --i) {
    const auto axis = static_cast<int>(order[i]);
    strides[axis] = step;
    step *= std::max<i64>(dense.shape()[axis], 1);
  }
  return dense.with_strides(strides);
}

Array host_array(DType dtype, const Dims& shape, const Dims& order) {
  const Array dense(dtype, shape);
  return dense.sharing(in_order(dense, order));
}

bool is_dense_in(const View& view, const Dims& order) {
  return std::ranges::is_sorted(order) ? view.is_dense() : view.transposed(order).is_dense();
}

bool is_same_array(const View& a, const View& b) {
  const auto start = [](const View& view) {
    return view.memory() == Memory::opencl ? std::pair<const void*, i64>(view.base(), view.offset())
                                           : std::pair<const void*, i64>(view.bytes(), 0);
  };
  return a.memory() == b.memory() && start(a) == start(b) && a.dtype() == b.dtype() &&
         a.strides() == b.strides();
}

ByteSpan byte_span(const View& view) {
  if (view.size() == 0) return {};
  ByteSpan span{0, size_of(view.dtype())};
  for (int axis = 0; axis < view.rank(); ++axis) {
    const i64 reach = view.strides()[axis] * (view.shape()[axis] - 1);
    (reach < 0 ? span.begin : span.end) += reach;
  }
  return span;
}

bool may_overlap(const View& a, const View& b) {
  if (a.memory() != b.memory() || a.size() == 0 || b.size() == 0) return false;
  if (a.memory() == Memory::opencl && a.base() != b.base()) return false;
  const auto distance = static_cast<i64>(start_address(b) - start_address(a));
  const ByteSpan first = byte_span(a);
  const ByteSpan second = byte_span(b);
  return first.begin < distance + second.end && distance + second.begin < first.end;
}

i64 start_alignment(const View& view) { return alignment(view, 0); }

i64 row_alignment(const View& view) { return alignment(view, view.rank() - 1); }

i64 bytes_to_pack_boundary(const View& view, i64 shift) {
  return static_cast<i64>((0 - start_address(view) - static_cast<u64>(shift)) % pack_bytes);
}

bool is_aligned(const View& view) { return alignment(view, view.rank()) >= size_of(view.dtype()); }

void check_output(std::string_view name, const View& out, DType dtype, const Dims& shape) {
  if (out.dtype() != dtype) {
    fail<TypeError>("{} must hold {}, but holds {}", name, name_of(dtype), name_of(out.dtype()));
  }
  if (out.shape() != shape) {
    fail("{} must have shape {}, but has shape {}", name, to_string(shape), to_string(out.shape()));
  }
  if (out.is_read_only()) fail("{} is read-only", name);
  if (out.size() > 0 && !out.is_dense() && may_repeat_elements(out)) {
    fail("{} has elements that share memory (shape {}, strides {})", name, to_string(shape),
         to_string(out.strides()));
  }
}

}  // namespace voxpace
