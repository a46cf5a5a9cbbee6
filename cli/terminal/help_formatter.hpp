#pragma once

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cstddef>
#include <sstream>
#include <string>
#include <utility>

namespace voxpace::cli {

/// Lays out --help in two columns that fit a terminal, without CLI11's notation for types and constraints.
class HelpFormatter final : public CLI::Formatter {
 public:
  std::string make_option(const CLI::Option* option, bool is_positional) const override {
    std::string term = is_positional ? option->get_name(true) : option->get_name(false, true);
    std::string text = option->get_description();
    const std::string choices = choices_of(*option);
    if (is_positional) return row(term, choices.empty() ? text : text + ": " + with_separator(choices, ", "));

    term = with_separator(term, ", ");
    if (option->get_expected_max() > 0)
      term += " " + (choices.empty() ? option->get_type_name() : with_separator(choices, "|"));
    if (option->get_expected_max() > 1) term += ",...";
    if (option->get_required()) text += " (required)";
    if (!choices.empty() && !option->get_default_str().empty())
      text += "; by default " + option->get_default_str();
    return row(term, text);
  }

  std::string make_subcommand(const CLI::App* command) const override {
    return row(command->get_name(), command->get_description(), command_column);
  }

 private:
  static constexpr std::size_t line_length = 80;
  static constexpr std::size_t option_column = 26;
  static constexpr std::size_t command_column = 14;

  /// "a,b" for an option that CLI11 describes as "TEXT:{a,b}".
  static std::string choices_of(const CLI::Option& option) {
    const std::string type = option.get_type_name();
    const std::size_t brace = type.find('{');
    return brace == std::string::npos ? "" : type.substr(brace + 1, type.find('}') - brace - 1);
  }

  static std::string with_separator(const std::string& list, const std::string& separator) {
    std::string result;
    for (const char letter : list) result += letter == ',' ? separator : std::string(1, letter);
    return result;
  }

  /// The text starts at `column`, on the next line if the term reaches that far.
  static std::string row(const std::string& term, const std::string& text,
                         std::size_t column = option_column) {
    std::string finished;
    std::string line = "  " + term;
    bool has_words = false;
    std::istringstream words(text);
    for (std::string word; words >> word; has_words = true) {
      const bool is_full = has_words ? line.size() + 1 + word.size() > line_length : line.size() + 2 > column;
      if (is_full) finished += std::exchange(line, "") + "\n";
      line = fmt::format("{:{}} {}", line, column - 1, word);
    }
    return finished + line + "\n";
  }
};

}  // namespace voxpace::cli
