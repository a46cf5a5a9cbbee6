// How a work-item's blocks move between memory and its registers.
//
// Where lines lie side by side, so do the work-items that read them. With ALONG_ROWS, neighbouring work-items
// share a line instead, and a warp moves its blocks through local memory to read and write them coalesced.

// Each work-item has a slot of local memory, which holds a block or else the states of its chunk. An odd
// number of packs keeps slots out of each other's banks.
#define SLOT_PACKS (REAL_BYTES == 4 ? 5 : 9)
#define SLOT_REALS (SLOT_PACKS * REALS_PER_PACK)

FUNCTION bool is_block_inside(const Border* line, Index position) {
  return position >= 0 && position + BLOCK <= (Index)line->length;
}

// Reads a block of the line or of its border, which holds all that is within the halo.
FUNCTION void load_block(const GLOBAL Source* line, const IirGeometry* geometry, Index position, Real outside,
                         Real* samples) {
  const Border* border = &geometry->line;
  const Index length = (Index)border->length;
  const Index stride = (Index)geometry->stride[0];
  // A last chunk may end beyond the halo. It repeats a block, so that a piece depends on nothing far away.
  if (position >= length + geometry->halo) position -= BLOCK;
  const i32 inside = is_inside(border, position) ? (i32)min(length - position, (Index)BLOCK) : 0;
  if (inside == BLOCK || (inside == 0 && !border->is_constant)) {
    const GLOBAL Source* next = line + repeated(border, position) * stride;
    const Index step = inside == 0 ? border->slope * stride : stride;
    UNROLL for (i32 i = 0; i < BLOCK; ++i, STEP(Source, next, step)) samples[i] = to_real(*next);
  } else {
    UNROLL for (i32 i = 0; i < BLOCK; ++i) {
      const Index index = i < inside ? position + i : (Index)border->after + border->slope * (position + i);
      const Real sample = to_real(line[index * stride]);
      samples[i] = i >= inside && border->is_constant ? outside : sample;
    }
  }
}

FUNCTION void store_results(GLOBAL Target* next, Index stride, i32 count, const Real* results) {
  if (count == BLOCK) {
    UNROLL for (i32 i = 0; i < BLOCK; ++i, STEP(Target, next, stride))* next = to_target(results[i]);
  } else {
    UNROLL for (i32 i = 0; i < BLOCK; ++i, STEP(Target, next, stride)) {
      if (i < count) *next = to_target(results[i]);
    }
  }
}

#if ALONG_ROWS

#define NO_BLOCK ((i64)1 << 62)

// A warp moves 32 blocks in MOVES turns, and in each a work-item moves a pack or a sample.
#define MOVE_REALS (PACKED ? REALS_PER_PACK : 1)
#define MOVES (BLOCK / MOVE_REALS)
#define moved_slot(move) (warp_id() * WARP_SIZE + (move) * (WARP_SIZE / MOVES) + lane_id() / MOVES)
#define moved_item() (lane_id() % MOVES * MOVE_REALS)

// Reads the blocks whose offsets are in `starts`, for each work-item of the warp.
FUNCTION void load_rows(const GLOBAL Source* source, Index stride, const LOCAL i64* starts, LOCAL Pack* slots,
                        Real* samples) {
#if PACKED
  Pack moved[BLOCKS][MOVES];
#else
  Source moved[BLOCKS][MOVES];
#endif
  source += moved_item() * stride;
  UNROLL for (i32 move = 0; move < MOVES; ++move) {
    UNROLL for (i32 block = 0; block < BLOCKS; ++block) {
      const i64 start = starts[moved_slot(move) * BLOCKS + block];
#if PACKED
      moved[block][move] = load_pack(source + start);
#else
      moved[block][move] = source[start];
#endif
    }
  }
  UNROLL for (i32 block = 0; block < BLOCKS; ++block) {
    UNROLL for (i32 move = 0; move < MOVES; ++move) {
#if PACKED
      slots[moved_slot(move) * SLOT_PACKS + lane_id() % MOVES] = moved[block][move];
#else
      ((LOCAL Real*)slots)[moved_slot(move) * SLOT_REALS + moved_item()] = to_real(moved[block][move]);
#endif
    }
    sync_warp();
    UNROLL for (i32 i = 0; i < BLOCK; i += REALS_PER_PACK) {
      RealPack mine;
      mine.pack = slots[local_id() * SLOT_PACKS + i / REALS_PER_PACK];
      UNROLL for (i32 j = 0; j < REALS_PER_PACK; ++j) samples[block * BLOCK + i + j] = mine.item[j];
    }
    sync_warp();
  }
}

// Writes one block for each work-item of the warp, at the offset `start`.
FUNCTION void store_rows(GLOBAL Target* target, Index stride, i64 start, LOCAL i64* starts, LOCAL Pack* slots,
                         const Real* results) {
  starts[local_id() * BLOCKS] = start;
  UNROLL for (i32 i = 0; i < BLOCK; i += REALS_PER_PACK) {
    RealPack mine;
    UNROLL for (i32 j = 0; j < REALS_PER_PACK; ++j) mine.item[j] = results[i + j];
    slots[local_id() * SLOT_PACKS + i / REALS_PER_PACK] = mine.pack;
  }
  sync_warp();
  target += moved_item() * stride;
  UNROLL for (i32 move = 0; move < MOVES; ++move) {
    const i64 at = starts[moved_slot(move) * BLOCKS];
#if PACKED
    const Pack moved = slots[moved_slot(move) * SLOT_PACKS + lane_id() % MOVES];
    if (at != NO_BLOCK) store_pack(target + at, moved);
#else
    const Target moved = to_target(((LOCAL Real*)slots)[moved_slot(move) * SLOT_REALS + moved_item()]);
    if (at != NO_BLOCK) target[at] = moved;
#endif
  }
  sync_warp();
}

#endif
