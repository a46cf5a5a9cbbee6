#pragma once

#include <functional>
#include <string_view>

#include "core/numbers.hpp"

namespace voxpace::io {

/// If set, this is told of long work on a file: "reading" or "writing", and the fraction done.
std::function<void(std::string_view, double)>& progress_observer();

void report_progress(std::string_view action, i64 done, i64 total);

}  // namespace voxpace::io
