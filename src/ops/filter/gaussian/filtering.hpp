#pragma once

#include "ops/filter/gaussian/plan.hpp"
#include "runtime/job.hpp"

namespace voxpace::gaussian_detail {

/// Filters into an aligned array that the job holds.
void filter_into(Job& job, Plan plan, const View& input, const View& out);

/// The same for an arranged plan, and arrays that are transposed to suit it.
void filter_arranged(Job& job, const Plan& plan, const View& input, const View& out);

/// Converts results of the working type that the job holds, or throws ValueError and leaves `out` alone.
void convert_checked(Job& job, const View& results, const View& out);

/// Filters a host array that its device cannot hold.
void filter_streamed(const Context& context, const Plan& plan, const View& input, const View& out);

}  // namespace voxpace::gaussian_detail
