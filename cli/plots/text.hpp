#pragma once

#include <string_view>

#include "cli/plots/picture.hpp"

namespace voxpace::cli {

inline constexpr i64 text_height = 10;
inline constexpr i64 letter_pitch = 8;

/// In capitals. Whatever is no ASCII letter, digit or simple mark leaves a space.
void draw_text(const View& picture, i64 top, i64 left, std::string_view text, Colour colour);

}  // namespace voxpace::cli
