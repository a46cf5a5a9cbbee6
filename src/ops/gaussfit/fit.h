// Shared by host code and kernels: how a fit is graded, scored and ranked.

/// The chi-square distribution of one statistic, as a gamma distribution.
typedef struct {
  f32 shape;
  /// ln(a^(a-1) e^-a / Gamma(a)) for the shape a.
  f32 log_density_at_shape;
  /// Terms of the series for its tail that matter in float32.
  i32 terms;
} Distribution;

typedef struct {
  /// Points in a line.
  i32 length;
  /// Sigma, rounded. The peak comes from points this close to the offset, and the mean from those more than
  /// twice as far.
  i32 half_width;
  /// The points around an offset outside which the curve is too low to matter.
  i32 near_points;
  i32 lists_hits_only;
  /// Least ratios of peak to mean: for a line under the prefilter, to be evaluated, and for a hit.
  f32 group_gate, peak_gate, peak_thresh;
  f32 power_thresh, chisq_thresh, null_thresh;
  /// Turns a sum of squares into a reduced chi-square.
  f32 statistic_scale;
  Distribution curve, flat;
} Model;

/// A contender was evaluated and meets the chi-square threshold. It can be best only if there are no hits.
enum { GRADE_NONE, GRADE_CONTENDER, GRADE_HIT };

/// Lines are searched in pieces small enough for an index, `line * length + offset`, of this many bits.
enum { FIT_INDEX_BITS = 30 };

typedef struct {
  u32 index;
  u32 grade;
  f32 peak, mean, chisq, null_chisq;
  /// Without the constant that makes it 0 at the thresholds, which could swamp it.
  f32 score;
} Fit;

/// The power of two that brings a line's greatest power, given as bits, near 1, so that no sum or quotient
/// leaves float32's range. It is 0 for a line that cannot be searched: the bits of a negative, infinite or
/// NaN power are above those of every proper one.
FUNCTION f32 scale_for(u32 greatest_bits) {
  const i32 exponent = (i32)(greatest_bits >> 23);
  if (greatest_bits == 0 || exponent > 254) return 0;
  return f32_from_bits((u32)(exponent == 254 ? 1 : 254 - exponent) << 23);
}

/// The points that count towards the mean at an offset.
FUNCTION i32 wing_points(const Model* model, i32 offset) {
  return max(offset - 2 * model->half_width, 0) + max(model->length - 1 - offset - 2 * model->half_width, 0);
}

/// The first of the near_points around an offset.
FUNCTION i32 first_near_point(const Model* model, i32 offset) {
  return clamp(offset - model->near_points / 2, 0, model->length - model->near_points);
}

/// Where the prefilter looks, given the last point of a line's strongest group.
FUNCTION i32 group_offset(const Model* model, i32 group_end) {
  return clamp(group_end - model->half_width / 2, model->half_width, model->length - model->half_width - 1);
}

/// A reduced chi-square as a gamma variate. All fits that are better than chance score alike.
FUNCTION f32 variate_of(const Model* model, const Distribution* of, f32 statistic) {
  const f32 x = 0.5f * (f32)model->length * statistic;
  return x < of->shape + 1 ? of->shape + 1 : x;
}

/// Taken relative to the shape, as the plain formula's terms are thousands of times its value.
FUNCTION f32 log_density(const Distribution* of, f32 x) {
  return of->log_density_at_shape + (of->shape - 1) * log(x / of->shape) - (x - of->shape);
}

/// ln(tail / density), which is positive. The ratio for shape k + 1 is 1 + k / x times that for k. It starts
/// from the continued fraction's first convergent, which is exact for shape 1.
FUNCTION f32 log_tail_ratio(const Distribution* of, f32 x) {
  const f32 inverse = 1 / x;
  f32 shape = of->shape - (f32)of->terms;
  f32 ratio = x / (x + 1 - shape);
  for (i32 term = 0; term < of->terms; ++term) {
    ratio = 1 + shape * inverse * ratio;
    shape += 1;
  }
  return log(ratio);
}

/// Orders fits by grade, then score, then earliness. No two have the same rank, apart from 0 for no grade.
FUNCTION u64 rank_of(const Fit* fit) {
  if (fit->grade == GRADE_NONE) return 0;
  const u32 bits = f32_bits(fit->score);
  const u32 ordered_score = bits >> 31 != 0 ? ~bits : bits | 0x80000000u;
  return (((u64)fit->grade << 32 | ordered_score) << FIT_INDEX_BITS) +
         ((1u << FIT_INDEX_BITS) - 1 - fit->index);
}

FUNCTION u32 grade_of(const Model* model, const Fit* fit, bool passed_prefilter) {
  // Statistics that are NaN, or so large that the score would be, never count.
  const bool contends = passed_prefilter && fit->peak >= fit->mean * model->peak_gate &&
                        fit->chisq <= model->chisq_thresh && fit->chisq + fit->null_chisq < 1e35f;
  if (!contends) return GRADE_NONE;
  const bool is_hit = fit->peak >= fit->mean * model->peak_thresh && fit->null_chisq >= model->null_thresh;
  return is_hit ? GRADE_HIT : GRADE_CONTENDER;
}

FUNCTION bool is_listed(const Model* model, const Fit* fit) {
  return model->lists_hits_only == 0 || fit->grade == GRADE_HIT;
}

/// Scores a graded fit, and returns whether it is wanted: it is listed, or ranks as high as `leader`.
/// A bound on the score spares most others the series.
FUNCTION bool score_if_wanted(const Model* model, Fit* fit, u64 leader) {
  const bool listed = is_listed(model, fit);
  if (!listed && fit->grade == GRADE_NONE) return false;
  const f32 flat_x = variate_of(model, &model->flat, fit->null_chisq);
  fit->score = -log_density(&model->flat, flat_x);
  if (!listed && rank_of(fit) < leader) return false;
  const f32 curve_x = variate_of(model, &model->curve, fit->chisq);
  fit->score += log_density(&model->curve, curve_x) + log_tail_ratio(&model->curve, curve_x) -
                log_tail_ratio(&model->flat, flat_x);
  return listed || rank_of(fit) >= leader;
}
