#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cli/command.hpp"
#include "voxpace/table.hpp"

namespace voxpace::cli {

/// Text with escapes for control characters and stray bytes, which a file may have supplied.
std::string printable(std::string_view text);

/// One such line on standard error.
void tell(std::string_view message);

/// Throws FileError if standard output could not be written.
void flush_output();

/// Whether a table of this name goes to standard output.
bool is_standard_output(const Path& path);

/// Whether the name ends in .csv, .tsv, .txt or nothing.
bool is_table_name(const Path& path);

/// Throws now if write_table could not use this name.
void check_table_name(const Path& path);

/// Throws now if neither write_table nor io::write_image could.
void check_table_or_image_name(const Path& path);

/// Writes flatten(table) as CSV whose numbers read back exactly: to a .csv file, or with no path or "-" to
/// standard output.
void write_table(const Table& table, const Path& path = {});

/// Rows of numbers, after some named cells that are the same in each.
struct Rows {
  std::vector<std::pair<std::string, std::string>> texts = {};
  Table numbers;
  /// One for each row, in a column "name" after the first of the numbers.
  std::optional<std::vector<std::string>> names = {};
  /// Of its lengths, in a last column "unit".
  std::string unit = {};
};

/// The same for several tables, one after another. Cells are empty where one lacks another's column.
void write_table(const std::vector<Rows>& parts, const Path& path);

/// Text that no spreadsheet takes for a formula.
std::string cell_text(const std::string& text);

/// A file's name that no spreadsheet takes for a formula, and that still names the file.
std::string file_name_text(const Path& path);

/// An element of a dense host array, in the shortest form that reads back exactly.
std::string element_text(const View& array, i64 index);

}  // namespace voxpace::cli
