// Checks each cell's candidate against its window, and marks those that nothing hides.

typedef struct {
  Key key;
  Index place;
  Index cell;
  Index at[RANK];
} Candidate;

// Fills in the coordinates, and returns whether the candidate is above its floor and beats the samples that
// touch it. On smooth data, few do but the peaks.
FUNCTION bool is_promising(Samples samples, const Search* search, const GLOBAL u32* floors, bool has_floors,
                           Candidate* candidate) {
  if (candidate->place == NOWHERE) return false;
  Cursor own = {0, 0, 0};
  Index image = 0;
  UNROLL for (i32 axis = 0; axis < RANK; ++axis) {
    Index rest = quotient(candidate->place, search->axis[axis].place_stride);
    candidate->at[axis] = take_coordinate(&rest, search->axis[axis].extent);
    own = moved(own, &search->axis[axis], candidate->at[axis]);
    image += candidate->at[axis] * (Index)search->axis[axis].image_stride;
  }
  if (has_floors) {
    const GLOBAL u32* words = floors + KEY_WORDS * image;
    if (candidate->key <= (Key)((u64)words[0] << (32 * KEY_WORDS - 32) | words[KEY_WORDS - 1])) return false;
  }
  bool is_hidden = false;
  UNROLL for (i32 axis = 0; axis < RANK; ++axis) {
    const SearchAxis* along = &search->axis[axis];
    if (along->radius == 0) continue;
    // Past a border the candidate meets itself, which does not beat it.
    const Index back = candidate->at[axis] > 0 ? -1 : 0;
    const Index ahead = candidate->at[axis] + 1 < (Index)along->extent ? 1 : 0;
    is_hidden |= hides(samples, moved(own, along, back), candidate->key, candidate->place);
    is_hidden |= hides(samples, moved(own, along, ahead), candidate->key, candidate->place);
  }
  return !is_hidden;
}

FUNCTION bool run_hides(Samples samples, const Search* search, const Windows* windows, Index run,
                        const LOCAL Candidate* candidate) {
  Cursor at = {0, 0, 0};
  i32 length = windows->run_length;
  UNROLL for (i32 axis = RANK - 1; axis >= 0; --axis) {
    const SearchAxis* along = &search->axis[axis];
    const Index index = axis == 0 ? run : take_coordinate(&run, windows->runs_along[axis]);
    const Index start = max(candidate->at[axis] - (Index)along->radius, (Index)0) +
                        index * (axis == windows->axis ? windows->run_length : 1);
    const Index left = min(candidate->at[axis] + (Index)along->radius + 1, (Index)along->extent) - start;
    if (left <= 0) return false;
    if (axis == windows->axis) length = (i32)min(left, (Index)length);
    at = moved(at, along, start);
  }
  const Key key = candidate->key;
  const Index place = candidate->place;
  bool is_hidden = false;
  for (i32 i = 0; i < length; ++i, at = moved(at, &windows->along, 1))
    is_hidden |= hides(samples, at, key, place);
  return is_hidden;
}

// A tile is some runs of the windows of GROUP_SIZE cells. `hidden` has a byte for each cell, which starts as
// 0.
KERNEL void peaks_check(Shuffle tiles, IN(values), IN(mask), IN(keys), IN(places), IN(floors), OUT(hidden),
                        Search search, Windows windows, i32 has_floors) {
  SHARED Candidate promising[GROUP_SIZE];
  SHARED u32 count;
  OPEN(const Bits, values);
  OPEN(const u8, mask);
  OPEN(const Key, keys);
  OPEN(const Index, places);
  OPEN(const u32, floors);
  OPEN(u8, hidden);
  const Samples samples = {values, mask, &search.keys};
  Index chunk = (Index)own_tile(tiles);
  const Index cell = take_coordinate(&chunk, windows.cell_tiles) * GROUP_SIZE + local_id();
  if (local_id() == 0) count = 0;
  sync_group();

  // Gather the candidates that are worth a full check, in any order.
  if (cell < (Index)windows.cells) {
    Candidate candidate = {keys[cell], places[cell], cell};
    if (is_promising(samples, &search, floors, has_floors, &candidate)) {
      promising[atomic_add32(&count, 1u)] = candidate;
    } else {
      hidden[cell] = 1;
    }
  }
  sync_group();

  // Share their runs among the work-items.
  const Index first_run = chunk * (Index)windows.runs_per_tile;
  const u32 runs = (u32)min((Index)windows.runs - first_run, (Index)windows.runs_per_tile);
  for (u32 item = local_id(); item < count * runs; item += GROUP_SIZE) {
    const LOCAL Candidate* candidate = promising + item / runs;
    if (run_hides(samples, &search, &windows, first_run + item % runs, candidate))
      hidden[candidate->cell] = 1;
  }
}

KERNEL void peaks_mark(i64 first_tile, IN(places), IN(hidden), INOUT(marks), i64 cells) {
  OPEN(const Index, places);
  OPEN(const u8, hidden);
  OPEN(u32, marks);
  const i64 cell = (first_tile + group_id()) * GROUP_SIZE + local_id();
  if (cell < cells && hidden[cell] == 0) atomic_or32(marks + places[cell] / 32, 1u << places[cell] % 32);
}
