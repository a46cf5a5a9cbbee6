#pragma once

#include <algorithm>

#include "core/numbers.hpp"
#include "voxpace/border.hpp"

namespace voxpace {

// Calls find these functions through their argument.
namespace borders {
using Index = i64;
using std::max;
using std::min;
#define FUNCTION inline
#include "primitives/border.h"
#undef FUNCTION
}  // namespace borders

using borders::Border;

/// How a line of `length` samples goes on under `mode`.
Border border_of(BorderMode mode, i64 length);

}  // namespace voxpace
