// Carries: a States for each piece, stored a field at a time so that neighbouring work-items coalesce.

#define STATE_FIELDS (2 * POLES + 1)
enum { FORWARD, BACKWARD };

FUNCTION State load_carry(const GLOBAL Real* carries, i64 count, i64 index, i32 direction) {
  const GLOBAL Real* field = carries + direction * STATE_FIELDS * count + index;
  State state;
  UNROLL for (i32 k = 0; k < POLES; ++k) {
    state.re[k] = field[2 * k * count];
    state.im[k] = field[(2 * k + 1) * count];
  }
  state.lowest = field[2 * POLES * count];
  return state;
}

FUNCTION void store_carry(GLOBAL Real* carries, i64 count, i64 index, i32 direction, State state) {
  GLOBAL Real* field = carries + direction * STATE_FIELDS * count + index;
  UNROLL for (i32 k = 0; k < POLES; ++k) {
    field[2 * k * count] = state.re[k];
    field[(2 * k + 1) * count] = state.im[k];
  }
  field[2 * POLES * count] = state.lowest;
}
