#pragma once

// Pieces of the text in headers.

#include <algorithm>
#include <cctype>
#include <string>
#include <string_view>
#include <vector>

#include "core/system/decimal.hpp"

namespace voxpace::io {

inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& each : lower) each = static_cast<char>(std::tolower(static_cast<unsigned char>(each)));
  return lower;
}

inline std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

/// Empty text has no parts.
inline std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0; !text.empty() && start <= text.size(); start += parts.back().size() + 1)
    parts.push_back(text.substr(start, text.find(separator, start) - start));
  return parts;
}

/// The value of the first of the `entries` that reads key=value, or nothing.
inline std::string_view value_in(const std::vector<std::string_view>& entries, std::string_view key) {
  for (const std::string_view entry : entries) {
    const std::size_t sign = entry.find('=');
    if (sign != std::string_view::npos && trimmed(entry.substr(0, sign)) == key)
      return trimmed(entry.substr(sign + 1));
  }
  return {};
}

/// The number that `text` starts with.
template <class T>
T number_in(std::string_view text, T otherwise) {
  text = trimmed(text);
  read_decimal(text.data(), text.data() + text.size(), otherwise);
  return otherwise;
}

}  // namespace voxpace::io
