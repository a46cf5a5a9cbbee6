#pragma once

#include "gaussian/engine.hpp"

namespace voxpace::gaussian_detail {

/// Applies a plan's filters to arrays that the job holds. The strides of `out` fall from axis to axis, and it
/// may overlap `input`. With no filters, this converts.
/// If it `watches` and meets bad samples, it returns false and leaves the input as it was.
bool run_passes(Job& job, Engine& engine, const Plan& plan, const View& input, const View& out, bool watches,
                double share);

}  // namespace voxpace::gaussian_detail
