#pragma once

#include "ops/segment/distance/transform.hpp"

namespace voxpace::distance_detail {

/// A few milliseconds of work.
inline constexpr i64 task_samples = 128 * KiB;

/// Gives each sample the key of the nearest site in its row.
void search_rows(Job& job, KeyKind kind, const Lines& rows, const View& input, const View& out, double share);

/// One pass along lines. `out` may be `source` itself.
void search_lines(Job& job, KeyKind kind, const Lines& lines, const View& source, const View& out,
                  double share);

}  // namespace voxpace::distance_detail
