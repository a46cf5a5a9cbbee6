#pragma once

#include "core/shape.hpp"
#include "core/system/recycled.hpp"
#include "runtime/job.hpp"

namespace voxpace::gaussian_detail {

/// The host keeps two scratch arrays of this size at hand, or one of twice the size. Fresh pages take as long
/// to clear as a pass takes.
inline constexpr i64 largest_recycled_bytes = 16 * MiB;

/// A dense array for the values between passes, on the job's device.
inline Array allocate_scratch(Job& job, DType dtype, const Dims& shape) {
  const bool is_recycled =
      !job.on_gpu() && element_count(shape) * size_of(dtype) <= 2 * largest_recycled_bytes;
  return is_recycled ? recycled_array(dtype, shape) : job.allocate(dtype, shape);
}

}  // namespace voxpace::gaussian_detail
