#pragma once

// What the extremes of an array tell about its values.

#include "runtime/job.hpp"

namespace voxpace::gaussian_detail {

/// Whether a value is neither NaN, infinite nor so large that it stands for "no data".
bool is_ordinary_sample(double value);

/// It reads the array where that is.
bool has_only_ordinary_samples(Job& job, const View& samples);

/// Throws ValueError unless a derivative is finite in the type `real`.
void require_no_overflow(double value, DType real);
/// Throws ValueError unless `dtype` holds a result of the type `real`.
void require_fit(double value, DType real, DType dtype);

/// Throws ValueError unless the derivatives of finite samples are finite, also times `scale`.
void require_no_overflow(Job& job, const View& results, double scale);

/// Throws ValueError unless `dtype` holds every value of a float array that the job holds.
void require_fit(Job& job, const View& results, DType dtype);

}  // namespace voxpace::gaussian_detail
