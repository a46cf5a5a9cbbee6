#pragma once

#include "gaussian/engine.hpp"

namespace voxpace::gaussian_detail {

/// Whether a value is neither NaN, infinite nor so large that it stands for "no data".
bool is_ordinary_sample(double value);

/// As run_passes, for any data. It filters each kind of sample apart, and keeps each within its window.
void filter_with_bad_samples(Job& job, Engine& engine, const Plan& plan, const View& input, const View& out);

}  // namespace voxpace::gaussian_detail
