#include "cli/inputs/lengths.hpp"

#include "cli/command.hpp"
#include "core/system/decimal.hpp"

namespace voxpace::cli {

Lengths::Lengths(std::string_view option, const std::vector<std::string>& texts, int neutral_value)
    : flag(option), neutral(neutral_value) {
  std::string first_unit;
  for (const std::string& text : texts) {
    Length length;
    const char* end = text.data() + text.size();
    const auto [rest, error] = read_decimal(text.data(), end, length.value);
    const std::string_view unit(rest, end);
    if (error != std::errc() || (!unit.empty() && !io::is_step(io::millimetres_in(unit)))) {
      fail<UsageError>(
          "{} takes numbers of samples, or lengths in nm, um, mm or cm, such as 2 or 3mm, not '{}'", flag,
          text);
    }
    if (!unit.empty()) {
      if (first_unit.empty()) first_unit = unit;
      length.value *= io::millimetres_in(unit) / io::millimetres_in(first_unit);
      length.unit = first_unit;
    }
    values.push_back(length);
  }
}

}  // namespace voxpace::cli
