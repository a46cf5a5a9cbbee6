// From runs to components. A kernel that leaves work undone raises `unfinished` to the number of its round.

typedef struct Neighbour Neighbour;
typedef struct Neighbours Neighbours;
typedef struct RowLinks RowLinks;
typedef struct Window Window;

// Makes each run a child of the first that it overlaps in one earlier row, or else a root. This needs no
// atomics, and most runs need no other link. `nearest` has an offset of 0 if there is no such row.
KERNEL void link_runs(i64 first_tile, RUN_INDEX, IN(values), OUT(parents), OUT(unfinished), Grid grid,
                      Neighbour nearest, ValueType type) {
  OPEN_RUN_INDEX;
  OPEN(const u8, values);
  OPEN(u32, parents);
  OPEN(u32, unfinished);
  const i32 word = own_item();
  if (word == 0) parents[0] = *unfinished = 0;
  if (word >= word_count(grid) || starts[word] == 0) return;

  nearest.has_diagonals = false;
  RowLinks links = {own_window(index, word), {0, 0, 0, 0}, 0, 0, 0};
  if (nearest.offset > 0) links = links_to_row(index, &grid, word, nearest, values, type);
  u32 run = links.own.runs_before + 1;
  for (Word rest = links.own.starts; rest != 0; rest &= rest - 1, ++run) {
    const Word of_run = links.direct & ~below_lowest(rest) & below_lowest(rest & (rest - 1));
    parents[run] = of_run != 0 ? last_run(links.other, through_lowest(of_run)) : run;
  }
}

KERNEL void unite_runs(i64 first_tile, RUN_INDEX, IN(values), INOUT(parents), INOUT(unfinished), Grid grid,
                       Neighbours neighbours, ValueType type, i32 with_outside, u32 round) {
  OPEN_RUN_INDEX;
  OPEN(const u8, values);
  OPEN(u32, parents);
  OPEN(u32, unfinished);
  const i32 word = own_item();
  if (word >= word_count(grid) || (set[word] | after_set(set, word)) == 0) return;

  bool is_done = true;
  if (with_outside) {
    const Word border =
        grid.is_all_border ? ~0u : face_bits(&grid, word, grid.lower_borders, grid.upper_borders);
    is_done = unite_with_outside(parents, own_window(index, word), border);
  }
  NO_UNROLL for (i32 n = 0; is_done && n < neighbours.count; ++n) {
    is_done = unite_links(parents, links_to_row(index, &grid, word, neighbours.of[n], values, type));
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
