#pragma once

#include <fmt/format.h>

#include <string>
#include <utility>

#include "voxpace/dims.hpp"
#include "voxpace/error.hpp"

namespace voxpace {

/// Throws an error with a formatted message.
template <class Kind = ValueError, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Kind(fmt::format(format, std::forward<Args>(args)...));
}

/// Dims as messages show them: "(2, 3)".
std::string to_string(const Dims& dims);

}  // namespace voxpace
