#pragma once

#include <cstdint>
#include <string_view>

#include "voxpace/standard.hpp"

namespace voxpace {

/// What lies beyond the ends of a line `a b c d`, under SciPy's names.
enum class BorderMode : std::uint8_t {
  reflect,   ///< d c b a | a b c d | d c b a
  mirror,    ///<   d c b | a b c d | c b a
  nearest,   ///< a a a a | a b c d | d d d d
  wrap,      ///< a b c d | a b c d | a b c d
  constant,  ///< `cval` on both sides
};

/// The mode with this name. Throws ValueError if there is none.
BorderMode border_mode_named(std::string_view name);

}  // namespace voxpace
