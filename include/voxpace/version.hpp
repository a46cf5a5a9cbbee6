#pragma once

#include <string_view>

#include "voxpace/standard.hpp"

namespace voxpace {

inline constexpr std::string_view version = "0.3.0";

}  // namespace voxpace
