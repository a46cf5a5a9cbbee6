#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace voxpace {

/// The path that an argument, a variable or a header names. On Windows, `path` itself would not take a
/// string for UTF-8. Elsewhere any bytes pass unchanged.
inline std::filesystem::path utf8_path(std::string_view text) {
  return std::u8string(text.begin(), text.end());
}

}  // namespace voxpace
