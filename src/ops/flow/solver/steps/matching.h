// How well segments match at given vectors.

/// In units of the noise. See OUTLIER_DISCOUNT.
CONSTANT f32 knee = 5;
/// Noise differs between neighbours by about this part of what it does between the frames.
CONSTANT f32 noise_roughness = 0.9F;
/// The part of a residual that more pixels do not average away.
CONSTANT f32 systematic_error = 0.02F;

// A mismatch takes two of a segment's totals.
FUNCTION void add_mismatch(const Level* level, Piece piece, i32 pair, Mismatch mismatch) {
  add_to_total(level, piece, 2 * pair, mismatch.penalty);
  add_to_total(level, piece, 2 * pair + 1, mismatch.pixels);
}

typedef struct {
  // The mean penalty of a sample.
  f32 residual;
  f32 pixels;
} Match;

FUNCTION Match take_match(const Level* level, i64 segment, i32 pair) {
  const f32 penalty = take_total(level, segment, 2 * pair);
  const f32 pixels = take_total(level, segment, 2 * pair + 1);
  const Match match = {penalty / (greater(pixels, 1.0F) * (f32)(OUTLIER_DISCOUNT * level->plan.channels)),
                       pixels};
  return match;
}

// Interpolation averages noise away, which would favour vectors that end between pixels. This puts it back.
FUNCTION Match unblurred(Match match, const GLOBAL Segment* segment, Motion motion) {
  const i32 across = motion.u & (PIXEL - 1);
  const i32 down = motion.v & (PIXEL - 1);
  const f32 lost = (f32)(across * (PIXEL - across) + down * (PIXEL - down)) / (f32)(PIXEL * PIXEL);
  // How much the noise differs between neighbours: no more than the first frame does, or than is left
  // unexplained.
  const f32 roughness = lesser(segment->texture, noise_roughness * match.residual);
  match.residual = sqrt(fma(match.residual, match.residual, lost * roughness * roughness));
  return match;
}

// The standard error of a segment's residual, as a part of it.
FUNCTION f32 relative_error(const GLOBAL Segment* segment) {
  return 1 / sqrt(greater(segment->pixels, 1.0F)) + systematic_error;
}

FUNCTION Motion candidate(const GLOBAL Candidates* candidates, i32 which) {
  return motion_of(candidates->u[which], candidates->v[which]);
}

FUNCTION void append_candidate(GLOBAL Candidates* candidates, Motion motion) {
  candidates->u[candidates->count] = motion.u;
  candidates->v[candidates->count++] = motion.v;
}

// Whether a segment has been judged before, and has nothing new to choose from.
FUNCTION bool is_settled(const Level* level, i64 segment) {
  return level->plan.round > 1 && level->candidates[segment].count == 1;
}

// Adds a piece's mismatch at one of its segment's candidates.
FUNCTION void match_piece(const Level* level, i64 index, i32 which) {
  const Piece piece = piece_at(level, index);
  const GLOBAL Candidates* const candidates = level->candidates + piece.segment;
  if (piece.begin == piece.end || which >= candidates->count || is_settled(level, piece.segment)) return;
  const Comparison comparison = comparison_with(level, 1, candidate(candidates, which));
  const i32 bend = level->plan.round < 0 ? (i32)NO_KNEE : (i32)lesser(knee * level->summary->noise, NO_KNEE);
  add_mismatch(level, piece, which, sum_mismatch(level, piece, &comparison, bend));
}
