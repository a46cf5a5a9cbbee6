// The local memory of a tile. Each chunk has a slot, through which its states go to the scan and come back.

// The ends of the range, as running maxima.
enum { HIGH, MINUS_LOW, BOUNDS };

typedef struct {
  /// A slot holds the poles of both directions, and then their bounds.
  Pack slots[GROUP_SIZE * SLOT_PACKS];
  union {
    /// A slot for each run, during the scan.
    Pack totals[MOST_RUNS * SLOT_PACKS];
    /// For iir_load_store.cl, before and after it.
    i64 starts[GROUP_SIZE * BLOCKS];
  } spare;
  /// For each chunk: its level, and the chunks in its piece.
  Real levels[GROUP_SIZE];
  i16 chunk_counts[GROUP_SIZE];
  /// Where each chunk's results go, and how many each of its blocks has.
  i64 target_starts[GROUP_SIZE];
  i8 result_counts[GROUP_SIZE][BLOCKS];
  /// For each piece that is a whole line, the sample at which each direction enters it.
  Real end_samples[MOST_RUNS][2];
} TileMemory;

#define STATE_PACKS ((4 * POLES + 2 * BOUNDS) * REAL_BYTES / PACK_BYTES)

typedef union {
  Pack pack[STATE_PACKS];
  struct {
    Real poles[2][POLES][2];
    Real bounds[2][BOUNDS];
  } of;
} Slot;

FUNCTION void put_states(LOCAL Pack* where, States states, SampleRange range) {
  Slot slot;
  UNROLL for (i32 direction = FORWARD; direction <= BACKWARD; ++direction) {
    const State state = direction == FORWARD ? states.forward : states.backward;
    UNROLL for (i32 k = 0; k < POLES; ++k) {
      slot.of.poles[direction][k][0] = state.re[k];
      slot.of.poles[direction][k][1] = state.im[k];
    }
    slot.of.bounds[direction][HIGH] = range.high;
    slot.of.bounds[direction][MINUS_LOW] = -range.low;
  }
  UNROLL for (i32 i = 0; i < STATE_PACKS; ++i) where[i] = slot.pack[i];
}

// The states that enter a chunk. `range` receives that of all the samples that count for it.
FUNCTION States get_states(const LOCAL Pack* where, Real level, SampleRange* range) {
  Slot slot;
  UNROLL for (i32 i = 0; i < STATE_PACKS; ++i) slot.pack[i] = where[i];
  State both[2];
  UNROLL for (i32 direction = FORWARD; direction <= BACKWARD; ++direction) {
    UNROLL for (i32 k = 0; k < POLES; ++k) {
      both[direction].re[k] = slot.of.poles[direction][k][0];
      both[direction].im[k] = slot.of.poles[direction][k][1];
    }
    both[direction].level = level;
    const SampleRange beyond = {-slot.of.bounds[direction][MINUS_LOW], slot.of.bounds[direction][HIGH]};
    *range = direction == FORWARD ? beyond : merge_ranges(*range, beyond);
  }
  const States states = {both[FORWARD], both[BACKWARD]};
  return states;
}
