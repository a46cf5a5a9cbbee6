#pragma once

#include "ops/gaussfit/plan.hpp"

namespace voxpace::gaussfit_detail {

/// The co-added points of neighbouring lines, a row for each time. Rows can be read in whole vectors.
struct Tile {
  const f32* points;
  i64 pitch;
  /// Counted from the first line of the search.
  i64 first_line;
  i64 lines;
};

/// Appends the tile's wanted fits in order. `best_rank` is the rank of any fit of this search, and is raised
/// to the highest seen.
void search_tile(const SearchPlan& plan, const Tile& tile, u64& best_rank, SearchResult& result);

}  // namespace voxpace::gaussfit_detail
