// A Band along one axis: a direct filter, or the way to a coarser grid or back. A work-item multiplies the
// steps between the samples of a few lines by one block of the matrix, so each weight serves all of them.
//
// One program serves every pass of a call, so each kernel also reads and writes Real.

#define LINES REALS_PER_PACK
#define FOR_EACH_LINE(line) UNROLL for (i32 line = 0; line < LINES; ++line)
#define FOR_EACH_IN_BATCH(i) UNROLL for (i32 i = 0; i < BAND_BATCH; ++i)
#define FOR_EACH_ROW(row) UNROLL for (i32 row = 0; row < BAND_ROWS; ++row)

// A sample of each line.
typedef struct {
  Real of[LINES];
} Samples;

typedef union {
  Pack packs[BAND_ROWS / REALS_PER_PACK];
  Real of[BAND_ROWS];
} TableRow;

FUNCTION TableRow load_row(const GLOBAL Real* table, i32 index) {
  TableRow row;
  UNROLL for (i32 i = 0; i < BAND_ROWS / REALS_PER_PACK; ++i) row.packs[i] =
      load_pack(table + index * BAND_ROWS + i * REALS_PER_PACK);
  return row;
}

// Adds the steps from `last` through a batch of samples, the first of which is step `first` of the window.
FUNCTION void add_steps(const GLOBAL Real* table, i32 first, const Samples* batch, Samples* last,
                        Samples* sums) {
  FOR_EACH_IN_BATCH(i) {
    const TableRow weights = load_row(table, 1 + first + i);
    FOR_EACH_LINE(line) {
      const Real step = batch[i].of[line] - last->of[line];
      FOR_EACH_ROW(row) sums[row].of[line] += weights.of[row] * step;
    }
    *last = batch[i];
  }
}

// A block's part of the table, and where its window starts.
typedef struct {
  const GLOBAL Real* table;
  Index start;
} Block;

FUNCTION Block block_at(const GLOBAL Real* table, const BandGeometry* geometry, Index index) {
  const i32 up = (i32)geometry->up.value;
  const Index period = quotient(index, geometry->up);
  const i32 phase = (i32)(index - period * up);
  const Block block = {
      table + phase * geometry->rows_per_block * BAND_ROWS,
      period * BAND_ROWS * geometry->down + small_quotient(phase * BAND_ROWS + up - 1, geometry->up)};
  return block;
}

FUNCTION Offsets line_at(const BandGeometry* geometry, Index outer, Index inner) {
  Offsets at;
  UNROLL for (i32 i = 0; i < 3; ++i) at.of[i] = outer * (Index)geometry->outer.stride[0][i];
  if (!HAS_ONE_OUTER_AXIS) at = axis_offsets(&geometry->outer, outer);
  UNROLL for (i32 i = 0; i < 3; ++i) at.of[i] = (Index)at.of[i] + inner * (Index)geometry->inner_stride[i];
  return at;
}

// The zones of some positions on a line. Those beyond its ends repeat samples that others flag.
FUNCTION u32 zones_on_line(const BandGeometry* geometry, i64 flat_start, Index first, i32 count) {
  const i64 last = geometry->line.length - 1;
  return zones_of(flat_start + clamp((i64)first, (i64)0, last) * geometry->stride[2],
                  flat_start + clamp((i64)first + count - 1, (i64)0, last) * geometry->stride[2],
                  geometry->zone_shift);
}

FUNCTION Real energy_of(const Samples* results, i32 line) {
  Real energy = 0;
  FOR_EACH_ROW(row) energy += results[row].of[line] * results[row].of[line];
  return energy;
}

// Lines that lie side by side

FUNCTION Offsets nth_line(const BandGeometry* geometry, Index index) {
  index = min(index, (Index)geometry->line_count - 1);
  const Index outer = quotient(index, geometry->inner);
  return line_at(geometry, outer, index - outer * (Index)geometry->inner.value);
}

typedef struct {
  const GLOBAL u8* source;
  Index lines[LINES];
  Index first;
  bool is_inside;
  Real outside;
} Window;

// Reads `count` places of a window.
FUNCTION void load_places(const Window* window, const BandGeometry* geometry, const i32* places, i32 count,
                          Samples* samples) {
  Index positions[BAND_BATCH];
  FOR_EACH_IN_BATCH(i) positions[i] = window->first + places[i];
  if (!window->is_inside) {
    FOR_EACH_IN_BATCH(i) {
      if (i < count) positions[i] = repeated_anywhere(&geometry->line, positions[i]);
    }
  }
#define LOAD_PLACES(Type, convert)                                                              \
  FOR_EACH_IN_BATCH(i) FOR_EACH_LINE(line) {                                                    \
    const Index offset = positions[i] * (Index)geometry->stride[0] + window->lines[line];       \
    if (i < count) samples[i].of[line] = convert(((const GLOBAL Type*)window->source)[offset]); \
  }
  if (READS_SOURCE && geometry->reads_source) {
    LOAD_PLACES(Source, to_real)
  } else {
    LOAD_PLACES(Real, (Real))
  }
  if (window->is_inside || geometry->line.is_constant == 0) return;
  FOR_EACH_IN_BATCH(i) {
    FOR_EACH_LINE(line) {
      if (i < count && !is_inside(&geometry->line, window->first + places[i]))
        samples[i].of[line] = window->outside;
    }
  }
}

KERNEL void gaussian_band_columns(i64 first_tile, IN(source), OUT(target), INOUT(flag), IN(table), Real gain,
                                  Real outside, BandGeometry geometry, ColumnTiling tiling) {
  OPEN(const u8, source);
  OPEN(u8, target);
  OPEN(u32, flag);
  OPEN(const Real, table);

  // Find the warp's block, and this work-item's lines.
  const Index warp = (Index)(first_tile + group_id()) * BAND_WARPS + warp_id();
  const Index stack = quotient(warp, tiling.blocks_per_stack);
  const Index row_of_stacks = quotient(stack, tiling.bundles_per_stripe);
  const Index stripe = quotient(row_of_stacks, tiling.stacks_per_line);
  const Index bundle = stack + (stripe - row_of_stacks) * (Index)tiling.bundles_per_stripe.value;
  const Index block_index = (Index)geometry.first_block + warp +
                            (row_of_stacks - stripe * (Index)tiling.stacks_per_line.value - stack) *
                                (Index)tiling.blocks_per_stack.value;
  const Index first_line = bundle * LINES * WARP_SIZE + lane_id();
  const Index first_result = block_index * BAND_ROWS;
  if (first_line >= (Index)geometry.line_count || first_result >= (Index)geometry.results) return;
  const Block block = block_at(table, &geometry, block_index);
  Window window = {source, {0}, (Index)geometry.first + block.start, false, outside};
  window.is_inside = window.first >= 0 && window.first + geometry.steps < (Index)geometry.line.length;
  FOR_EACH_LINE(line) window.lines[line] = (Index)nth_line(&geometry, first_line + line * WARP_SIZE).of[0];

  // Sum the steps. The last batch repeats the last sample.
  i32 places[BAND_BATCH] = {0};
  Samples batch[BAND_BATCH];
  load_places(&window, &geometry, places, 1, batch);
  Samples last = batch[0];
  Samples sums[BAND_ROWS] = {{{0}}};
  NO_UNROLL for (i32 first = 0; first < geometry.steps; first += BAND_BATCH) {
    FOR_EACH_IN_BATCH(i) places[i] = min(first + i + 1, geometry.steps);
    load_places(&window, &geometry, places, BAND_BATCH, batch);
    add_steps(block.table, first, batch, &last, sums);
  }

  // Add the nearest samples.
  const TableRow nearest = load_row(block.table, 0);
  UNROLL for (i32 first = 0; first < BAND_ROWS; first += BAND_BATCH) {
    FOR_EACH_IN_BATCH(i) places[i] = (i32)nearest.of[first + i];
    load_places(&window, &geometry, places, BAND_BATCH, batch);
    FOR_EACH_IN_BATCH(i) FOR_EACH_LINE(line) sums[first + i].of[line] += gain * batch[i].of[line];
  }

  // Write.
  Index targets[LINES];
  FOR_EACH_LINE(line) targets[line] = (Index)nth_line(&geometry, first_line + line * WARP_SIZE).of[1];
  const i32 rows = (i32)min((Index)geometry.results - first_result, (Index)BAND_ROWS);
#define STORE_ROWS(Type, convert)                                                          \
  FOR_EACH_ROW(row) FOR_EACH_LINE(line) {                                                  \
    const Index offset = (first_result + row) * (Index)geometry.stride[1] + targets[line]; \
    if (row < rows && first_line + line * WARP_SIZE < (Index)geometry.line_count)          \
      ((GLOBAL Type*)target)[offset] = convert(sums[row].of[line]);                        \
  }
  if (WRITES_TARGET && geometry.writes_target) {
    STORE_ROWS(Target, to_target)
  } else {
    STORE_ROWS(Real, (Real))
  }

  if (!geometry.checks_samples) return;
  Real energy = 0;
  FOR_EACH_LINE(line) energy += energy_of(sums, line);
  if (!is_flagged(energy)) return;
  u32 zones = 0;
  NO_UNROLL for (i32 line = 0; line < LINES; ++line) {
    zones |= zones_on_line(&geometry, nth_line(&geometry, first_line + line * WARP_SIZE).of[2], window.first,
                           geometry.steps + 1);
  }
  flag_zones(zones, flag);
}

// Lines along which neighbours in memory lie

#define MOVES_IN_FLIGHT 8

typedef struct {
  /// The offset of its line, and the position at which its window starts.
  Index line, first;
} PieceSource;

typedef struct {
  Index first, count;
} PieceTarget;

typedef struct {
  Real samples[BAND_TILE_PACKS * LINES];
  PieceSource sources[MOST_BAND_TEAMS * LINES];
  PieceTarget targets[MOST_BAND_TEAMS * LINES];
} TileMemory;

// Pieces are in the order (outer line, place along the line, inner line).
FUNCTION Offsets line_of_piece(const BandGeometry* geometry, const RowTiling* tiling, Index piece,
                               Index* place) {
  piece = min(piece, (Index)tiling->piece_count - 1);
  const Index row = quotient(piece, geometry->inner);
  const Index outer = quotient(row, tiling->pieces_per_line);
  *place = row - outer * (Index)tiling->pieces_per_line.value;
  return line_at(geometry, outer, piece - row * (Index)geometry->inner.value);
}

// Each work-item takes one place, of every so many pieces.
FUNCTION void load_pieces(const GLOBAL u8* source, const BandGeometry* geometry, const RowTiling* tiling,
                          Real outside, LOCAL TileMemory* memory) {
  const i32 pieces = (i32)tiling->teams.value * LINES;
  const i32 at_once = small_quotient(GROUP_SIZE, tiling->window);
  const i32 own = small_quotient(local_id(), tiling->window);
  const i32 place = local_id() - own * (i32)tiling->window.value;
  if (own >= at_once) return;
  NO_UNROLL for (i32 first = own; first < pieces; first += MOVES_IN_FLIGHT * at_once) {
    Index offsets[MOVES_IN_FLIGHT];
    u32 constants = 0;
    UNROLL for (i32 i = 0; i < MOVES_IN_FLIGHT; ++i) {
      const PieceSource piece = memory->sources[min(first + i * at_once, pieces - 1)];
      Index position = piece.first + place;
      if (!is_inside(&geometry->line, position)) {
        constants |= (u32)geometry->line.is_constant << i;
        position = repeated_anywhere(&geometry->line, position);
      }
      offsets[i] = piece.line + position * (Index)geometry->stride[0];
    }
    Real moved[MOVES_IN_FLIGHT];
    if (READS_SOURCE && geometry->reads_source) {
      UNROLL for (i32 i = 0; i < MOVES_IN_FLIGHT; ++i) moved[i] =
          to_real(((const GLOBAL Source*)source)[offsets[i]]);
    } else {
      UNROLL for (i32 i = 0; i < MOVES_IN_FLIGHT; ++i) moved[i] = ((const GLOBAL Real*)source)[offsets[i]];
    }
    UNROLL for (i32 i = 0; i < MOVES_IN_FLIGHT; ++i) {
      const i32 piece = first + i * at_once;
      if (piece < pieces)
        memory->samples[piece * tiling->pitch + place] = (constants >> i & 1) != 0 ? outside : moved[i];
    }
  }
}

FUNCTION void store_pieces(GLOBAL u8* target, const BandGeometry* geometry, const RowTiling* tiling,
                           const LOCAL TileMemory* memory) {
  const i32 pieces = (i32)tiling->teams.value * LINES;
  const i32 at_once = small_quotient(GROUP_SIZE, tiling->kept);
  const i32 own = small_quotient(local_id(), tiling->kept);
  const i32 place = local_id() - own * (i32)tiling->kept.value;
  if (own >= at_once) return;
  const Index offset = place * (Index)geometry->stride[1];
  _Pragma("unroll 4") for (i32 index = own; index < pieces; index += at_once) {
    const PieceTarget piece = memory->targets[index];
    const Real result = memory->samples[index * tiling->pitch + place];
    if (place >= piece.count) continue;
    if (WRITES_TARGET && geometry->writes_target) {
      ((GLOBAL Target*)target)[piece.first + offset] = to_target(result);
    } else {
      ((GLOBAL Real*)target)[piece.first + offset] = result;
    }
  }
}

KERNEL void gaussian_band_rows(i64 first_tile, IN(source), OUT(target), INOUT(flag), IN(table), Real gain,
                               Real outside, BandGeometry geometry, RowTiling tiling) {
  SHARED TileMemory memory;
  OPEN(const u8, source);
  OPEN(u8, target);
  OPEN(u32, flag);
  OPEN(const Real, table);

  // Find the pieces, and read them.
  const i32 teams = (i32)tiling.teams.value;
  const Index first_piece = (Index)(first_tile + group_id()) * teams * LINES;
  Index place;
  if (local_id() < teams * LINES) {
    const Offsets at = line_of_piece(&geometry, &tiling, first_piece + local_id(), &place);
    const Index first_result = place * (Index)tiling.kept.value;
    const PieceSource from = {
        (Index)at.of[0],
        (Index)geometry.first + block_at(table, &geometry, place * tiling.blocks_per_piece).start};
    const PieceTarget to = {
        (Index)at.of[1] + first_result * (Index)geometry.stride[1],
        first_piece + local_id() < (Index)tiling.piece_count ? (Index)geometry.results - first_result : 0};
    memory.sources[local_id()] = from;
    memory.targets[local_id()] = to;
  }
  sync_group();
  load_pieces(source, &geometry, &tiling, outside, &memory);
  sync_group();

  // Sum the steps, and add the nearest samples.
  const i32 block_index = small_quotient(local_id(), tiling.teams);
  const i32 team = local_id() - block_index * teams;
  const bool has_block = block_index < tiling.blocks_per_piece;
  LOCAL Real* const own = memory.samples + team * tiling.pitch;
  const i32 spacing = teams * tiling.pitch;
  Samples sums[BAND_ROWS] = {{{0}}};
  if (has_block) {
    const Block block = block_at(table, &geometry, block_index);
    const LOCAL Real* const window = own + (i32)block.start;
    Samples last;
    FOR_EACH_LINE(line) last.of[line] = window[line * spacing];
    // The window is long enough for the last batch.
    NO_UNROLL for (i32 first = 0; first < geometry.steps; first += BAND_BATCH) {
      Samples batch[BAND_BATCH];
      FOR_EACH_IN_BATCH(i) FOR_EACH_LINE(line) batch[i].of[line] = window[line * spacing + first + i + 1];
      add_steps(block.table, first, batch, &last, sums);
    }
    const TableRow nearest = load_row(block.table, 0);
    FOR_EACH_ROW(row) {
      FOR_EACH_LINE(line) sums[row].of[line] += gain * window[line * spacing + (i32)nearest.of[row]];
    }

    u32 flagged = 0;
    if (geometry.checks_samples) {
      FOR_EACH_LINE(line) flagged |= (u32)is_flagged(energy_of(sums, line)) << line;
    }
    NO_UNROLL for (i32 piece = team; flagged != 0; flagged >>= 1, piece += teams) {
      if ((flagged & 1) == 0) continue;
      flag_zones(
          zones_on_line(&geometry, line_of_piece(&geometry, &tiling, first_piece + piece, &place).of[2],
                        memory.sources[piece].first + block.start, geometry.steps + 1),
          flag);
    }
  }
  sync_group();

  // Write, by way of local memory.
  if (has_block) {
    FOR_EACH_ROW(row) {
      FOR_EACH_LINE(line) own[line * spacing + block_index * BAND_ROWS + row] = sums[row].of[line];
    }
  }
  sync_group();
  store_pieces(target, &geometry, &tiling, &memory);
}
