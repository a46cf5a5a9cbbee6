// Carries: the States and the Range of each piece, stored a field at a time so that neighbouring work-items
// coalesce.

enum { FORWARD, BACKWARD };
enum { LEVEL_FIELD = 2 * POLES, STATE_FIELDS };
enum { MINUS_LOW_FIELD = 2 * STATE_FIELDS, HIGH_FIELD, CARRY_FIELDS };

FUNCTION State load_carry(const GLOBAL Real* carries, i64 count, i64 index, i32 direction) {
  const GLOBAL Real* field = carries + direction * STATE_FIELDS * count + index;
  State state;
  UNROLL for (i32 k = 0; k < POLES; ++k) {
    state.re[k] = field[2 * k * count];
    state.im[k] = field[(2 * k + 1) * count];
  }
  state.level = field[LEVEL_FIELD * count];
  return state;
}

FUNCTION void store_carry(GLOBAL Real* carries, i64 count, i64 index, i32 direction, State state) {
  GLOBAL Real* field = carries + direction * STATE_FIELDS * count + index;
  UNROLL for (i32 k = 0; k < POLES; ++k) {
    field[2 * k * count] = state.re[k];
    field[(2 * k + 1) * count] = state.im[k];
  }
  field[LEVEL_FIELD * count] = state.level;
}

FUNCTION SampleRange load_range(const GLOBAL Real* carries, i64 count, i64 index) {
  const SampleRange range = {-carries[MINUS_LOW_FIELD * count + index], carries[HIGH_FIELD * count + index]};
  return range;
}

FUNCTION void store_range(GLOBAL Real* carries, i64 count, i64 index, SampleRange range) {
  carries[MINUS_LOW_FIELD * count + index] = -range.low;
  carries[HIGH_FIELD * count + index] = range.high;
}
