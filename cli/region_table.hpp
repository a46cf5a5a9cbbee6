#pragma once

// The tables of stats and label-sums.

#include "cli/inputs/regions.hpp"
#include "cli/output.hpp"

namespace voxpace::cli {

inline constexpr const char* time_series_help =
    "Write a row for each time point, and a column for each region";

/// The rows of each frame, with its number for a film, and the regions' names if there are any.
std::vector<Rows> tabulate(const Regions& regions, FunctionRef<Table(const Frame&)> table_of);

/// One column of those rows, turned so that times run down. A region's column has its name, or else its id.
std::vector<Rows> as_time_series(const Regions& regions, const std::vector<Rows>& frames,
                                 const std::string& column);

}  // namespace voxpace::cli
