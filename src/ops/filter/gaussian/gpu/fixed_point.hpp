#pragma once

// Work in float64 on a GPU that has none. Integer samples are filtered as 64-bit fixed-point numbers, which
// are as accurate. Every filter is a direct one here, so the cost grows with sigma.

#include <span>

#include "ops/filter/gaussian/plan.hpp"
#include "runtime/job.hpp"

namespace voxpace::gaussian_detail {

/// Both take an arranged plan, and samples followed by any mask. The samples are integers, or the float64
/// results of an earlier pass over integers. The first takes arrays that the job
/// holds, and the second arrays anywhere.
void filter_in_fixed_point(Job& job, const GaussianPlan& plan, std::span<const View> inputs, const View& out);
void stream_in_fixed_point(Job& job, const GaussianPlan& plan, std::span<const View> inputs, const View& out);

}  // namespace voxpace::gaussian_detail
