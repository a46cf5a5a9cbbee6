#pragma once

#include <limits>

#include "core/numbers.hpp"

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
};

}  // namespace voxpace::gaussian_detail
