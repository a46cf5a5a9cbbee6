#pragma once

// The slower path for non-finite samples. Here those are NaN, infinity, and the huge finite values that stand
// for "no data": a recursion would spread any of them over its whole line. So each kind of sample is filtered
// in a layer of its own, and a dilated mask says where each counts.

#include <array>

#include "ops/filter/gaussian/pass_runner.hpp"

namespace voxpace::gaussian_detail {

/// Applies a plan to a dense array of ordinary samples, as a share of the job.
using LayerFilter =
    FunctionRef<void(const GaussianPlan&, const View& layer, const View& result, double share)>;

/// As run_passes, for any data.
void filter_with_nonfinite(Job& job, PassRunner& runner, const GaussianPlan& plan, const View& input,
                           const View& out, LayerFilter filter_layer);

/// Spreads each bit of a dense mask that the job holds, as far as its sample counts along one axis.
void dilate_mask(Job& job, Array& mask, const AxisFilter& along, double outside, bool has_no_data);

/// The least and the greatest finite value of a float64 array; 0 if it has none.
std::array<double, 2> finite_extremes(Job& job, const View& values);

}  // namespace voxpace::gaussian_detail
