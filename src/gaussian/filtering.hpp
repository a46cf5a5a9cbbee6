#pragma once

#include "gaussian/plan.hpp"
#include "job/job.hpp"

namespace voxpace::gaussian_detail {

/// Filters into an aligned array that the job holds.
void filter_into(Job& job, Plan plan, const View& input, const View& out);

/// Filters a host array that its device cannot hold.
void filter_streamed(const Context& context, const View& input, const View& out,
                     const GaussianOptions& options);

}  // namespace voxpace::gaussian_detail
