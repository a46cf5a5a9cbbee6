#include "core/fail.hpp"
#include "core/shape.hpp"
#include "voxpace/array.hpp"

namespace voxpace {

View::View(Memory memory, void* base, DType dtype, const Dims& shape, std::int64_t offset)
    : base_(base),
      offset_(offset),
      size_(element_count(shape)),
      shape_(shape),
      strides_(dense_strides(shape, size_of(dtype))),
      dtype_(dtype),
      memory_(memory) {
  if (base == nullptr && size_ > 0) fail("an array of shape {} has a null pointer", to_string(shape));
}

bool View::is_dense() const {
  i64 step = size_of(dtype_);
  for (int axis = rank() - 1; axis >= 0 && size_ > 0; --axis) {
    if (shape_[axis] > 1 && strides_[axis] != step) return false;
    step *= shape_[axis];
  }
  return true;
}

void View::require_dense_host(DType dtype) const {
  if (dtype != dtype_ && !(dtype == DType::uint8 && dtype_ == DType::boolean)) {
    fail<TypeError>("the array holds {}, not {}", name_of(dtype_), name_of(dtype));
  }
  if (memory_ != Memory::host || !is_dense() || !is_aligned(*this)) {
    fail("the array is not dense and aligned in host memory: copy it with Context::to_host");
  }
}

void View::refuse_to_write() {
  fail("the array is read-only: ask for const elements, as in elements<const float>(), or for bytes()");
}

View View::with_layout(DType dtype, const Dims& shape, const Dims& strides, std::int64_t shift) const {
  if (strides.size() != shape.size()) {
    fail("strides {} do not match shape {}", to_string(strides), to_string(shape));
  }
  View view = *this;
  view.offset_ += shift;
  view.is_shifted_ |= shift != 0;
  view.size_ = element_count(shape);
  view.shape_ = shape;
  view.strides_ = strides;
  view.dtype_ = dtype;
  // With these bounds no later sum of offsets can overflow.
  checked_product(view.size_, size_of(dtype));
  for (int axis = 0; axis < shape.size(); ++axis) {
    checked_product(checked_product(strides[axis], shape[axis]), i64{2} * max_rank);
  }
  return view;
}

View View::with_strides(const Dims& strides) const { return with_layout(dtype_, shape_, strides); }

View View::with_pitch(std::int64_t pitch, int row_axis) const {
  row_axis = checked_axis(row_axis, rank());
  if (is_shifted_ || !is_dense())
    fail("with_pitch must come before any slice, flip or other change of strides");
  const Dims row(shape_.begin() + row_axis + 1, shape_.end());
  const i64 row_bytes = element_count(row) * size_of(dtype_);
  if (pitch < row_bytes) fail("pitch {} is less than the {} bytes of a row", pitch, row_bytes);
  Dims strides = dense_strides(Dims(shape_.begin(), shape_.begin() + row_axis + 1), pitch);
  for (const i64 stride : dense_strides(row, size_of(dtype_))) strides.push_back(stride);
  return with_strides(strides);
}

View View::with_pitch(std::int64_t pitch) const {
  constexpr i64 most_colours = 4;
  if (rank() < 2) fail("a pitch needs at least 2 dimensions, but the shape is {}", to_string(shape_));
  const i64 width = shape_[rank() - 2];
  const bool holds_two_axes = pitch >= width * shape_.back() * size_of(dtype_);
  if (rank() > 2 && width > 1 && size_ > 0 && (shape_.back() <= most_colours || holds_two_axes)) {
    fail(
        "a row of shape {} could be its last axis or its last two: call with_pitch({}, {}) if the last axis "
        "holds channels, and with_pitch({}, {}) if not",
        to_string(shape_), pitch, rank() - 3, pitch, rank() - 2);
  }
  return with_pitch(pitch, rank() - 2);
}

View View::read_only() const {
  View view = *this;
  view.read_only_ = true;
  return view;
}

View View::sliced(int axis, std::int64_t start, std::int64_t stop, std::int64_t step) const {
  axis = checked_axis(axis, rank());
  if (start < 0 || stop < start || stop > shape_[axis] || step < 1) {
    fail("slice {}:{}:{} does not fit axis {} of shape {}", start, stop, step, axis, to_string(shape_));
  }
  Dims shape = shape_;
  Dims strides = strides_;
  shape[axis] = stop == start ? 0 : (stop - start - 1) / step + 1;
  if (shape[axis] > 1) strides[axis] *= step;
  return with_layout(dtype_, shape, strides, stop == start ? 0 : start * strides_[axis]);
}

View View::indexed(int axis, std::int64_t index) const {
  axis = checked_axis(axis, rank());
  if (index < 0 || index >= shape_[axis]) {
    fail("index {} does not fit axis {} of shape {}", index, axis, to_string(shape_));
  }
  Dims shape;
  Dims strides;
  for (int other = 0; other < rank(); ++other) {
    if (other == axis) continue;
    shape.push_back(shape_[other]);
    strides.push_back(strides_[other]);
  }
  return with_layout(dtype_, shape, strides, index * strides_[axis]);
}

View View::flipped(int axis) const {
  axis = checked_axis(axis, rank());
  Dims strides = strides_;
  strides[axis] = -strides[axis];
  return with_layout(dtype_, shape_, strides, size_ == 0 ? 0 : (shape_[axis] - 1) * strides_[axis]);
}

View View::transposed(const Dims& order) const {
  if (order.size() != rank()) fail("order {} does not match shape {}", to_string(order), to_string(shape_));
  Dims shape;
  Dims strides;
  for (const i64 axis : checked_axes(order, rank())) {
    shape.push_back(shape_[static_cast<int>(axis)]);
    strides.push_back(strides_[static_cast<int>(axis)]);
  }
  return with_layout(dtype_, shape, strides);
}

View View::reshaped(const Dims& shape) const {
  if (element_count(shape) != size_) fail("cannot reshape {} to {}", to_string(shape_), to_string(shape));
  if (!is_dense()) fail("cannot reshape an array with strides {}: it is not dense", to_string(strides_));
  return with_layout(dtype_, shape, dense_strides(shape, size_of(dtype_)));
}

}  // namespace voxpace
