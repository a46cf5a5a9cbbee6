#pragma once

#include "ops/filter/gaussian/pass_runner.hpp"

namespace voxpace::gaussian_detail {

/// Whether a value is neither NaN, infinite nor so large that it stands for "no data".
bool is_ordinary_sample(double value);

/// It reads the array where that is.
bool has_only_ordinary_samples(Job& job, const View& samples);

/// Throws ValueError unless `dtype` holds every value of a float array that the job holds.
void require_fit(Job& job, const View& results, DType dtype);

/// Applies a plan to a dense array of ordinary samples, as a share of the job.
using LayerFilter =
    FunctionRef<void(const GaussianPlan&, const View& layer, const View& result, double share)>;

/// As run_passes, for any data. It filters each kind of sample apart, and keeps each within its window.
void filter_with_nonfinite(Job& job, PassRunner& runner, const GaussianPlan& plan, const View& input,
                           const View& out, LayerFilter filter_layer);

}  // namespace voxpace::gaussian_detail
