#include "cli/inputs/label_names.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>

#include "core/system/decimal.hpp"
#include "io/file/mapping.hpp"
#include "io/formats.hpp"
#include "io/metadata/text.hpp"

namespace voxpace::cli {
namespace {

/// The whole Allen atlas, with every column, is a hundredth of this.
constexpr i64 most_bytes = 64 * MiB;
constexpr char any_space = ' ';
constexpr std::string_view spaces = " \t";

struct Cell {
  std::string text;
  bool is_quoted = false;
};

struct Line {
  i64 number;
  std::vector<Cell> cells;
};

bool is_number(std::string_view text) {
  double value = 0;
  const auto [rest, error] = read_decimal(text.data(), text.data() + text.size(), value);
  return error == std::errc() && rest == text.data() + text.size() && std::isfinite(value);
}

/// A spreadsheet may have written 7 as 7.0.
std::optional<i64> id_in(std::string_view text) {
  i64 id = 0;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), id);
  const std::string_view fraction(rest, text.data() + text.size());
  const bool is_whole = fraction.empty() || (fraction.find_first_of(".,") == 0 &&
                                             fraction.find_first_not_of('0', 1) == std::string::npos);
  return error == std::errc() && is_whole ? std::optional(id) : std::nullopt;
}

/// Without empty cells at the end. Within quotes, two stand for one.
std::vector<Cell> cells_of(std::string_view line, char separator) {
  std::vector<Cell> cells(1);
  bool is_in_quotes = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    Cell& cell = cells.back();
    const bool separates =
        separator == any_space ? spaces.find(line[i]) != std::string::npos : line[i] == separator;
    if (is_in_quotes && line.substr(i, 2) == "\"\"") {
      cell.text += line[i++];
    } else if (line[i] == '"' && (is_in_quotes || io::trimmed(cell.text).empty())) {
      cell.is_quoted = true;
      is_in_quotes = !is_in_quotes;
    } else if (is_in_quotes || !separates) {
      cell.text += line[i];
    } else if (separator != any_space || !cell.text.empty()) {
      cells.emplace_back();
    }
  }
  for (Cell& cell : cells) cell.text = io::trimmed(cell.text);
  while (!cells.empty() && cells.back().text.empty()) cells.pop_back();
  return cells;
}

/// A table's first column may hold colours.
bool is_comment(std::string_view cell) {
  const bool is_colour =
      cell.size() == 7 && cell.find_first_not_of("0123456789abcdefABCDEF", 1) == std::string::npos;
  return cell.starts_with('#') && !is_colour;
}

/// The lines that are neither empty nor comments.
std::vector<Line> lines_of(std::string_view text, char separator) {
  std::vector<Line> lines;
  for (i64 number = 1; !text.empty(); ++number) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    std::vector<Cell> cells = cells_of(text.substr(0, end), separator);
    if (!cells.empty() && !is_comment(cells.front().text)) lines.push_back({number, std::move(cells)});
    text.remove_prefix(std::min(text.size(), end + (text.substr(end, 2) == "\r\n" ? 2 : 1)));
  }
  return lines;
}

bool has_id(const Line& line) {
  return line.cells.size() > 1 &&
         std::ranges::any_of(line.cells, [](const Cell& cell) { return id_in(cell.text).has_value(); });
}

/// The one that sets an id apart on the most lines. Spaces may be within names, so they come last.
char separator_of(std::string_view text) {
  return std::ranges::max({'\t', ';', ',', '|', any_space}, {},
                          [&](char each) { return std::ranges::count_if(lines_of(text, each), has_id); });
}

struct Columns {
  std::size_t id = 0;
  /// Without it, the name is the text that follows the id.
  std::optional<std::size_t> name = {};
};

std::optional<std::size_t> column_called(const Line& header, std::initializer_list<std::string_view> titles) {
  for (const std::string_view title : titles) {
    for (std::size_t column = 0; column < header.cells.size(); ++column) {
      if (io::lower_case(header.cells[column].text) == title) return column;
    }
  }
  return {};
}

/// Takes the titles and the header off the front.
Columns read_header(std::vector<Line>& lines) {
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    const auto name =
        column_called(*line, {"name", "label_name", "label name", "region", "structure", "label"});
    const auto id = column_called(*line, {"index", "id", "value", "label", "number"});
    const bool is_header = name && line->cells.size() > 1 && !id_in(line->cells.front().text);
    const bool is_entry = line->cells.size() > 1 && id_in(line->cells.front().text);
    if (!is_header && !is_entry) continue;
    lines.erase(lines.begin(), is_header ? line + 1 : line);
    if (!is_header) return {};
    // A lone "label" in front is the id.
    if (id == name && *name == 0) return {};
    return {id && id != name ? *id : static_cast<std::size_t>(*name == 0), name};
  }
  fail<FileError>("no line starts with an id and a name, and no header has a column \"name\"");
}

/// The words after the id, but for some at the end.
std::string words_of(const Line& line, std::size_t left_out) {
  std::string words;
  for (std::size_t i = 1; i + left_out < line.cells.size(); ++i)
    words += (i > 1 ? " " : "") + line.cells[i].text;
  return words;
}

/// How many numbers end every line, such as a colour. One that tells "Area 4" from "Area 6" is in the name.
std::size_t numbers_after_names(const std::vector<Line>& lines) {
  std::size_t count = std::string::npos;
  for (const Line& line : lines) {
    std::size_t own = 0;
    while (own + 2 < line.cells.size() && is_number(line.cells[line.cells.size() - 1 - own].text)) ++own;
    count = std::min(count, own);
  }
  constexpr std::size_t colour_numbers = 4;
  if (count > colour_numbers) return colour_numbers;
  std::set<std::string> names;
  for (const Line& line : lines) names.insert(words_of(line, count));
  return count == 1 && names.size() < lines.size() ? 0 : count;
}

LabelNames names_in_text(std::string_view text) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  if (text.find('\0') != std::string::npos)
    fail<FileError>("it is binary or UTF-16: save the names as UTF-8 text");
  const char separator = separator_of(text);
  std::vector<Line> lines = lines_of(text, separator);
  const Columns columns = read_header(lines);
  const bool has_cells = separator != any_space;
  const std::size_t numbers = has_cells ? 0 : numbers_after_names(lines);

  LabelNames names;
  for (const Line& line : lines) {
    const std::optional<i64> id =
        columns.id < line.cells.size() ? id_in(line.cells[columns.id].text) : std::nullopt;
    if (!id) fail<FileError>("line {} has no whole number for an id", line.number);
    const auto is_name = [&](const Cell& cell) {
      return &cell != line.cells.data() && (has_cells ? !is_number(cell.text) : cell.is_quoted);
    };
    const auto first_name = std::ranges::find_if(line.cells, is_name);
    std::string name;
    if (columns.name && has_cells) {
      name = *columns.name < line.cells.size() ? line.cells[*columns.name].text : "";
    } else if (first_name != line.cells.end()) {
      name = first_name->text;
    } else {
      name = has_cells && line.cells.size() > 1 ? line.cells[1].text : words_of(line, numbers);
    }
    const auto [entry, is_new] = names.emplace(*id, name);
    if (!is_new && entry->second != name)
      fail<FileError>("line {} calls id {} '{}', but it is already '{}'", line.number, *id, name,
                      entry->second);
  }
  return names;
}

}  // namespace

LabelNames read_label_names(const Path& path) {
  return io::about_file(path, [&] {
    const io::MappedFile file(path);
    if (std::ssize(file.bytes()) > most_bytes)
      fail<FileError>("a list of names has at most {} bytes", most_bytes);
    return names_in_text(file.bytes());
  });
}

}  // namespace voxpace::cli
