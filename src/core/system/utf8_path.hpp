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

/// The reverse. With MSVC, `path.string()` would use the program's code page, and Python's is not UTF-8.
inline std::string utf8_text(const std::filesystem::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

}  // namespace voxpace
