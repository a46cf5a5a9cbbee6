#pragma once

// Ids on the command line. Their range depends on the labels, so they stay text until those are read.

#include <optional>
#include <string>
#include <vector>

#include "core/numbers.hpp"
#include "voxpace/dtype.hpp"

namespace voxpace::cli {

/// An id as the library takes it: for uint64 labels, its bits. Throws UsageError, which names the flag.
i64 parse_id(const char* flag, const std::string& text, DType labels);

/// The values of --ids, if there are any.
std::optional<std::vector<i64>> parse_ids(const std::vector<std::string>& texts, DType labels);

}  // namespace voxpace::cli
