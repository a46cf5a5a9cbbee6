#pragma once

// The names of an atlas's regions.

#include <map>
#include <string>

#include "cli/command.hpp"

namespace voxpace::cli {

using LabelNames = std::map<i64, std::string>;

inline constexpr const char* names_help =
    "The regions' names: lines of id and name, a FreeSurfer or ITK-SNAP table, or a .tsv or .csv with a "
    "header";

/// Throws FileError, naming the line, for a file that is none of those or gives an id two names.
LabelNames read_label_names(const Path& path);

}  // namespace voxpace::cli
