// Turns the image of each pixel's segment into lists of runs and a graph of which segments touch. Both leave
// out the margin.

FUNCTION void number_cells(const Level* level, i64 y, i32 x) {
  const Plan* plan = &level->plan;
  const i32 across = (plan->width - 1) / plan->cell + 1;
  level->rows[y * plan->width + x] = (i32)y / plan->cell * across + x / plan->cell;
}

// A neighbour's key is never 0. Keys are scrambled, so that the largest few are a fair sample.
FUNCTION u32 key_of_neighbour(i32 segment) { return (u32)(segment + 1) * 0x9e3779b1U; }
FUNCTION i32 neighbour_of_key(u32 key) { return (i32)(key * 0x0e8b2f51U) - 1; }

FUNCTION bool is_sampled(const Level* level, i64 segment) {
  return key_of_neighbour((i32)segment) <= 0xffffffffU / ((u32)level->plan.segments / SAMPLED_SEGMENTS + 1);
}

// Keeps a segment's largest keys, descending. Each slot passes the smaller key on, so any order ends alike.
FUNCTION void note_neighbour(const Level* level, i64 segment, i32 neighbour) {
  GLOBAL u32* const keys = level->neighbours + segment * level->plan.links;
  u32 key = key_of_neighbour(neighbour);
  if (atomic_peek32(keys + level->plan.links - 1) >= key) return;
  for (i32 slot = 0; slot < level->plan.links && key != 0; ++slot) {
    u32 held = atomic_peek32(keys + slot);
    if (held < key) held = atomic_max32(keys + slot, key);
    key = held == key ? 0 : min(held, key);
  }
}

// The place of a neighbour among a segment's links, or -1 if it has no room for it.
FUNCTION i32 slot_of_neighbour(const Level* level, i64 segment, i32 neighbour) {
  const GLOBAL u32* const keys = level->neighbours + segment * level->plan.links;
  const u32 key = key_of_neighbour(neighbour);
  if (keys[level->plan.links - 1] > key) return -1;
  for (i32 slot = 0; slot < level->plan.links; ++slot) {
    if (keys[slot] == key) return slot;
  }
  return -1;
}

FUNCTION void visit_border(const Level* level, i32 one, i32 other, i32 length, bool is_survey) {
  for (i32 side = 0; side < 2 && one != other; ++side) {
    const i64 segment = side == 0 ? one : other;
    const i32 neighbour = side == 0 ? other : one;
    if (is_survey) {
      note_neighbour(level, segment, neighbour);
    } else {
      const i32 slot = slot_of_neighbour(level, segment, neighbour);
      if (slot >= 0) atomic_add32(level->borders + segment * level->plan.links + slot, (u32)length);
    }
  }
}

// The borders below `length` pixels of one segment, which start at `pixels`.
FUNCTION void visit_borders_below(const Level* level, const GLOBAL i32* pixels, i32 length, bool is_survey) {
  const GLOBAL i32* const below = pixels + level->plan.width;
  for (i32 start = 0, end = 0; start < length; start = end) {
    while (end < length && below[end] == below[start]) ++end;
    visit_border(level, *pixels, below[start], end - start, is_survey);
  }
}

FUNCTION void visit_runs(const Level* level, i32 segment, i32 y, i32 x, i32 length, bool is_survey) {
  const u32 count = (u32)(length + RUN_PIXELS - 1) / RUN_PIXELS;
  if (is_survey) {
    atomic_add32(level->first_run + segment, count);
    return;
  }
  u32 place = level->first_run[segment] + atomic_add32(level->runs_placed + segment, count);
  for (i32 done = 0; done < length; done += RUN_PIXELS, ++place) {
    const ShortRun run = {y, x + done, min(length - done, (i32)RUN_PIXELS)};
    level->runs[place] = run;
    if (place % PIECE_RUNS == 0) level->owners[place / PIECE_RUNS] = segment;
  }
}

FUNCTION void note_margin_pixel(const Level* level, i32 segment, i32 y, i32 x) {
  const u32 pixel = (u32)y * (u32)level->plan.width + (u32)x;
  if (atomic_peek32(level->margin_pixel + segment) < pixel)
    atomic_max32(level->margin_pixel + segment, pixel);
}

// Walks part of a row. The survey counts runs and finds neighbours. The second walk lists the runs and
// measures the borders.
FUNCTION void walk_stretch(const Level* level, i32 y, i32 part, bool is_survey) {
  const Plan* plan = &level->plan;
  const GLOBAL i32* const line = level->rows + (i64)y * plan->width;
  i32 start = part * plan->walk_pixels;
  const i32 end_of_part = min(start + plan->walk_pixels, plan->width);
  const i32 stop = min((start / STRETCH_PIXELS + 1) * STRETCH_PIXELS, plan->width);
  const i32 right = plan->width - plan->border;
  const i32 bottom = plan->height - plan->border;
  // What goes on from the part before belongs to that.
  while (start < end_of_part && start % STRETCH_PIXELS != 0 && line[start] == line[start - 1]) ++start;
  for (i32 end = start; start < end_of_part; start = end) {
    const i32 segment = line[start];
    while (end < stop && line[end] == segment) ++end;
    const i32 first = max(start, plan->border);
    const i32 length = min(end, right) - first;
    if (length <= 0 || y < plan->border || y >= bottom) {
      if (is_survey) note_margin_pixel(level, segment, y, start);
      continue;
    }
    visit_runs(level, segment, y, first, length, is_survey);
    if (end < right) visit_border(level, segment, line[end], 1, is_survey);
    if (y + 1 < bottom) visit_borders_below(level, line + first, length, is_survey);
  }
}

FUNCTION void survey_stretch(const Level* level, i64 y, i32 part) { walk_stretch(level, (i32)y, part, true); }
FUNCTION void file_stretch(const Level* level, i64 y, i32 part) { walk_stretch(level, (i32)y, part, false); }

// Fewer than 2 × PIECE_RUNS runs of one segment: the work of one work-item. It may have none.
typedef struct {
  i64 segment;
  i64 begin;
  i64 end;
  bool is_whole;
} Piece;

// Each segment's first piece comes first. The others start at the multiples of PIECE_RUNS that those leave.
FUNCTION Piece piece_at(const Level* level, i64 index) {
  const i64 later = (index - level->plan.segments) * PIECE_RUNS;
  Piece piece = {0, 0, 0, false};
  if (later >= (i64)level->first_run[level->plan.segments]) return piece;
  piece.segment = later < 0 ? index : level->owners[later / PIECE_RUNS];
  const i64 begin = level->first_run[piece.segment];
  const i64 end = level->first_run[piece.segment + 1];
  const i64 end_of_first = min(end, (begin + 2 * PIECE_RUNS - 1) / PIECE_RUNS * PIECE_RUNS);
  if (later >= 0 && later < end_of_first) return piece;
  piece.begin = later < 0 ? begin : later;
  piece.end = later < 0 ? end_of_first : min(end, later + PIECE_RUNS);
  piece.is_whole = end_of_first == end;
  return piece;
}

FUNCTION void add_to_total(const Level* level, Piece piece, i32 which, i64 term) {
  GLOBAL i64* const total = level->totals + piece.segment * TOTALS_PER_SEGMENT + which;
  if (piece.is_whole) {
    *total = term;
  } else {
    add_to_u64((GLOBAL u64*)total, (u64)term);
  }
}

// Reads a sum over a segment's pieces, and clears it for the next.
FUNCTION f32 take_total(const Level* level, i64 segment, i32 which) {
  GLOBAL i64* const total = level->totals + segment * TOTALS_PER_SEGMENT + which;
  const i64 sum = *total;
  *total = 0;
  return (f32)sum;
}
