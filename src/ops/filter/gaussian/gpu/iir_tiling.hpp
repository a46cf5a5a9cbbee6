#pragma once

#include "ops/filter/gaussian/plan.hpp"

namespace voxpace::gaussian_detail {

/// How a recursion cuts its lines into pieces, and packs those into work-groups. Stretches of whole pieces
/// give the bits of the whole line, given their halo or their carries.
struct PieceTiling {
  /// FROM_BORDER, FROM_HALO or FROM_CARRY.
  i32 entry = 0;
  /// Whether neighbouring work-items share a line.
  bool along_rows = false;
  i64 group_size = 0;
  /// The runs that a group can total: each takes local memory, and a work-item for each pole and direction.
  i64 most_runs = 0;
  /// The samples of a line that pieces cover. Carry propagation filters the rest.
  i64 covered = 0;
  i64 halo = 0;
  /// The results of one piece.
  i64 kept = 0;
  i64 pieces_per_line = 0;
  i64 chunks_per_piece = 0;
  i64 pieces_per_tile = 0;
};

/// The cheapest tiling.
PieceTiling choose_tiling(const LineFilter& filter, const LineLayout& layout, DType real);

}  // namespace voxpace::gaussian_detail
