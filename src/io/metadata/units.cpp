#include "voxpace/io/units.hpp"

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "io/metadata/text.hpp"

namespace voxpace::io {
namespace {

using Unit = std::pair<std::string_view, double>;

/// In lower-case ASCII, without spaces or dots.
std::string simplified(std::string_view unit) {
  // Each letter comes in UTF-8, as the sign that looks the same, in Latin-1, or as ImageJ escapes it.
  constexpr std::pair<std::string_view, std::string_view> spellings[]{
      {"\u00c2\u00b5", "u"}, {"\u00b5", "u"},   {"\u03bc", "u"},  {"\xb5", "u"},    {"\\u00b5", "u"},
      {"\\u03bc", "u"},      {"\u00c5", "aa"},  {"\u212b", "aa"}, {"\u00e5", "aa"}, {"\xc5", "aa"},
      {"\\u00c5", "aa"},     {"\\u212b", "aa"}, {"\u00f6", "o"},  {"\\u00f6", "o"}};
  std::string word = lower_case(unit);
  for (const auto& [letter, plain] : spellings) {
    if (const std::size_t at = word.find(letter); at != std::string::npos)
      word.replace(at, letter.size(), plain);
  }
  std::erase_if(word,
                [](char each) { return std::string_view(" \t.-_").find(each) != std::string_view::npos; });
  return word;
}

/// The nearest double, which MinGW's pow misses.
double power_of_ten(int exponent) {
  double whole = 1;
  for (int i = 0; i < std::abs(exponent); ++i) whole *= 10;
  return exponent < 0 ? 1 / whole : whole;
}

/// `word` is one of the `others`, or one of the `names` of the SI unit after any prefix. That unit is ten to
/// the power of `exponent`.
double size_of_unit(std::string_view word, std::initializer_list<std::string_view> names, int exponent,
                    std::initializer_list<Unit> others) {
  constexpr std::pair<std::string_view, int> prefixes[]{
      {"", 0},       {"k", 3},   {"kilo", 3},   {"d", -1},  {"deci", -1},  {"c", -2},
      {"centi", -2}, {"m", -3},  {"milli", -3}, {"u", -6},  {"micro", -6}, {"n", -9},
      {"nano", -9},  {"p", -12}, {"pico", -12}, {"f", -15}, {"femto", -15}};
  if (word.size() > 3 && word.ends_with('s')) word.remove_suffix(1);  // a plural, which "ms" is not
  for (const auto& [name, size] : others) {
    if (word == name) return size;
  }
  for (const auto& [prefix, power] : prefixes) {
    if (word.starts_with(prefix) && std::ranges::count(names, word.substr(prefix.size())) > 0)
      return power_of_ten(power + exponent);
  }
  return no_step;
}

}  // namespace

double millimetres_in(std::string_view unit) {
  return size_of_unit(simplified(unit), {"m", "meter", "metre"}, 3,
                      {{"micron", 1e-3},
                       {"u", 1e-3},
                       {"aa", 1e-7},
                       {"angstrom", 1e-7},
                       {"aangstrom", 1e-7},
                       {"in", 25.4},
                       {"inch", 25.4},
                       {"inche", 25.4},
                       {"ft", 304.8}});
}

double seconds_in(std::string_view unit) {
  return size_of_unit(simplified(unit), {"s", "sec", "second"}, 0,
                      {{"min", 60},
                       {"minute", 60},
                       {"h", 3600},
                       {"hr", 3600},
                       {"hrs", 3600},
                       {"hour", 3600},
                       {"d", 86400},
                       {"day", 86400}});
}

}  // namespace voxpace::io
