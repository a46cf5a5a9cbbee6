#pragma once

// Applies an arranged plan to arrays that a job holds. Their axes run from the slowest in memory to the
// fastest, and `out` may overlap `input`.

#include "exec/filter.hpp"
#include "ops/filter/gaussian/plan.hpp"

namespace voxpace::gaussian_detail {

/// For any samples. It does not check that the results fit `out`.
void filter_arranged(Job& job, const GaussianPlan& plan, const View& input, const View& out);

/// The same, but a result that does not fit is a ValueError, and leaves `out` as it was.
void filter_into(Job& job, const GaussianPlan& plan, const View& input, const View& out);

/// The halos that keep the accuracy, for each axis of an array.
std::vector<exec::Reach> reach_of(const GaussianPlan& plan, int rank);

}  // namespace voxpace::gaussian_detail
