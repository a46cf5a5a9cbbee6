// Whether each segment's own pixels bear its vector out, and the results.

/// A segment must match itself a few pixels away worse than it matches the second frame: by this many
/// standard errors in each direction, and on average.
CONSTANT f32 least_growth = 2.5F;
CONSTANT f32 least_mean_growth = 8;
/// Along a straight edge, sampling alone leaves about this part of the mean structure.
CONSTANT f32 structure_of_edge = 0.04F;
/// A rival must match worse by this factor, plus standard errors.
CONSTANT f32 least_lead = 1.1F;
CONSTANT f32 lead_in_errors = 1;
/// A right match may also leave this part of the texture, by interpolation. That is independent of the noise,
/// so their squares add.
CONSTANT f32 interpolation_allowance = 0.28F;
/// A sharp pattern's repeats are each sampled otherwise, so its texture counts as at least this part of its
/// structure.
CONSTANT f32 texture_per_structure = 0.85F;
/// A rival from a search may be most of a pixel off, so one that is this near to matching is refined.
CONSTANT f32 search_allowance = 1.4F;
/// Aliasing makes each repeat of a pattern differ, but by less than this part of the structure.
CONSTANT f32 aliasing_allowance = 0.75F;
CONSTANT f32 least_part_in_frame = 0.25F;

enum { RIVAL_DISTANCE = 5 * PIXEL / 2 };

FUNCTION bool is_on_rim(const Level* level, Motion motion) {
  return chessboard_distance(motion, motion_of(0, 0)) > level->plan.limit - PIXEL / 2;
}

FUNCTION bool is_rival(const Level* level, i64 index, Motion motion) {
  return chessboard_distance(motion, level->findings[index].motion) > RIVAL_DISTANCE;
}

FUNCTION void offer_rival(const Level* level, i64 index, Motion motion) {
  if (is_rival(level, index, motion)) offer(level, level->candidates + index, motion);
}

// First a segment's own vector and the searches' minima. In later turns, the rivals that match its
// neighbours, as a search can miss a repeat next to an edge. A rival that matches or may match is kept in
// `motions`.
FUNCTION void offer_rivals(const Level* level, i64 index, i32 unused) {
  const GLOBAL Segment* const segment = level->segments + index;
  level->candidates[index].count = 0;
  if (level->plan.turn > 0) {
    NO_UNROLL for (i32 i = 0; i < segment->links && is_trusted(segment); ++i) {
      const i32 other = links_of(level, index)[i].to;
      if (level->segments[other].verdict == RIVAL_MATCHES) offer_rival(level, index, level->motions[other]);
    }
    return;
  }
  append_candidate(level->candidates + index, level->findings[index].motion);
  offer_rival(level, index, level->findings[index].minimum);
  offer_rival(level, index, level->findings[index].runner_up);
  if (level->plan.is_coarsest) return;
  const Finding under = coarser_finding(level, segment, 0, 0);
  offer_rival(level, index, under.minimum);
  offer_rival(level, index, under.runner_up);
}

FUNCTION bool is_seen(const GLOBAL Segment* segment, Match match) {
  return match.pixels > least_part_in_frame * segment->pixels;
}

FUNCTION bool is_distinct(const GLOBAL Segment* segment, Match match) {
  const f32 error = relative_error(segment);
  const f32 structure = fma(-structure_of_edge, segment->mean_structure, segment->structure);
  return structure > fma(least_growth, error, 1.0F) * match.residual &&
         segment->mean_structure > fma(least_mean_growth, error, 1.0F) * match.residual;
}

FUNCTION bool matches_as_well(const GLOBAL Segment* segment, Match rival, f32 allowance) {
  const f32 own = fma(lead_in_errors, relative_error(segment), least_lead) * segment->residual;
  const f32 slack = allowance * greater(segment->texture, texture_per_structure * segment->structure);
  return is_seen(segment, rival) && rival.residual * rival.residual <= fma(own, own, slack * slack);
}

// How far a vector is from those of a segment's neighbours, each counted by its border.
FUNCTION f32 disagreement(const Level* level, i64 index, Motion motion) {
  f32 sum = 0;
  NO_UNROLL for (i32 i = 0; i < level->segments[index].links; ++i) {
    const Link link = links_of(level, index)[i];
    sum =
        fma(link.weight,
            in_pixels(city_block_distance(implied_over(link, level->findings[link.to].motion), motion)), sum);
  }
  return sum;
}

// Whether the rival is on another object altogether, and agrees better with the neighbours.
FUNCTION bool is_rival_likelier(const Level* level, i64 index) {
  const Motion own = level->findings[index].motion;
  const Motion rival = level->motions[index];
  return in_pixels(chessboard_distance(own, rival)) > nearby &&
         disagreement(level, index, rival) < disagreement(level, index, own);
}

FUNCTION void judge_rivals(const Level* level, i64 index, i32 unused) {
  GLOBAL Segment* const segment = level->segments + index;
  const bool is_first = level->plan.turn == 0;
  if (is_first) {
    const Match own = take_match(level, index, 0);
    const Finding finding = level->findings[index];
    const bool is_plausible = is_seen(segment, own) &&
                              is_distinct(segment, unblurred(own, segment, finding.motion)) &&
                              !is_on_rim(level, finding.motion) && !is_on_rim(level, finding.minimum);
    segment->residual = own.residual;
    segment->verdict = is_plausible ? RELIABLE : UNRELIABLE;
  }
  f32 closest = INFINITY;
  NO_UNROLL for (i32 i = is_first ? 1 : 0; i < level->candidates[index].count; ++i) {
    const Match rival = take_match(level, index, i);
    // One that matches a neighbour is not refuted by leaving the frame, by what an edge does to the filters,
    // or by aliasing.
    const bool is_excused = !is_first && (rival.pixels < segment->pixels ||
                                          rival.residual < aliasing_allowance * segment->structure);
    const bool is_untested = !is_first && !is_seen(segment, rival);
    const f32 residual = is_untested ? 0 : rival.residual;
    if (segment->verdict == UNRELIABLE || residual >= closest) continue;
    if (!is_untested && !matches_as_well(segment, rival, search_allowance)) continue;
    closest = residual;
    level->motions[index] = candidate(level->candidates + index, i);
    segment->verdict = is_excused || matches_as_well(segment, rival, interpolation_allowance)
                           ? RIVAL_MATCHES
                           : RIVAL_MAY_MATCH;
  }
  if (is_first && closest < INFINITY) segment->prefers_rival = is_rival_likelier(level, index);
}

// Judges a rival where it is, and moves it towards a better match. The choice compared vectors before they
// were refined, so it may have taken a distant lookalike. A rival that is as good and nearer replaces that.
FUNCTION void pursue_rival(const Level* level, i64 index, i32 unused) {
  GLOBAL Segment* const segment = level->segments + index;
  if (!pursues_rival(segment)) return;
  const Match rival = take_match(level, index, MISMATCH_PAIR);
  const Newton newton = take_newton(level, index, 0);
  level->motions[index] = moved(level, &newton, newton.x, newton.y);
  if (matches_as_well(segment, rival, interpolation_allowance)) segment->verdict = RIVAL_MATCHES;
  if (segment->verdict == RIVAL_MATCHES) {
    if (segment->prefers_rival) level->findings[index].motion = level->motions[index];
  } else if (!is_rival(level, index, level->motions[index])) {
    segment->verdict = RELIABLE;
  }
}

enum { PIECES_WITH_TWO_COLOURS, PIECES_THAT_MEET_NAN };

// Looks at the images themselves, as filtering lends a flat segment some of its neighbours' texture.
FUNCTION void inspect_piece(const Level* level, i64 index, i32 unused) {
  const Plan* plan = &level->plan;
  const Piece piece = piece_at(level, index);
  if (piece.begin == piece.end) return;
  const i64 plane = (i64)plan->height * plan->width;
  const ShortRun any = level->runs[level->first_run[piece.segment]];
  const Motion motion = level->findings[piece.segment].motion;
  const i32 dx = (motion.u + PIXEL / 2) >> PIXEL_BITS;
  const i32 dy = (motion.v + PIXEL / 2) >> PIXEL_BITS;
  i32 differences = 0;
  i32 bits = 0;
  NO_UNROLL for (i64 at = piece.begin; at < piece.end && (differences == 0 || plan->may_have_nan); ++at) {
    const ShortRun run = level->runs[at];
    NO_UNROLL for (i32 channel = 0; channel < plan->channels; ++channel) {
      const GLOBAL i16* const a = level->images + channel * plane;
      const GLOBAL i16* const b =
          a + plan->channels * plane + (i64)clamp(run.y + dy, 0, plan->height - 1) * plan->width;
      for (i32 x = run.x; x < run.x + run.length; ++x) {
        const i32 own = a[(i64)run.y * plan->width + x];
        differences |= own ^ a[(i64)any.y * plan->width + any.x];
        bits |= own | (x + dx >= 0 && x + dx < plan->width ? b[x + dx] : 0);
      }
    }
  }
  add_to_total(level, piece, PIECES_WITH_TWO_COLOURS, differences != 0);
  add_to_total(level, piece, PIECES_THAT_MEET_NAN, bits & NAN_BRIGHTNESS);
}

// The rest write the operand.

FUNCTION bool any_piece(const Level* level, i64 segment, i32 which) {
  return level->totals[segment * TOTALS_PER_SEGMENT + which] != 0;
}

FUNCTION void write_motion(const Level* level, i64 place, i64 segment) {
  GLOBAL f32* const vector = (GLOBAL f32*)level->operand + 2 * place;
  const Motion motion = level->findings[segment].motion;
  const bool meets_nan = level->plan.may_have_nan && any_piece(level, segment, PIECES_THAT_MEET_NAN);
  vector[0] = meets_nan ? NAN : in_pixels(motion.u);
  vector[1] = meets_nan ? NAN : in_pixels(motion.v);
}

FUNCTION void write_vector(const Level* level, i64 index, i32 unused) { write_motion(level, index, index); }

FUNCTION void write_field(const Level* level, i64 y, i32 x) {
  const i64 pixel = y * level->plan.width + x;
  write_motion(level, pixel, level->rows[pixel]);
}

FUNCTION void write_reliable(const Level* level, i64 index, i32 unused) {
  level->operand[index] = is_trusted(level->segments + index) &&
                          any_piece(level, index, PIECES_WITH_TWO_COLOURS) &&
                          !any_piece(level, index, PIECES_THAT_MEET_NAN);
}

FUNCTION void write_cell_id(const Level* level, i64 index, i32 unused) {
  ((GLOBAL i64*)level->operand)[index] = index;
}
