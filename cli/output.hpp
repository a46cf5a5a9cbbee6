#pragma once

#include <string>
#include <string_view>

#include "cli/command.hpp"
#include "voxpace/table.hpp"

namespace voxpace::cli {

/// One line on standard error. Control characters and stray bytes, which a file may have supplied, are shown
/// as escapes.
void tell(std::string_view message);

/// Throws FileError if standard output could not be written.
void flush_output();

/// Whether a table of this name goes to standard output.
bool is_standard_output(const Path& path);

/// Whether the name ends in .csv, .txt or nothing.
bool is_table_name(const Path& path);

/// Throws now if write_table could not use this name.
void check_table_name(const Path& path);

/// Throws now if neither write_table nor io::write_image could.
void check_table_or_image_name(const Path& path);

/// Writes flatten(table) as CSV whose numbers read back exactly: to a .csv file, or with no path or "-" to
/// standard output.
void write_table(const Table& table, const Path& path = {});

/// An element of a dense host array, in the shortest form that reads back exactly.
std::string element_text(const View& array, i64 index);

}  // namespace voxpace::cli
