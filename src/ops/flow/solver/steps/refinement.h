// Iteratively reweighted least squares on the field's energy, with vectors now free to take any value.

/// In units of the noise: a residual this large has next to no weight.
CONSTANT f32 outlier_cutoff = 7;
/// As `smoothness` in the choice.
CONSTANT f32 tension = 1.2F;
/// Neighbours' differences count by their square up to this many times the level's bend, so that a field that
/// bends stays smooth and a rigid one stays stiff.
CONSTANT f32 huber_per_bend = 1.5F;
CONSTANT f32 least_huber_threshold = 0.12F;
/// Neighbours that differ by more do not pull at a segment, or at one with a clear match.
CONSTANT f32 discontinuity = 4;
CONSTANT f32 clear_discontinuity = 1.2F;
/// Holds a vector where neither texture nor neighbours do, for each pixel and unit of noise.
CONSTANT f32 damping = 0.01F;
/// Each sweep overshoots by this part of its move since the last but one, and so far fewer are needed.
CONSTANT f32 momentum = 0.6F;
/// Two frames of noise match no better than each does with itself further away. Evidence of motion is to
/// match better by this factor, plus so many standard errors.
CONSTANT f32 least_evidence = 1.1F;
CONSTANT f32 evidence_in_errors = 5;
/// In pixels: the most by which a level may correct the common motion that a smaller one has shown.
CONSTANT f32 most_correction = 2;

enum { MISMATCH_PAIR = 3, BIN_WIDTH = LOG2_UNIT / 4 };

// Whether a segment's rival is still to be refined.
FUNCTION bool pursues_rival(const GLOBAL Segment* segment) {
  return segment->verdict == RIVAL_MAY_MATCH || (segment->verdict == RIVAL_MATCHES && segment->prefers_rival);
}

FUNCTION void linearise_piece(const Level* level, i64 index, i32 unused) {
  const Piece piece = piece_at(level, index);
  if (piece.begin == piece.end || (level->plan.round < 0 && !pursues_rival(level->segments + piece.segment)))
    return;
  const Comparison comparison = comparison_with(level, 1, level->motions[piece.segment]);
  const i32 cutoff = (i32)lesser(outlier_cutoff * level->summary->noise, NO_KNEE);
  const Moments moments = sum_moments(level, piece, &comparison, cutoff);
  UNROLL for (i32 which = 0; which < MOMENTS; ++which) add_to_total(level, piece, which, moments.of[which]);
  add_mismatch(level, piece, MISMATCH_PAIR, moments.mismatch);
}

// Counts a segment's residual towards the level's summary, if it is among the sample.
FUNCTION void report_residual(const Level* level, i64 index, Match match) {
  if (match.pixels == 0 || !is_sampled(level, index)) return;
  GLOBAL Summary* const summary = level->summary;
  const i32 bin = fixed_log2(greater(match.residual, 1.0F)) / BIN_WIDTH;
  atomic_add32(summary->residual_counts + bin, 1U);
  add_to_u64((GLOBAL u64*)&summary->residual_sum,
             (u64)(unblurred(match, level->segments + index, level->motions[index]).residual * match.pixels));
  add_to_u64((GLOBAL u64*)&summary->structure_sum,
             (u64)(level->segments[index].mean_structure * match.pixels));
  if (!level->segments[index].is_clear) return;
  const Motion motion = minus(level->motions[index], drift_from_middle(level, level->segments + index));
  atomic_add32(&summary->clear_segments, 1U);
  if (summary->has_pan && chessboard_distance(level->motions[index], summary->pan) < PIXEL)
    atomic_add32(&summary->panning_segments, 1U);
  add_to_u64((GLOBAL u64*)&summary->u_sum, (u64)(i64)motion.u);
  add_to_u64((GLOBAL u64*)&summary->v_sum, (u64)(i64)motion.v);
}

// From a segment's totals. `pull` is the stiffness of all its links.
FUNCTION Newton take_newton(const Level* level, i64 index, f32 pull) {
  const f32 noise = level->summary->noise;
  const f32 stiffness = fma(damping * noise, level->segments[index].pixels + 1, pull);
  // A central difference spans two pixels, and is in whole grey levels.
  const f32 gradient = (f32)RESIDUAL_UNITS / 2;
  const f32 scale = gradient / (noise * (f32)(FULL_WEIGHT * level->plan.channels));
  const f32 curvature = scale * gradient;
  const f32 xx = take_total(level, index, SUM_XX);
  const f32 xy = take_total(level, index, SUM_XY);
  const f32 yy = take_total(level, index, SUM_YY);
  const f32 hold = stiffness / curvature;
  // Rounding can leave the determinant of a straight edge below 0.
  const f32 divisor = curvature * fma(hold, xx + yy + hold, greater(fma(xx, yy, -(xy * xy)), 0.0F));
  const Newton newton = {level->motions[index],
                         (yy + hold) / divisor,
                         -xy / divisor,
                         (xx + hold) / divisor,
                         -scale * (f32)PIXEL * take_total(level, index, SUM_XR),
                         -scale * (f32)PIXEL * take_total(level, index, SUM_YR)};
  return newton;
}

FUNCTION void prepare_newton(const Level* level, i64 index, i32 unused) {
  const GLOBAL Segment* const segment = level->segments + index;
  const Motion start = level->motions[index];
  const f32 noise = level->summary->noise;
  report_residual(level, index, take_match(level, index, MISMATCH_PAIR));

  const f32 huber_threshold = greater(huber_per_bend * level->summary->bend, least_huber_threshold);
  f32 stiffness = 0;
  for (i32 i = 0; i < segment->links; ++i) {
    GLOBAL Link* const link = links_of(level, index) + i;
    const f32 gap = in_pixels(city_block_distance(implied_over(*link, level->motions[link->to]), start));
    const bool pulls = gap < (segment->is_clear ? clear_discontinuity : discontinuity);
    const f32 per_weight = pulls ? tension * noise / greater(gap, huber_threshold) : 0;
    link->stiffness = per_weight * link->weight;
    stiffness = fma(per_weight, link->weight, stiffness);
  }
  level->newton[index] = take_newton(level, index, stiffness);
}

// The linearisation holds for about a pixel.
FUNCTION Motion moved(const Level* level, const Newton* newton, f32 x, f32 y) {
  const Motion move = motion_of((i32)bounded(fma(newton->xx, x, newton->xy * y), PIXEL),
                                (i32)bounded(fma(newton->yy, y, newton->xy * x), PIXEL));
  return within(plus(newton->start, move), level->plan.limit);
}

// One Jacobi sweep.
FUNCTION void relax_motion(const Level* level, i64 index, i32 unused) {
  const Plan* plan = &level->plan;
  const GLOBAL Motion* const before = level->motions + (i64)(plan->turn % 2) * plan->segments;
  const Newton newton = level->newton[index];
  f32 x = newton.x;
  f32 y = newton.y;
  for (i32 i = 0; i < level->segments[index].links; ++i) {
    const Link link = links_of(level, index)[i];
    const Motion gap = minus(implied_over(link, before[link.to]), newton.start);
    x = fma(link.stiffness, (f32)gap.u, x);
    y = fma(link.stiffness, (f32)gap.v, y);
  }
  GLOBAL Motion* const after = level->motions + (i64)(1 - plan->turn % 2) * plan->segments + index;
  const Motion next = moved(level, &newton, x, y);
  const Motion earlier = plan->turn == 0 ? next : *after;
  *after = within(motion_of(next.u + (i32)(momentum * (f32)(next.u - earlier.u)),
                            next.v + (i32)(momentum * (f32)(next.v - earlier.v))),
                  plan->limit);
}

// Small frames show objects of one kind as like dots, which match one another anywhere. The mean of such
// matches is far from what the level before has found, and is no motion of the camera.
FUNCTION void propose_common_motion(const Level* level, Motion mean) {
  const bool is_known = !level->plan.is_coarsest && level->coarser_summary->has_evidence;
  if (!is_known || in_pixels(city_block_distance(mean, level->summary->common_motion)) < most_correction)
    level->summary->common_motion = mean;
}

// The noise is the median of the residuals that were reported.
FUNCTION void summarise_level(const Level* level, i64 only, i32 unused) {
  GLOBAL Summary* const summary = level->summary;
  u32 all = 0;
  for (i32 bin = 0; bin < NOISE_BINS; ++bin) all += summary->residual_counts[bin];
  u32 median_bin = 0;
  u32 so_far = 0;
  for (i32 bin = 0; bin < NOISE_BINS; ++bin) {
    so_far += summary->residual_counts[bin];
    median_bin += (u32)(2 * so_far < all);
    summary->residual_counts[bin] = 0;
  }
  const f32 median = f32_from_bits(f32_bits(1.0F) + (2 * median_bin + 1) * (BIN_WIDTH / 2));
  summary->noise = greater(median, summary->least_noise);
  const f32 evidence =
      least_evidence + evidence_in_errors / sqrt((f32)level->plan.height * (f32)level->plan.width);
  summary->has_evidence = evidence * (f32)summary->residual_sum < (f32)summary->structure_sum;
  const i64 clear = summary->clear_segments;
  // The frame can match a lookalike too, so a pan needs most of the clear segments to have chosen it.
  if (2 * (i64)summary->panning_segments > clear)
    summary->common_motion = summary->pan;
  else if (summary->has_evidence && clear > 0)
    propose_common_motion(level, motion_of((i32)(summary->u_sum / clear), (i32)(summary->v_sum / clear)));
  summary->residual_sum = summary->structure_sum = summary->u_sum = summary->v_sum = 0;
  summary->clear_segments = summary->panning_segments = 0;
}

// A segment in the margin follows the nearest pixel inside. A smaller level that shows only noise passes on
// what it was given, as each level doubles the errors of the last.
FUNCTION void record_motion(const Level* level, i64 index, i32 unused) {
  const Plan* plan = &level->plan;
  if (!plan->is_finest && is_sampled(level, index)) report_slope(level, index);
  i64 source = index;
  if (level->segments[index].pixels == 0) {
    const u32 pixel = level->margin_pixel[index];
    const i32 y = clamp((i32)(pixel / (u32)plan->width), plan->border, plan->height - 1 - plan->border);
    const i32 x = clamp((i32)(pixel % (u32)plan->width), plan->border, plan->width - 1 - plan->border);
    source = level->rows[(i64)y * plan->width + x];
  }
  const GLOBAL Segment* const segment = level->segments + source;
  const bool is_believed = plan->is_finest || level->summary->has_evidence || segment->is_clear;
  level->findings[index].motion = is_believed ? level->motions[source] : inherited_motion(level, segment);
}
