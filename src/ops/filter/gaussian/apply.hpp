#pragma once

// Applies a plan to arrays. `inputs` holds the samples, and then any mask, of the same shape.

#include "exec/filter.hpp"
#include "ops/filter/gaussian/plan.hpp"

namespace voxpace::gaussian_detail {

/// A whole call, for arrays in any place and layout.
Array apply_plan(const Context& context, const GaussianPlan& plan, std::span<const View> inputs,
                 const View* out = nullptr);

// These take an arranged plan, and arrays that a job holds. Their axes run from the slowest in memory to the
// fastest, and `out` may overlap the inputs.

/// For any samples. It does not check that the results fit `out`.
void filter_arranged(Job& job, const GaussianPlan& plan, std::span<const View> inputs, const View& out);

/// The same, but a result that does not fit is a ValueError, and leaves `out` as it was.
void filter_into(Job& job, const GaussianPlan& plan, std::span<const View> inputs, const View& out);

/// The halos that keep the accuracy, for each axis of an array.
std::vector<exec::Reach> reach_of(const GaussianPlan& plan, int rank);

}  // namespace voxpace::gaussian_detail
