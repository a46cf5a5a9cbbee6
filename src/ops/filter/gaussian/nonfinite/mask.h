// Shared by host code and kernels: what the path for non-finite samples does to one element of type Real.
// REAL_MAX is its largest finite value, and NO_DATA_SCALE a power of two near the root of that.

/// The bits of a sample's mask say what it is. Once dilated, they say what lies in a result's window.
enum {
  MASK_PLUS_INFINITY = 1,
  MASK_MINUS_INFINITY = 2,
  MASK_NAN = MASK_PLUS_INFINITY | MASK_MINUS_INFINITY,
  MASK_FINITE = 4,
  MASK_NO_DATA = 8
};

/// The arrays that are filtered apart.
enum { LAYER_ORDINARY, LAYER_NO_DATA, LAYER_WEIGHT };

/// What some samples hold: the bits of all their masks, and the range of the finite ones.
typedef struct {
  Real low, high;
  Real mask;
} Summary;

/// One step of dilating the mask along an axis, by `distance` each way.
typedef struct {
  i64 length, stride, distance;
  i32 wraps;
  /// The bits that spread, and those beyond the ends.
  u16 spreading, outside;
} Dilation;

typedef struct {
  /// The range that finite results are held to.
  Real low, high;
  /// A weighted mean is off by up to `error + rounding / weight` of itself. Both are 0 without weights.
  Real error, rounding;
  i32 omits;
  i32 only_smooths;
} JoinOptions;

FUNCTION u32 mask_of(Real x) {
  if (x != x) return MASK_NAN;
  if (x > REAL_MAX) return MASK_PLUS_INFINITY;
  if (x < -REAL_MAX) return MASK_MINUS_INFINITY;
  const Real no_data = (Real)1e10f * (Real)1e10f;  // 1e20f is more than float64's 1e20
  return x >= no_data || x <= -no_data ? MASK_FINITE | MASK_NO_DATA : MASK_FINITE;
}

FUNCTION Summary summary_of(Real x) {
  const u32 mask = mask_of(x);
  const bool is_finite = (mask & MASK_FINITE) != 0;
  const Summary summary = {is_finite ? x : REAL_MAX, is_finite ? x : -REAL_MAX, (Real)mask};
  return summary;
}

FUNCTION Summary merge_summaries(Summary a, Summary b) {
  const Summary both = {a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high,
                        (Real)((u32)a.mask | (u32)b.mask)};
  return both;
}

FUNCTION Real layer_value(Real x, i32 layer) {
  const u32 mask = mask_of(x);
  if (layer == LAYER_ORDINARY) return mask == MASK_FINITE ? x : 0;
  if (layer == LAYER_NO_DATA) return (mask & MASK_NO_DATA) != 0 ? x / NO_DATA_SCALE : 0;
  return (mask & MASK_FINITE) != 0 ? 1 : 0;
}

/// The mask of a dense array's element, with those of its two neighbours at the step's distance.
FUNCTION u8 dilated(const GLOBAL u8* mask, i64 index, const Dilation* step) {
  const i64 position = (i64)((u64)index / (u64)step->stride % (u64)step->length);
  u32 nearby = 0;
  for (i32 side = -1; side <= 1; side += 2) {
    i64 other = position + side * step->distance;
    if (other < 0 || other >= step->length) {
      nearby |= step->outside;
      const i64 end = side < 0 ? 0 : step->length - 1;
      other = step->wraps != 0 ? other - side * step->length : end;
    }
    nearby |= mask[index + (other - position) * step->stride];
  }
  return (u8)(mask[index] | (nearby & step->spreading));
}

FUNCTION Real distance_between(Real a, Real b) { return a < b ? b - a : a - b; }

/// The mean of a flat ground is that ground only to rounding, which would cover it with peaks. So a mean that
/// cannot be told from the sample at its place, or from an end of the range, becomes that.
FUNCTION Real weighted_mean(Real sum, Real weight, Real sample, const JoinOptions* how) {
  const Real edge_weight = 3e-5f;  // of all that lies beyond 4σ on one side
  const Real mean = sum / weight;
  const Real error = how->error + how->rounding / (weight > edge_weight ? weight : edge_weight);
  Real nearest = distance_between(mean, how->low) < distance_between(mean, how->high) ? how->low : how->high;
  if (distance_between(mean, sample) < distance_between(mean, nearest)) nearest = sample;
  return distance_between(mean, nearest) <= error * distance_between(nearest, 0) ? nearest : mean;
}

/// The result, from the filtered layers, the dilated mask, and the sample at its place or else NaN.
FUNCTION Real joined(Real ordinary, Real no_data, Real weight, u32 mask, Real sample,
                     const JoinOptions* how) {
  const u32 infinities = mask & MASK_NAN;
  if (how->omits != 0 ? (mask & MASK_FINITE) == 0 : infinities == MASK_NAN) return NAN;
  if (how->omits == 0 && infinities != 0) {
    if (how->only_smooths == 0) return NAN;
    return infinities == MASK_PLUS_INFINITY ? INFINITY : -INFINITY;
  }
  Real value = (mask & MASK_NO_DATA) != 0 ? ordinary + no_data * NO_DATA_SCALE : ordinary;
  // The filter's ripple can outweigh a few samples in the corners of the window.
  if (how->error > 0 && weight > 0 && weight != 1) value = weighted_mean(value, weight, sample, how);
  if (value < how->low) return how->low;
  return value > how->high ? how->high : value;
}
