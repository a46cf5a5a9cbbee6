#include "cli/output.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <set>
#include <system_error>

#include "core/fail.hpp"
#include "core/system/files.hpp"
#include "storage/atomic_file.hpp"
#include "voxpace/io/image.hpp"

namespace voxpace::cli {
namespace {

[[noreturn]] void fail_to_write(std::string_view name) {
  fail<FileError>("{}: cannot write: {}", name, std::generic_category().message(errno));
}

std::string csv_cell(std::string_view text) {
  if (text.find_first_of(",;\"\t\r\n") == std::string_view::npos) return std::string(text);
  std::string quoted = "\"";
  for (const char each : text) quoted.append(each == '"' ? 2 : 1, each);
  return quoted + '"';
}

/// Those of the texts, and then those of the numbers, in the order in which they first appear.
std::vector<std::string> column_names(const std::vector<Rows>& parts) {
  std::vector<std::string> names;
  std::set<std::string> seen;
  const auto add = [&](const std::string& name) {
    if (seen.insert(name).second) names.push_back(name);
  };
  for (const Rows& part : parts) {
    for (const auto& [name, text] : part.texts) add(name);
  }
  for (const Rows& part : parts) {
    for (const Table::Column& column : part.numbers.columns()) {
      add(column.name);
      if (part.names) add("name");
    }
  }
  if (std::ranges::any_of(parts, [](const Rows& part) { return !part.unit.empty(); })) add("unit");
  return names;
}

void print_csv(const std::vector<Rows>& parts, std::FILE* file, std::string_view file_name, char separator) {
  const std::vector<std::string> names = column_names(parts);
  std::string line;
  const auto print_line = [&](const auto& text_of) {
    line.clear();
    for (std::size_t column = 0; column < names.size(); ++column)
      line.append(text_of(column)).push_back(separator);
    if (!line.empty()) line.back() = '\n';
    if (std::fputs(line.c_str(), file) < 0) fail_to_write(file_name);
  };
  print_line([&](std::size_t column) { return csv_cell(names[column]); });
  for (const auto& [texts, numbers, row_names, unit] : parts) {
    std::vector<std::string> fixed;
    std::vector<const Array*> varying;
    for (const std::string& name : names) {
      const auto text = std::ranges::find(texts, name, &std::pair<std::string, std::string>::first);
      fixed.push_back(text == texts.end() ? "" : csv_cell(text->second));
      if (name == "unit" && !unit.empty()) fixed.back() = unit;
      varying.push_back(numbers.contains(name) ? &numbers[name] : nullptr);
    }
    for (i64 row = 0; row < numbers.rows(); ++row) {
      print_line([&](std::size_t column) {
        if (row_names && names[column] == "name") return csv_cell(cell_text(row_names->at(row)));
        return varying[column] == nullptr ? fixed[column] : element_text(*varying[column], row);
      });
    }
  }
  if (std::fflush(file) != 0) fail_to_write(file_name);
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  const auto is_plain = [](char each) { return each >= ' ' && each <= '~'; };
  while (!text.empty()) {
    const auto plain = std::ranges::find_if_not(text, is_plain) - text.begin();
    shown += text.substr(0, plain);
    text.remove_prefix(plain);
    // fmt knows which characters can be printed, and which bytes are not UTF-8.
    const auto odd = std::ranges::find_if(text, is_plain) - text.begin();
    const std::string quoted = fmt::format("{:?}", text.substr(0, odd));
    shown.append(quoted, 1, quoted.size() - 2);
    text.remove_prefix(odd);
  }
  return shown;
}

void tell(std::string_view message) { fmt::print(stderr, "{}\n", printable(message)); }

void flush_output() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) fail_to_write("standard output");
}

std::string element_text(const View& array, i64 index) {
  return visit_dtype(array.dtype(), [&]<class T>(T) {
    const T value = array.data<const T>()[index];
    if constexpr (std::is_floating_point_v<T>) {
      // Readers parse float64, so a float32 is written as the float64 that equals it.
      return std::isnan(value) ? std::string("nan") : fmt::format("{}", static_cast<double>(value));
    } else {
      return std::to_string(+value);
    }
  });
}

// Taken as a file, /dev/stdout would replace a file that the shell is appending to.
bool is_standard_output(const Path& path) { return path.empty() || path == "-" || path == "/dev/stdout"; }

bool is_table_name(const Path& path) {
  const std::string ending = io::ending_of(path);
  return ending.empty() || ending == ".csv" || ending == ".tsv" || ending == ".txt";
}

void check_table_name(const Path& path) {
  if (!is_table_name(path)) {
    fail<FileError>("{}: tables are written as text, so the name should end in .csv or .tsv", path.string());
  }
  if (!is_standard_output(path)) check_output_place(path);
}

void check_table_or_image_name(const Path& path) {
  is_table_name(path) ? check_table_name(path) : io::check_image_name(path);
}

std::string cell_text(const std::string& text) {
  return text.find_first_of("=+-@\t\r") == 0 ? fmt::format("'{}", text) : text;
}

std::string file_name_text(const Path& path) {
  const std::string name = path.string();
  return name.find_first_of("=+-@ \t\r\n'\"") == 0 ? "./" + name : name;
}

void write_table(const Table& table, const Path& path) { write_table(std::vector{Rows{{}, table}}, path); }

void write_table(const std::vector<Rows>& parts, const Path& path) {
  check_table_name(path);
  std::vector<Rows> flat = parts;
  for (Rows& part : flat) part.numbers = flatten(part.numbers);
  if (is_standard_output(path)) {
    print_csv(flat, stdout, "standard output", ',');
    return;
  }
  write_atomically(path, [&](const Path& temporary) {
    const OpenFile file = open_file(temporary, "wb");
    if (!file) fail_to_write(path.string());
    print_csv(flat, file.get(), path.string(), io::ending_of(path) == ".tsv" ? '\t' : ',');
  });
}

}  // namespace voxpace::cli
