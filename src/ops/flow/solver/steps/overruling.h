// A smooth object has little fine detail, so that of a ground that shows through it can decide its vector.
// The finished vectors are therefore checked against a search of plain brightness.

/// A segment stands out if it differs from its surroundings by this part of what its best match leaves, plus
/// so many standard errors.
CONSTANT f32 least_prominence = 0.6F;
CONSTANT f32 prominence_in_errors = 2;
/// In standard errors: by how much the best match must beat the runner-up. A segment that does not stand out
/// may be part of a slope of brightness, whose best match moves with any change of lighting.
CONSTANT f32 lead_if_prominent = 1;
CONSTANT f32 lead_otherwise = 8;
/// What rounding to 8 bits may hide of a residual.
CONSTANT f32 rounding_residual = 1;
/// A wrong vector's residual rises towards the runner-up's, and is at least this part of the way there when
/// it is as far off. That of a pattern's repeat is not.
CONSTANT f32 least_rise = 0.2F;
/// A vector that is twice as remote as the best match is a lookalike's, unless it is better by this factor.
CONSTANT f32 least_remote_lead = 2;
/// The search is no more exact than this.
enum { BRIGHTNESS_TOLERANCE = PIXEL / 2 };

enum { OWN_VECTOR, BRIGHTNESS_MINIMUM, BRIGHTNESS_RUNNER_UP };

FUNCTION void offer_brightness_minima(const Level* level, i64 index, i32 unused) {
  GLOBAL Candidates* const candidates = level->candidates + index;
  const Finding finding = level->findings[index];
  candidates->count = 0;
  if (!is_searched(level, index) ||
      chessboard_distance(finding.minimum, finding.motion) <= BRIGHTNESS_TOLERANCE)
    return;
  // Among thousands of segments of noise, some would match clearly by chance.
  if (!level->summary->has_evidence && !level->coarser_summary->has_evidence) return;
  // Under a change of lighting, a slope of brightness matches best in a corner of the window.
  if (min(magnitude(finding.minimum.u), magnitude(finding.minimum.v)) == level->plan.radius * PIXEL) return;
  append_candidate(candidates, finding.motion);
  append_candidate(candidates, finding.minimum);
  append_candidate(candidates, finding.runner_up);
}

// Whether a segment's brightness speaks against its vector, given the residuals of the search's two minima.
FUNCTION bool is_refuted(const Level* level, i64 index, f32 own, f32 best, f32 runner_up) {
  const GLOBAL Segment* const segment = level->segments + index;
  const Finding finding = level->findings[index];
  if (remoteness(level, segment, finding.motion) > remoteness(level, segment, finding.minimum) + 1)
    return least_remote_lead * own > best;
  const i32 distance = min(chessboard_distance(finding.minimum, finding.motion), (i32)RIVAL_DISTANCE);
  return own > fma(least_rise * (f32)distance / (f32)RIVAL_DISTANCE, runner_up - best, best);
}

// Where detail and brightness disagree by over a pixel, the vector is unreliable whichever it follows.
FUNCTION void overrule_by_brightness(const Level* level, i64 index, i32 unused) {
  if (level->candidates[index].count == 0) return;
  GLOBAL Segment* const segment = level->segments + index;
  GLOBAL Finding* const finding = level->findings + index;
  const Match own = take_match(level, index, OWN_VECTOR);
  const Match minimum = take_match(level, index, BRIGHTNESS_MINIMUM);
  const Match runner_up = take_match(level, index, BRIGHTNESS_RUNNER_UP);
  if (!stays_in_frame(segment, minimum) || !stays_in_frame(segment, runner_up)) return;

  // A vector that leaves the frame cannot be tested, so only the greater lead replaces it.
  const bool is_tested = stays_in_frame(segment, own);
  const f32 best = minimum.residual + rounding_residual;
  if (is_tested && !is_refuted(level, index, own.residual, best, runner_up.residual)) return;
  const f32 error = relative_error(segment);
  const f32 prominence = segment->prominence * ((f32)RESIDUAL_UNITS / (1 << PLAIN_SHIFT));
  const bool stands_out = is_tested && prominence > best * fma(prominence_in_errors, error, least_prominence);
  const bool is_clear =
      runner_up.residual > best * fma(stands_out ? lead_if_prominent : lead_otherwise, error, 1.0F);
  if ((is_clear || stands_out) && chessboard_distance(finding->minimum, finding->motion) > PIXEL)
    segment->verdict = UNRELIABLE;
  if (is_clear) finding->motion = finding->minimum;
}
