// A smooth object has little fine detail, so that of a ground that shows through it can decide its vector.
// The finished vectors are therefore checked against a search of plain brightness.

/// In standard errors: a clear match of brightness is this much better than the runner-up. A change of
/// lighting can fake one, so it takes more to overrule a vector that the detail bears out.
CONSTANT f32 brightness_significance = 4;
CONSTANT f32 strong_brightness_significance = 10;
/// What rounding to 8 bits may hide of a residual.
CONSTANT f32 rounding_residual = 1;
/// A wrong vector's residual rises towards the runner-up's, and is at least this part of the way there when
/// it is as far off. That of a lookalike is not.
CONSTANT f32 least_rise = 0.2F;
/// The search is no more exact than this.
enum { BRIGHTNESS_TOLERANCE = PIXEL / 2 };

enum { OWN_VECTOR, BRIGHTNESS_MINIMUM, BRIGHTNESS_RUNNER_UP, BELOW_LEFT, BELOW_RIGHT };

FUNCTION void offer_brightness_minima(const Level* level, i64 index, i32 unused) {
  GLOBAL Candidates* const candidates = level->candidates + index;
  const Finding finding = level->findings[index];
  candidates->count = 0;
  // Among thousands of segments of noise, some would match clearly by chance.
  if (!level->summary->has_evidence && !level->coarser_summary->has_evidence) return;
  if (chessboard_distance(finding.minimum, finding.motion) <= BRIGHTNESS_TOLERANCE ||
      chessboard_distance(finding.minimum, motion_of(0, 0)) == level->plan.radius * PIXEL)
    return;
  append_candidate(candidates, finding.motion);
  append_candidate(candidates, finding.minimum);
  append_candidate(candidates, finding.runner_up);
  append_candidate(candidates, plus(finding.minimum, motion_of(-PIXEL, PIXEL)));
  append_candidate(candidates, plus(finding.minimum, motion_of(PIXEL, PIXEL)));
}

// The new vector is unreliable, as the detail disagrees and it has met no rivals from further off.
FUNCTION void overrule_by_brightness(const Level* level, i64 index, i32 unused) {
  if (level->candidates[index].count == 0) return;
  GLOBAL Segment* const segment = level->segments + index;
  GLOBAL Finding* const finding = level->findings + index;
  const Match own = take_match(level, index, OWN_VECTOR);
  const Match minimum = take_match(level, index, BRIGHTNESS_MINIMUM);
  const Match runner_up = take_match(level, index, BRIGHTNESS_RUNNER_UP);
  // A smooth object still matches well beside the minimum, and noise that matches by chance does not.
  const f32 beside =
      (take_match(level, index, BELOW_LEFT).residual + take_match(level, index, BELOW_RIGHT).residual) / 2;
  if (beside >= runner_up.residual || !stays_in_frame(segment, own) || !stays_in_frame(segment, minimum) ||
      !stays_in_frame(segment, runner_up))
    return;

  const f32 best = minimum.residual + rounding_residual;
  const f32 errors = is_trusted(segment) ? strong_brightness_significance : brightness_significance;
  const bool is_clear = runner_up.residual > best * fma(errors, relative_error(segment), 1.0F);
  const i32 distance = min(chessboard_distance(finding->minimum, finding->motion), (i32)RIVAL_DISTANCE);
  const f32 rise = least_rise * (f32)distance / (f32)RIVAL_DISTANCE;
  if (!is_clear || own.residual <= fma(rise, runner_up.residual - best, best)) return;
  finding->motion = finding->minimum;
  segment->verdict = UNRELIABLE;
}
