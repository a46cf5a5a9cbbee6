#pragma once

#include <algorithm>
#include <limits>

#include "core/numbers.hpp"
#include "ops/filter/gaussian/plan.hpp"

namespace voxpace::gaussian_detail {

/// mask.h for the host.
template <class Real>
struct Mask {
  static constexpr Real REAL_MAX = std::numeric_limits<Real>::max();
  static constexpr Real NO_DATA_SCALE = sizeof(Real) == 4 ? 0x1p64 : 0x1p512;
#define FUNCTION static
#define GLOBAL
#include "ops/filter/gaussian/nonfinite/mask.h"
#undef GLOBAL
#undef FUNCTION

  /// For finite samples from `low` to `high`.
  static JoinOptions join_options(const GaussianPlan& plan, Real low, Real high, bool has_weights) {
    constexpr Real infinity = std::numeric_limits<Real>::infinity();
    constexpr Real rounding = 4 * std::numeric_limits<Real>::epsilon();
    constexpr Real ripple = sizeof(Real) == 4 ? 7e-6 : 1e-8;  // under half of the stated accuracy
    if (!plan.only_smooths()) return {-infinity, infinity, 0, 0, false, false};
    if (!has_weights) return {low, high, 0, 0, false, true};
    const bool recurses =
        std::ranges::any_of(plan.filters, [](const AxisFilter& each) { return each.filter.is_recursive(); });
    return {low, high, recurses ? ripple : rounding, recurses ? rounding : 0, plan.nan == NanPolicy::omit,
            true};
  }
};

}  // namespace voxpace::gaussian_detail
