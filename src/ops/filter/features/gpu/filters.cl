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

// Adds the term of the two samples `k` places from a window's middle. Callers go from the radius down to 0,
// for all their results at once, so that few differences are held at a time.
//
// Samples may stand on a high ground, which must come through exactly, so only their differences are weighed.
// A derivative has no such ground, and is smoothed in fewer operations.
FUNCTION void add_term(const WEIGHTS Weights* weights, i32 order, bool is_derivative, const Real* window,
                       i32 k, Real* sum) {
  const Real* at = window + RADIUS;
  if (k > (order == 0 ? SMOOTHING_RADIUS : RADIUS)) return;
  if (k == 0) {
    if (order == 0) *sum += is_derivative ? weights->smooth[0] * at[0] : at[0];
  } else if (order == 1) {
    *sum += weights->slope[k] * (at[k] - at[-k]);
  } else if (is_derivative) {
    *sum += weights->smooth[k] * (at[k] + at[-k]);
  } else {
    const Real bend = (at[k] - at[k - 1]) - (at[1 - k] - at[-k]);
    *sum += (order == 0 ? weights->smooth_steps[k] : weights->curvature_steps[k]) * bend;
  }
}

// Stands for the sample at a position beyond a constant border.
#define OUTSIDE (-1)

FUNCTION Index sample_for(const Border* line, Index position) {
  return is_constant_at(line, position) ? OUTSIDE : repeated_anywhere(line, position);
}

// The samples for `count` positions from `first` on, which a whole group shares.
FUNCTION void find_samples(const Border* line, Index first, i32 count, LOCAL Index* indices) {
  NO_UNROLL for (i32 i = local_id(); i < count; i += GROUP_SIZE) indices[i] = sample_for(line, first + i);
  sync_group();
}

// With a stride in bytes, the address takes one instruction.
FUNCTION Real read_sample(const GLOBAL Source* line, Index index, i64 stride, Real outside) {
  if (HAS_CONSTANT_BORDER && index == OUTSIDE) return outside;
  const Index stride_bytes = (Index)stride * (Index)sizeof(Source);
  const Source sample = *(const GLOBAL Source*)((const GLOBAL u8*)line + (i64)index * stride_bytes);
  return SOURCE_IS_BOOL ? (Real)(sample != 0) : (Real)sample;
}

// Of numbers that are not negative.
FUNCTION Index quotient(Index dividend, i64 divisor) {
  return sizeof(Index) == 4 ? (Index)((u32)dividend / (u32)divisor) : (Index)((u64)dividend / (u64)divisor);
}
