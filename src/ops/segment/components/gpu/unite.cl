// From runs to components. A kernel that leaves work undone raises `unfinished` to the number of its round.

typedef struct Neighbour Neighbour;
typedef struct Neighbours Neighbours;
typedef struct RowLinks RowLinks;
typedef struct Window Window;

// Declares a copy of a parameter in local memory, where an index that is not constant costs nothing. CUDA
// would compare it with every offset in the parameters. A barrier must follow.
#define SHARE(type, name, parameter) \
  SHARED type name;                  \
  if (local_id() == 0) name = parameter

// The samples of a word that are first along any of `lower_axes`, or last along any of `upper_axes`.
FUNCTION Word face_bits(const LOCAL Grid* grid, i32 word, u32 lower_axes, u32 upper_axes) {
  const u32 position = (u32)word * WORD_BITS;
  Word bits = 0;
  for (i32 axis = 0; (lower_axes | upper_axes) >> axis != 0; ++axis) {
    const u32 stride = grid->stride[axis];
    const u32 period = grid->stride[axis + 1];
    if ((lower_axes >> axis & 1) != 0) bits |= periodic_bits(position, stride, period);
    if ((upper_axes >> axis & 1) != 0) bits |= periodic_bits(position + stride, stride, period);
  }
  return bits;
}

FUNCTION RowLinks links_of(RunIndex index, const LOCAL Grid* grid, i32 word, Neighbour neighbour,
                           const GLOBAL u8* values, ValueType type) {
  const Word has_row = ~face_bits(grid, word, neighbour.back_axes, neighbour.forward_axes);
  return links_to_row(index, grid->row_length, word, neighbour, has_row, values, type);
}

// Makes each run a child of the first that it touches in one earlier row, or else a root. This needs no
// atomics, and most runs need no other link. `nearest` has an offset of 0 if there is no such row.
KERNEL void link_runs(i64 first_tile, RUN_INDEX, IN(values), OUT(parents), OUT(unfinished), Grid given_grid,
                      Neighbour nearest, ValueType type) {
  OPEN_RUN_INDEX;
  OPEN(const u8, values);
  OPEN(u32, parents);
  OPEN(u32, unfinished);
  SHARE(Grid, grid, given_grid);
  const i32 word = own_item();
  const bool has_runs = word < word_count(given_grid) && starts[word] != 0;
  if (word == 0) parents[0] = *unfinished = 0;
  sync_group();
  if (!has_runs) return;

  RowLinks links = {own_window(index, word), {0, 0, 0, 0}, 0, 0, 0};
  if (nearest.offset > 0) links = links_of(index, &grid, word, nearest, values, type);
  u32 run = links.own.runs_before + 1;
  for (Word rest = links.own.starts; rest != 0; rest &= rest - 1, ++run) {
    const Word columns = ~below_lowest(rest) & below_lowest(rest & (rest - 1));
    const Word corner = links.own_corners & columns;
    const Word direct = links.direct & columns;
    const Word through = corner != 0 ? below_lowest(corner) : through_lowest(direct);
    parents[run] = (corner | direct) != 0 ? last_run(links.other, through) : run;
  }
}

KERNEL void unite_runs(Shuffle tiles, RUN_INDEX, IN(values), INOUT(parents), INOUT(unfinished),
                       Grid given_grid, Neighbours given_neighbours, ValueType type, i32 with_outside,
                       u32 round) {
  OPEN_RUN_INDEX;
  OPEN(const u8, values);
  OPEN(u32, parents);
  OPEN(u32, unfinished);
  SHARE(Grid, grid, given_grid);
  SHARE(Neighbours, neighbours, given_neighbours);
  const i32 word = (i32)own_tile(tiles) * GROUP_SIZE + local_id();
  const bool has_runs = word < word_count(given_grid) && (set[word] | after_set(set, word)) != 0;
  sync_group();
  if (!has_runs) return;

  bool is_done = true;
  if (with_outside) {
    const Word border =
        grid.is_all_border ? ~0u : face_bits(&grid, word, grid.lower_borders, grid.upper_borders);
    is_done = unite_with_outside(parents, own_window(index, word), border);
  }
  NO_UNROLL for (i32 n = 0; is_done && n < neighbours.count; ++n) {
    is_done = unite_links(parents, links_of(index, &grid, word, neighbours.of[n], values, type));
  }
  if (!is_done) atomic_max32(unfinished, round);
}

// Makes each run a child of its root, and marks and counts the roots. A work-item takes a run, and shows the
// others each step of its climb, so that together they halve the depth with every step.
KERNEL void flatten(i64 first_tile, INOUT(parents), OUT(roots), INOUT(root_counts), INOUT(unfinished),
                    i32 nodes, u32 round) {
  OPEN(u32, parents);
  OPEN(Word, roots);
  OPEN(u32, root_counts);
  OPEN(u32, unfinished);
  GROUP_SCRATCH;
  const i32 run = own_item();
  u32 ancestor = run < nodes ? stale_peek32(parents + run) : 0;
  for (u32 step = 0; ancestor != (u32)run; ++step) {
    const u32 next = stale_peek32(parents + ancestor);
    if (next == ancestor) break;
    if (step == MOST_STEPS) {
      atomic_max32(unfinished, round);
      break;
    }
    ancestor = next;
    shorten_path(parents + run, ancestor);
  }

  const Word found = warp_ballot(ancestor == (u32)run, scratch);
  if (lane_id() == 0 && run < nodes) {
    roots[run / WORD_BITS] = found;
    root_counts[run / WORD_BITS] = popcount_word(found);
  }
}

// Replaces each value with its rank among the marked ones. If `has_keys`, the value's key is ranked instead.
KERNEL void rank_values(i64 first_tile, INOUT(values), IN(keys), IN(marks), IN(marks_before), i32 count,
                        i32 has_keys) {
  OPEN(u32, values);
  OPEN(const u32, keys);
  OPEN(const Word, marks);
  OPEN(const u32, marks_before);
  const i32 i = own_item();
  if (i < count) values[i] = bits_before(marks, marks_before, has_keys ? keys[values[i]] : values[i]);
}
