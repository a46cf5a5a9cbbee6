// Shared by host code and kernels: the steps of the path for gaps, on elements of type Real.
//
// Sets of samples are bits, in the flat order of their dense array: 64 to a word, the lowest first.

enum { HAS_NAN = 1, HAS_INFINITY = 2, HAS_MASKED = 4 };

/// What some samples hold.
typedef struct {
  /// The flat indices of the first and the last that are not finite, inside the mask.
  i64 first, last;
  /// The range of the valid ones, which are finite and inside the mask.
  Real low, high;
  i64 kinds;
} Summary;

FUNCTION Summary empty_summary() {
  const Summary summary = {(i64)1 << 62, -1, REAL_MAX, -REAL_MAX, 0};
  return summary;
}

FUNCTION Summary merge_summaries(Summary a, Summary b) {
  const Summary both = {min(a.first, b.first), max(a.last, b.last), a.low < b.low ? a.low : b.low,
                        a.high > b.high ? a.high : b.high, a.kinds | b.kinds};
  return both;
}

/// How samples are split into the layers that are filtered, and into seeds. To omit, the seeds are the valid
/// samples. To propagate, they are those that are NaN or +infinity, and then those that are NaN or -infinity.
typedef struct {
  i64 count;
  /// A power of two, by which the sums' layer is scaled.
  Real scale;
  i32 has_mask, omits;
  /// If not, it only makes the summary.
  i32 writes;
} SplitOptions;

// Dilation

enum { DILATION_STEPS = 3 };

/// Adds to each bit those a few multiples of `distance` away along an axis, each way. All are in flat
/// indices.
typedef struct {
  /// The axis's length times its stride.
  i64 period;
  i64 distance, farthest;
  i32 wraps;
  /// The bit beyond the ends.
  i32 outside;
} Dilation;

FUNCTION bool bit_at(const GLOBAL u64* bits, i64 index) {
  return (bits[index >> 6] >> (index & 63) & 1) != 0;
}

/// The 64 bits from any index on, with 0 outside the array.
FUNCTION u64 bits_from(const GLOBAL u64* bits, i64 words, i64 index) {
  const i64 word = index >> 6;
  const u64 low = (u64)word < (u64)words ? bits[word] : 0;
  const u64 high = (u64)(word + 1) < (u64)words ? bits[word + 1] : 0;
  return low >> (index & 63) | high << 1 << (63 - (index & 63));
}

FUNCTION u64 lowest_bits(i64 count) { return count >= 64 ? ~(u64)0 : ((u64)1 << max(count, (i64)0)) - 1; }

/// The bits that lie less than `end` into their period, of a word that starts `phase` into one.
FUNCTION u64 bits_before(i64 end, i64 phase, i64 period) {
  u64 bits = lowest_bits(end - phase);
  for (i64 start = period - phase; start < 64; start += period)
    bits |= lowest_bits(start + end) & ~lowest_bits(start);
  return bits;
}

/// `phase` is how far into its period the word starts.
FUNCTION u64 dilated(const GLOBAL u64* bits, i64 words, i64 word, i64 phase, const Dilation* step) {
  u64 result = bits[word];
  for (i64 offset = 0; offset < step->farthest && ~result != 0;) {
    offset = min(offset + step->distance, step->farthest);
    const u64 ahead = bits_from(bits, words, word * 64 + offset);
    const u64 behind = bits_from(bits, words, word * 64 - offset);
    const bool meets_no_end = phase >= offset && phase + 64 + offset <= step->period;
    if (meets_no_end) result |= ahead | behind;
    if (meets_no_end || (((ahead | behind) & ~result) == 0 && step->wraps == 0 && step->outside == 0))
      continue;
    const u64 past_end = ~bits_before(step->period - offset, phase, step->period);
    const u64 past_start = bits_before(offset, phase, step->period);
    result |= (ahead & ~past_end) | (behind & ~past_start);
    if (step->outside != 0) result |= past_end | past_start;
    if (step->wraps == 0) continue;
    result |= past_end & bits_from(bits, words, word * 64 + offset - step->period);
    result |= past_start & bits_from(bits, words, word * 64 - offset + step->period);
  }
  return result;
}

/// The seed from which a bit was set, or -1 if that lies outside. `levels` holds the bits before each step.
FUNCTION i64 seed_of(i64 index, const GLOBAL u64* levels, i64 words, const GLOBAL Dilation* steps,
                     i32 count) {
  for (i32 level = count - 1; level >= 0; --level) {
    const GLOBAL u64* bits = levels + level * words;
    if (bit_at(bits, index)) continue;
    const Dilation step = steps[level];
    const i64 phase = (i64)((u64)index % (u64)step.period);
    for (i32 turn = 0; turn < 2 * DILATION_STEPS; ++turn) {
      const i64 side = turn % 2 == 0 ? -1 : 1;
      i64 offset = side * min((turn / 2 + 1) * step.distance, step.farthest);
      if ((u64)(phase + offset) >= (u64)step.period) {
        if (step.outside != 0) return -1;
        if (step.wraps == 0) continue;
        offset -= side * step.period;
      }
      if (!bit_at(bits, index + offset)) continue;
      index += offset;
      break;
    }
  }
  return index;
}

// Joining the filtered layers

typedef struct {
  i64 count;
  /// The words in a set of bits, and where the dilated sets start. There is one for omitting, and one for
  /// either sign for propagating.
  i64 words, dilated[2];
  /// The inverse of SplitOptions::scale.
  Real scale;
  /// The range that finite results are held to.
  Real low, high;
  /// A weighted mean is off by up to this share of itself, and by `gap_rounding` times the missing weight.
  Real rounding, gap_rounding;
  /// The same where the weight has rounded to 1. The halves in a spline's weights make ties, which the sum
  /// and the weight may break differently.
  Real tie_rounding;
  /// The value beyond constant borders.
  Real outside;
  i32 has_mask, has_weights, has_seeds;
  i32 omits, only_smooths;
  i32 dilations;
} JoinOptions;

/// The mean of a flat ground is that ground only to rounding, which would cover it with peaks. So a mean that
/// cannot be told from a valid `sample` of its window becomes that.
FUNCTION Real settled(Real mean, Real weight, Real sample, const JoinOptions* how) {
  const Real error =
      (weight == 1 ? how->tie_rounding : how->rounding + how->gap_rounding * (1 - weight)) * fabs(sample);
  // A window's weight can be too small for the filter to tell.
  if (!(weight > 0 && fabs(mean - sample) > error)) return sample;
  return mean < how->low ? how->low : mean > how->high ? how->high : mean;
}

FUNCTION Real weighted_mean(Real sum, Real weight, Real sample, const JoinOptions* how) {
  if (weight == 1 && how->tie_rounding == 0) return sum * how->scale;
  return settled(sum / weight * how->scale, weight, sample, how);
}

/// The result that has seeds of these signs in its window.
FUNCTION Real spoiled(bool has_plus, bool has_minus, const JoinOptions* how) {
  if (how->only_smooths == 0 || has_plus == has_minus) return NAN;
  return has_plus ? INFINITY : -INFINITY;
}
