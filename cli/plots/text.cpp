#include "cli/plots/text.hpp"

#include <cctype>

namespace voxpace::cli {
namespace {

constexpr i64 dot = text_height / 5;

/// Letters of 3 × 5 dots, with an octal digit for each row.
constexpr std::string_view letters = "0123456789.-+_:/ABCDEFGHIJKLMNOPQRSTUVWXYZ";
constexpr std::array<u16, letters.size()> glyphs{
    075557, 026227, 071747, 071717, 055711, 074717, 074757, 071122, 075757, 075717, 000002,
    000700, 002720, 000007, 002020, 011244, 025755, 065656, 034443, 065556, 074647, 074644,
    034553, 055755, 072227, 011152, 055655, 044447, 057755, 065555, 025552, 065644, 025563,
    065655, 034216, 072222, 055557, 055552, 055775, 055255, 055222, 071247};

}  // namespace

void draw_text(const View& picture, i64 top, i64 left, std::string_view text, Colour colour) {
  for (const char letter : text) {
    const std::size_t index = letters.find(static_cast<char>(std::toupper(static_cast<u8>(letter))));
    const u32 glyph = index == std::string_view::npos ? 0 : glyphs.at(index);
    for (i64 i = 0; i < 15; ++i) {
      if ((glyph >> (14 - i) & 1) != 0)
        fill(picture, top + i / 3 * dot, left + i % 3 * dot, dot, dot, colour);
    }
    left += letter_pitch;
  }
}

}  // namespace voxpace::cli
