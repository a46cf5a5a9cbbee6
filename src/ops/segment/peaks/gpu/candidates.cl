// Finds the best sample of each cell, as an entry of a key and a place. A cell's entries lie side by side.

// Moves on to the next row of a box, and returns false after the last.
FUNCTION bool next_row(const Search* search, const Index* size, Index* step, Cursor* at) {
  UNROLL for (i32 axis = RANK - 2; axis >= 0; --axis) {
    const bool stays = ++step[axis] < size[axis];
    *at = moved(*at, &search->axis[axis], stays ? 1 : 1 - size[axis]);
    if (stays) return true;
    step[axis] = 0;
  }
  return false;
}

// One word of a key, if those above it are the floor's. Otherwise, and for no word at all, it lowers nothing.
FUNCTION u32 word_for_floor(const GLOBAL u32* floors, i32 word, Index image, Key key) {
  const u32 high = (u32)(key >> (32 * KEY_WORDS - 32));
  if (word == 0) return high;
  return word == 1 && floors[KEY_WORDS * image] == high ? (u32)key : ~0u;
}

// Lowers one word of an image's floor. The images near the group's first meet in local memory beforehand.
FUNCTION void lower_floor(GLOBAL u32* floors, i32 word, Index image, Key least, LOCAL u32* lowest,
                          LOCAL Index* first_image) {
  lowest[local_id()] = ~0u;
  if (local_id() == 0) *first_image = image & -GROUP_SIZE;
  sync_group();
  const u32 bits = word_for_floor(floors, word, image, least);
  const Index slot = image - *first_image;
  if (bits != ~0u) {
    if (slot >= 0 && slot < GROUP_SIZE) {
      atomic_min32(lowest + slot, bits);
    } else {
      atomic_min32(floors + KEY_WORDS * image + word, bits);
    }
  }
  sync_group();
  const u32 of_group = lowest[local_id()];
  if (of_group == ~0u) return;
  GLOBAL u32* target = floors + KEY_WORDS * (*first_image + local_id()) + word;
  if (of_group < stale_peek32(target)) atomic_min32(target, of_group);
}

// Each work-item makes the entry of one piece, and a word of the floors unless `floor_word` is -1.
KERNEL void peaks_read(i64 first_tile, IN(values), IN(mask), OUT(keys), OUT(places), INOUT(floors),
                       Search search, Pieces pieces, i32 floor_word) {
  SHARED u32 lowest[GROUP_SIZE];
  SHARED Index first_image;
  OPEN(const Bits, values);
  OPEN(const u8, mask);
  OPEN(Key, keys);
  OPEN(Index, places);
  OPEN(u32, floors);
  const Samples samples = {values, mask, &search.keys};

  // Find the piece.
  Index rest = (Index)(first_tile + group_id()) * GROUP_SIZE + local_id();
  const bool has_piece = rest < (Index)pieces.count;
  bool has_rows = has_piece;
  Cursor row = {0, 0, 0};
  Index size[RANK], step[RANK];
  Index image = 0, entry = 0, piece_stride = 1, cell_stride = (Index)pieces.per_cell;
  UNROLL for (i32 axis = RANK - 1; axis >= 0; --axis) {
    const AxisPieces* cut = &pieces.axis[axis];
    const Index piece = cut->pieces_per_cell > 1 ? take_coordinate(&rest, cut->pieces_per_cell) : 0;
    const Index cell = take_coordinate(&rest, cut->cells);
    const Index start = cell * (Index)cut->cell_length + piece * (Index)cut->piece_length;
    const Index end = min((cell + 1) * (Index)cut->cell_length, (Index)search.axis[axis].extent);
    size[axis] = min(end - start, (Index)cut->piece_length);
    step[axis] = 0;
    has_rows = has_rows && size[axis] > 0;
    row = moved(row, &search.axis[axis], start);
    image += start * (Index)search.axis[axis].image_stride;
    entry += cell * cell_stride + piece * piece_stride;
    cell_stride *= (Index)cut->cells;
    piece_stride *= (Index)cut->pieces_per_cell;
  }

  // Read it.
  Key best = 0, least = ~(Key)0;
  Index place = NOWHERE;
  for (; has_rows; has_rows = next_row(&search, size, step, &row)) {
    Cursor at = row;
    for (i32 i = 0; i < (i32)size[RANK - 1]; ++i, at = moved(at, &search.axis[RANK - 1], 1)) {
      Key key;
      const bool counts = read_key(samples, at, &key);
      const bool wins = counts && beats(key, at.place, best, place);
      least = counts ? min(least, key) : least;
      best = wins ? key : best;
      place = wins ? at.place : place;
    }
  }
  if (has_piece) {
    keys[entry] = best;
    places[entry] = place;
  }
  // Always called: after a barrier that may be skipped, PoCL sends the whole group the first work-item's way.
  lower_floor(floors, floor_word, image, least, lowest, &first_image);
}

// Each work-item merges up to ENTRIES_PER_MERGE of a cell's entries, which leaves `fewer` for each cell.
KERNEL void peaks_merge(i64 first_tile, IN(keys), IN(places), OUT(best_keys), OUT(best_places), i64 per_cell,
                        i64 fewer, i64 count) {
  OPEN(const Key, keys);
  OPEN(const Index, places);
  OPEN(Key, best_keys);
  OPEN(Index, best_places);
  const Index item = (Index)(first_tile + group_id()) * GROUP_SIZE + local_id();
  if (item >= count) return;
  const Index cell = quotient(item, fewer);
  Key best = 0;
  Index place = NOWHERE;
  for (Index i = item + cell * (Index)(per_cell - fewer); i < (cell + 1) * (Index)per_cell;
       i += (Index)fewer) {
    const Key key = keys[i];
    const Index own_place = places[i];
    const bool wins = beats(key, own_place, best, place);
    best = wins ? key : best;
    place = wins ? own_place : place;
  }
  best_keys[item] = best;
  best_places[item] = place;
}
