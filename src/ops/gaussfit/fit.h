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
  /// Whether the test is the automatic one, and not SETI@home's alone.
  i32 is_automatic;
  /// Least ratios of peak to mean: for a line under the prefilter, to be evaluated, and for a hit.
  f32 boxcar_gate, peak_gate, peak_thresh;
  f32 power_thresh, chisq_thresh, null_thresh;
  /// Turns a sum of squares into a reduced chi-square.
  f32 statistic_scale;
  /// The relative variance of the cube root of one point, and of the weighted core.
  f32 point_variance, core_variance;
  /// 1 / sqrt(core_variance).
  f32 per_core_deviation;
  Distribution curve, flat;
} FitModel;

/// The automatic test's least z for a fit to be evaluated, and to be a hit without meeting the thresholds.
#define GAUSSFIT_GATE_Z 2.0f
#define GAUSSFIT_HIT_Z 6.7f

/// A candidate can be best only if there are no hits.
enum { GRADE_NONE, GRADE_CANDIDATE, GRADE_HIT };

/// Lines are searched in pieces small enough for an index, `line * length + offset`, of this many bits.
enum { FIT_INDEX_BITS = 30 };

typedef struct {
  u32 index;
  u32 grade;
  f32 peak, mean, chisq, null_chisq;
  /// Without the constant that makes it 0 at the thresholds, which could swamp it.
  f32 score;
  f32 z;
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
FUNCTION i32 wing_points(const FitModel* model, i32 offset) {
  return max(offset - 2 * model->half_width, 0) + max(model->length - 1 - offset - 2 * model->half_width, 0);
}

/// The first of the near_points around an offset.
FUNCTION i32 first_near_point(const FitModel* model, i32 offset) {
  return clamp(offset - model->near_points / 2, 0, model->length - model->near_points);
}

/// Where the prefilter looks, given the last point of a line's strongest boxcar of half_width points.
FUNCTION i32 prefilter_offset(const FitModel* model, i32 boxcar_end) {
  return clamp(boxcar_end - model->half_width / 2, model->half_width, model->length - model->half_width - 1);
}

/// A reduced chi-square as a gamma variate. All fits that are better than chance score alike.
FUNCTION f32 variate_of(const FitModel* model, const Distribution* of, f32 statistic) {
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

/// Wilson and Hilferty's normal approximation to the ratio of two gamma variates, the core and the floor.
FUNCTION f32 z_of(const FitModel* model, const Fit* fit, i32 offset) {
  // z has levelled off long before this ratio, which also stands in for a floor of 0.
  const f32 highest_ratio = 1e30f;
  const f32 ratio = 1 + fit->peak / fit->mean;
  const f32 root = cbrt(ratio > highest_ratio ? highest_ratio : ratio);
  const f32 floor_variance = model->point_variance / (f32)wing_points(model, offset);
  return (root - 1 + (model->core_variance - floor_variance * root)) /
         sqrt(floor_variance * root * root + model->core_variance);
}

/// Whether a bell at this offset explains more of a line's variance than any step does, and nearly as much
/// as a spike at its highest point. `root_curve` is centred on distance 0.
FUNCTION bool is_bell_shaped(const FitModel* model, const LOCAL f32* points, f32 average,
                             const GLOBAL f32* root_curve, i32 offset) {
  const f32 length = (f32)model->length;
  const i32 first_near = first_near_point(model, offset);
  f32 weights = 0, squared_weights = 0, overlap = 0;
  for (i32 i = first_near; i < first_near + model->near_points; ++i) {
    const f32 weight = root_curve[i - offset] * root_curve[i - offset];
    weights += weight;
    squared_weights += weight * weight;
    overlap += weight * (points[i] - average);
  }
  const f32 bell = overlap * overlap / (squared_weights - weights * weights / length);

  f32 highest = points[model->length - 1] - average;
  f32 before_step = 0;
  bool beats_steps = true;
  for (i32 count = 1; count < model->length; ++count) {
    const f32 excess = points[count - 1] - average;
    highest = max(highest, excess);
    before_step += excess;
    beats_steps &= bell * (f32)(count * (model->length - count)) >= before_step * before_step * length;
  }
  // Noise lifts the highest point of a faint bell.
  const f32 spike_allowance = 0.9f;
  return beats_steps && bell >= spike_allowance * highest * highest * length / (length - 1);
}

/// Orders fits by grade, then z or score, then earliness. No two have the same rank, apart from 0 for no
/// grade.
FUNCTION u64 rank_of(const FitModel* model, const Fit* fit) {
  if (fit->grade == GRADE_NONE) return 0;
  const u32 bits = f32_bits(model->is_automatic != 0 ? fit->z : fit->score);
  const u32 ordered_bits = bits >> 31 != 0 ? ~bits : bits | 0x80000000u;
  return (((u64)fit->grade << 32 | ordered_bits) << FIT_INDEX_BITS) +
         ((1u << FIT_INDEX_BITS) - 1 - fit->index);
}

/// Gives a fit this z, and returns whether it might then be listed, or rank as high as `best_rank`.
FUNCTION bool may_be_wanted_with(const FitModel* model, Fit* fit, f32 z, u64 best_rank) {
  fit->z = z;
  fit->grade = z >= GAUSSFIT_GATE_Z ? GRADE_CANDIDATE : GRADE_NONE;
  return model->lists_hits_only == 0 || z >= GAUSSFIT_HIT_Z || fit->peak >= fit->mean * model->peak_thresh ||
         rank_of(model, fit) >= best_rank;
}

/// The automatic test's first step, from the peak and mean alone, which spares most fits the chi-squares.
/// A bound on z, from the cube root's tangent at 1, spares most of them the root too.
FUNCTION bool screen_by_z(const FitModel* model, Fit* fit, i32 offset, u64 best_rank) {
  const f32 rounding = 1e-6f;
  const f32 bound =
      (fit->peak / (3 * fit->mean) + model->core_variance + rounding) * model->per_core_deviation;
  return may_be_wanted_with(model, fit, bound, best_rank) &&
         may_be_wanted_with(model, fit, z_of(model, fit, offset), best_rank);
}

/// The grade by SETI@home's thresholds, under which a candidate is evaluated and meets that for chisq.
FUNCTION u32 seti_grade(const FitModel* model, const Fit* fit) {
  // Statistics that are NaN, or so large that the score would be, never count.
  const bool is_candidate = fit->peak >= fit->mean * model->peak_gate && fit->chisq <= model->chisq_thresh &&
                            fit->chisq + fit->null_chisq < 1e35f;
  if (!is_candidate) return GRADE_NONE;
  const bool is_hit = fit->peak >= fit->mean * model->peak_thresh && fit->null_chisq >= model->null_thresh;
  return is_hit ? GRADE_HIT : GRADE_CANDIDATE;
}

/// The grade of a fit that has its chi-squares, in a line that the prefilter, if any, has passed.
FUNCTION u32 grade_of(const FitModel* model, const Fit* fit, const LOCAL f32* points, f32 average,
                      const GLOBAL f32* root_curve, i32 offset) {
  const u32 by_seti = seti_grade(model, fit);
  if (model->is_automatic == 0) return by_seti;
  const bool stands_out = fit->z >= GAUSSFIT_HIT_Z || (fit->z >= GAUSSFIT_GATE_Z && by_seti == GRADE_HIT);
  if (stands_out && is_bell_shaped(model, points, average, root_curve, offset)) return GRADE_HIT;
  return fit->grade;
}

FUNCTION bool is_listed(const FitModel* model, const Fit* fit) {
  return model->lists_hits_only == 0 || fit->grade == GRADE_HIT;
}

/// Returns whether a graded fit is wanted: it is listed, or ranks as high as `best_rank`. If so, it gets its
/// remaining values. A bound on the score spares most others the series.
FUNCTION bool complete_if_wanted(const FitModel* model, Fit* fit, f32 average, i32 offset, u64 best_rank) {
  const bool listed = is_listed(model, fit);
  if (!listed && fit->grade == GRADE_NONE) return false;
  const f32 flat_x = variate_of(model, &model->flat, fit->null_chisq);
  fit->score = -log_density(&model->flat, flat_x);
  if (!listed && rank_of(model, fit) < best_rank) return false;
  const f32 curve_x = variate_of(model, &model->curve, fit->chisq);
  fit->score += log_density(&model->curve, curve_x) + log_tail_ratio(&model->curve, curve_x) -
                log_tail_ratio(&model->flat, flat_x);
  if (!listed && rank_of(model, fit) < best_rank) return false;
  if (model->is_automatic == 0) fit->z = z_of(model, fit, offset);
  fit->peak /= average;
  fit->mean /= average;
  return true;
}
