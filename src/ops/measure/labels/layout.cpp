#include "ops/measure/labels/layout.hpp"

#include <algorithm>

#include "core/shape.hpp"
#include "ops/measure/labels/values.hpp"

namespace voxpace::labels_detail {
namespace {

/// The strides of the axes from `first` up to `last`, in elements.
Dims element_strides(const View& view, int first, int last) {
  Dims strides;
  for (int axis = first; axis < last; ++axis) strides.push_back(view.strides()[axis] / size_of(view.dtype()));
  return strides;
}

Axes permuted(const Axes& axes, const Dims& order) {
  Axes result;
  for (const i64 axis : order) result.push_back(axes[static_cast<int>(axis)]);
  return result;
}

}  // namespace

Layout::Layout(Job& job, const PreparedLabels& prepared, const std::optional<View>& given_values,
               const Section& counted)
    : labels(prepared), keys(counted.of(prepared.keys())) {
  const int rank = keys.rank();
  const Dims key_strides = element_strides(keys, 0, rank);
  Dims value_strides = key_strides;

  if (given_values) {
    const int leading = given_values->rank() - rank;
    leading_shape = Dims(given_values->shape().begin(), given_values->shape().begin() + leading);
    values = counted.of(*given_values);

    // Kernels step through the planes with one stride, so leading axes that do not join up cost a copy.
    Dims order;
    const auto joined_planes = [&] {
      const Dims strides = element_strides(values, 0, leading);
      order = memory_order(leading_shape, strides);
      return permuted(Axes(leading_shape, {strides}), order).collapsed();
    };
    if (joined_planes().size() > 1) values = job.to_device_dense(values);
    plane_stride = joined_planes().take_fastest().stride[0];
    leading_steps = leading_shape;
    for (int i = leading - 1; i >= 0; --i) {
      leading_steps[static_cast<int>(order[i])] = planes;
      planes *= leading_shape[static_cast<int>(order[i])];
    }
    planes = std::max<i64>(planes, 1);
    value_strides = element_strides(values, leading, leading + rank);
  }

  axis_order = memory_order(keys.shape(), value_strides);
  if (!job.on_gpu() && rank > 2) {
    // If the keys have another fastest axis, it comes next; see KeyBands.
    const Dims key_order = memory_order(keys.shape(), key_strides);
    auto* const fastest = std::ranges::find(axis_order, key_order[rank - 1]);
    if (fastest < axis_order.end() - 1) std::rotate(fastest, fastest + 1, axis_order.end() - 1);
  }
  pixels =
      permuted(Axes(keys.shape(), {key_strides, value_strides, dense_strides(keys.shape())}), axis_order);
}

Layout Layout::with_planes(i64 first, i64 count) const {
  Layout fewer = *this;
  fewer.values = values.with_layout(values.dtype(), values.shape(), values.strides(),
                                    first * plane_stride * size_of(values.dtype()));
  fewer.planes = count;
  return fewer;
}

Array Layout::with_leading_axes(const Array& array) const {
  Dims shape{array.shape()[0]};
  Dims strides{array.strides()[0]};
  for (int axis = 0; axis < leading_shape.size(); ++axis) {
    shape.push_back(leading_shape[axis]);
    strides.push_back(leading_steps[axis] * array.strides()[1]);
  }
  return array.sharing(array.with_layout(array.dtype(), shape, strides));
}

bool Layout::is_interleaved() const {
  return planes > 1 && std::abs(plane_stride) < std::abs(Axes(pixels).take_fastest().stride[of_values]);
}

Axes Layout::pixels_without_positions() const {
  Axes axes = pixels;
  for (Axis& axis : axes) axis.stride[of_position] = 0;
  return axes.collapsed();
}

gpu::Kernel Layout::with_types(const gpu::Kernel& kernel) const {
  const DType dtype = values.dtype();
  return with_key_type(kernel, keys.dtype())
      .define({"T", dtype})
      .define({"Promoted", promoted_type(dtype)})
      .define({"PROMOTED_BITS", 8 * size_of(promoted_type(dtype))})
      .define({"IS_NARROW", size_of(dtype) < 4})
      .define({"IS_BOOLEAN", dtype == DType::boolean})
      .define({"IS_FLOAT", is_float(dtype)})
      .define({"IS_SIGNED", is_signed_integer(promoted_type(dtype))});
}

}  // namespace voxpace::labels_detail
