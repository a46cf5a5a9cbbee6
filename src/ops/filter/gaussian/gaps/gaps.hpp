#pragma once

// The path for gaps: samples that are NaN, infinite or outside a mask. The valid samples and their weights
// are filtered apart and divided, and dilated bits say which results a gap spoils, or has nothing to fill.
// Samples that are large enough to overflow come this way too, and are scaled down.

#include <array>
#include <optional>

#include "ops/filter/gaussian/gaps/steps.hpp"
#include "ops/filter/gaussian/pass_runner.hpp"

namespace voxpace::gaussian_detail {

/// Applies a plan to a dense array of ordinary samples, as a share of the job.
using LayerFilter =
    FunctionRef<void(const GaussianPlan&, const View& layer, const View& result, double share)>;

/// As run_passes, for any data, as the rest of the job. `inputs` holds the samples, and then any mask.
/// Throws ValueError if a derivative overflows. A job on the CPU may leave the layers to a `filter_layer`.
void filter_with_gaps(Job& job, const GaussianPlan& plan, std::span<const View> inputs, const View& out,
                      std::optional<LayerFilter> filter_layer = std::nullopt);

/// Filters again around the gaps in some zones, after run_passes. False if it is better to start again.
bool patch_gaps(Job& job, const GaussianPlan& plan, const View& input, const View& out, Zones zones);

/// How to join the layers of valid samples from `low` to `high`, apart from what depends on the arrays.
template <class Real>
Gaps<Real>::JoinOptions join_options(const GaussianPlan& plan, Real low, Real high) {
  constexpr Real epsilon = std::numeric_limits<Real>::epsilon();
  constexpr Real infinity = std::numeric_limits<Real>::infinity();
  return {.scale = 1,
          .low = plan.only_smooths() ? low : -infinity,
          .high = plan.only_smooths() ? high : infinity,
          .rounding = 8 * epsilon,
          .gap_rounding = 48 * epsilon,
          .tie_rounding = plan.only_smooths() && plan.first_decimated() != nullptr ? 2 * epsilon : 0,
          .outside = static_cast<Real>(plan.outside),
          .omits = plan.nan == NanPolicy::omit,
          .only_smooths = plan.only_smooths()};
}

/// The plan for samples among which some stand for "no data", which a recursion would spread too far.
GaussianPlan for_no_data(GaussianPlan plan);

/// The least and the greatest finite value of a float64 array; 0 if it has none.
std::array<double, 2> finite_extremes(Job& job, const View& values);

}  // namespace voxpace::gaussian_detail
