// Direct filters of a window of samples in registers. Once unrolled, the orders at one place share their
// subtractions, and so do neighbouring places.

#define WINDOW (2 * RADIUS)

// The weights come as a parameter where they fit, because arithmetic can read those directly.
#if WEIGHTS_FIT
#define WEIGHTS
#define TABLES(type) type tables_value
#define OPEN_TABLES(type) const type* const tables = &tables_value
#else
#define WEIGHTS GLOBAL
#define TABLES(type) IN(tables)
#define OPEN_TABLES(type) OPEN(const type, tables)
#endif

// Samples may stand on a high ground, which must come through exactly, so only their differences are weighed.
// A derivative has no such ground, and is smoothed in fewer operations.
FUNCTION Real filtered(const WEIGHTS Weights* weights, i32 order, bool is_derivative, const Real* window) {
  const Real* at = window + RADIUS;
  Real sum = 0;
  UNROLL for (i32 k = RADIUS; k > 0; --k) {
    if (order == 1) {
      sum += weights->slope[k] * (at[k] - at[-k]);
    } else if (is_derivative) {
      sum += weights->smooth[k] * (at[k] + at[-k]);
    } else {
      const Real bend = (at[k] - at[k - 1]) - (at[1 - k] - at[-k]);
      sum += (order == 0 ? weights->smooth_steps[k] : weights->curvature_steps[k]) * bend;
    }
  }
  if (order > 0) return sum;
  return is_derivative ? sum + weights->smooth[0] * at[0] : sum + at[0];
}

// Marks a position beyond a constant border.
#define OUTSIDE (-1)

// Bytes from the start of a line to the sample for a position.
FUNCTION i64 offset_of(const Border* line, i64 position, i64 stride) {
  if (is_constant_at(line, position)) return OUTSIDE;
  return repeated_anywhere(line, position) * stride * (i64)sizeof(Source);
}

// The offsets of `count` positions from `first` on, which a whole group shares.
FUNCTION void find_offsets(const Border* line, i64 first, i32 count, i64 stride, LOCAL i64* offsets) {
  for (i32 i = local_id(); i < count; i += GROUP_SIZE) offsets[i] = offset_of(line, first + i, stride);
  sync_group();
}

FUNCTION Real sample_at(const GLOBAL u8* line, i64 offset, Real outside) {
  if (HAS_CONSTANT_BORDER && offset == OUTSIDE) return outside;
  const Source sample = *(const GLOBAL Source*)(line + offset);
  return SOURCE_IS_BOOL ? (Real)(sample != 0) : (Real)sample;
}
