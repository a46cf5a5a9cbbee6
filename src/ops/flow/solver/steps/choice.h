// Each segment chooses among a few vectors. The choice is a Markov random field, solved by min-sum belief
// propagation, in which touching segments pay for the length of their border times their difference.

/// Vectors closer than this, in pixels, are left for the refinement to tell apart.
CONSTANT f32 least_difference = 0.35F;

// In units of the noise:

/// For each unit of border and each pixel of difference.
CONSTANT f32 smoothness = 1.6F;
/// A hidden pixel costs this much, plus a part of its segment's texture.
CONSTANT f32 occlusion_cost = 1.4F;
CONSTANT f32 occlusion_cost_per_texture = 0.8F;
/// A pixel that leaves the frame costs this much more than in the best match that stays.
CONSTANT f32 cost_of_leaving = 0.1F;
/// A clear match leaves no more than this.
CONSTANT f32 clear_residual = 2;

// In standard errors of a segment's residual:

/// A clear match is also this much better than the segment matches itself a few pixels away. Candidates that
/// are worse by as much are then ruled out.
CONSTANT f32 significance = 4.5F;
/// One that is this much better is clear whatever it leaves, as of a bright cell whose background moves
/// otherwise.
CONSTANT f32 strong_significance = 10;
/// The further a search goes, the better its best match by chance. So each doubling of a vector's distance
/// from the common motion has a cost, and more so among clear matches, of which the further is likely to be a
/// lookalike.
CONSTANT f32 cost_of_remoteness = 1;
CONSTANT f32 cost_of_clear_remoteness = 4;

// In pixels:

/// The doublings count from about here.
CONSTANT f32 nearby = 8;
/// How far a candidate may be from its best, as it has not been refined.
CONSTANT f32 candidate_error = 0.45F;
/// A candidate this far from a clear match is on another object.
CONSTANT f32 distant = 24;

FUNCTION void offer(const Level* level, GLOBAL Candidates* candidates, Motion wanted) {
  const Motion motion = within(wanted, level->plan.limit);
  bool is_new = candidates->count < MOST_CANDIDATES;
  NO_UNROLL for (i32 i = 0; i < candidates->count; ++i) is_new &=
      city_block_distance(candidate(candidates, i), motion) >= (i32)(least_difference * (f32)PIXEL);
  if (is_new) append_candidate(candidates, motion);
}

// The motion under a segment at half the size.
FUNCTION Motion inherited_motion(const Level* level, const GLOBAL Segment* segment) {
  if (level->plan.is_coarsest) return motion_of(0, 0);
  return coarser_finding(level, segment, 0, 0).motion;
}

// The likeliest come first, as there may not be room for all.
FUNCTION void offer_first_candidates(const Level* level, i64 index, i32 unused) {
  const GLOBAL Segment* const segment = level->segments + index;
  GLOBAL Candidates* const candidates = level->candidates + index;
  candidates->count = 0;
  offer(level, candidates, inherited_motion(level, segment));
  offer(level, candidates, level->findings[index].minimum);
  if (level->plan.is_coarsest) return;
  if (level->summary->has_pan) offer(level, candidates, level->summary->pan);

  // Around the segment at half the size. A small object may have been overruled there by its surroundings, so
  // the search's own results count too.
  const i32 reach = (i32)(0.65F * sqrt(segment->pixels));
  offer(level, candidates, coarser_finding(level, segment, 0, 0).minimum);
  NO_UNROLL for (i32 place = 0; place < 8; ++place) {
    const Finding corner =
        coarser_finding(level, segment, place & 2 ? reach : -reach, place & 1 ? reach : -reach);
    offer(level, candidates, place < 4 ? corner.motion : corner.minimum);
  }
}

// A segment's own vector, its neighbours', and those that it kept in the last round.
FUNCTION void offer_candidates(const Level* level, i64 index, i32 unused) {
  GLOBAL Candidates* const candidates = level->candidates + index;
  const Candidates kept = *candidates;
  candidates->count = 0;
  offer(level, candidates, level->motions[index]);
  NO_UNROLL for (i32 i = 0; i < level->segments[index].links; ++i) {
    const Link link = links_of(level, index)[i];
    offer(level, candidates, implied_over(link, level->motions[link.to]));
  }
  NO_UNROLL for (i32 i = 0; i < kept.count && kept.count > 1; ++i)
      offer(level, candidates, motion_of(kept.u[i], kept.v[i]));
}

FUNCTION bool stays_in_frame(const GLOBAL Segment* segment, Match match) {
  return match.pixels > segment->pixels / 2;
}

// How far a vector is from the common motion, in doublings.
FUNCTION f32 remoteness(const Level* level, const GLOBAL Segment* segment, Motion motion) {
  const f32 distance = in_pixels(city_block_distance(motion, common_motion_at(level, segment)));
  return (f32)fixed_log2(fma(distance, 1 / nearby, 1.0F)) / (f32)LOG2_UNIT;
}

// Gives each candidate its cost, and returns whether the best is clear.
//
// A segment may be hidden in the second frame or leave it. No match costs more than that would, so its
// neighbours decide. But they cannot move it from a clear match to a much worse one, whose cost is infinite.
FUNCTION bool find_costs(const Level* level, i64 index, f32* costs) {
  const GLOBAL Segment* const segment = level->segments + index;
  const GLOBAL Candidates* const candidates = level->candidates + index;
  const f32 noise = level->summary->noise;
  const f32 error = relative_error(segment);
  Match matches[MOST_CANDIDATES];
  f32 best = NO_KNEE;
  NO_UNROLL for (i32 i = 0; i < candidates->count; ++i) {
    matches[i] = unblurred(take_match(level, index, i), segment, candidate(candidates, i));
    if (stays_in_frame(segment, matches[i])) best = lesser(best, matches[i].residual);
  }

  const f32 much_worse = greater(best, noise) * fma(significance, error, 1.0F);
  const bool is_clear = (best < clear_residual * noise && much_worse < segment->structure) ||
                        greater(best, noise) * fma(strong_significance, error, 1.0F) < segment->structure;
  const f32 ruled_out = fma(candidate_error, greater(segment->texture - best, 0.0F), much_worse);
  const f32 hidden = fma(occlusion_cost, noise, occlusion_cost_per_texture * segment->texture);
  const f32 outside = lesser(hidden, fma(cost_of_leaving, noise, best));
  const f32 per_doubling = (is_clear ? cost_of_clear_remoteness : cost_of_remoteness) * error *
                           lesser(best, clear_residual * noise);
  NO_UNROLL for (i32 i = 0; i < candidates->count; ++i) {
    const Match match = matches[i];
    const f32 cost =
        fma(lesser(match.residual, hidden), match.pixels, outside * (segment->pixels - match.pixels));
    costs[i] =
        fma(per_doubling * segment->pixels, remoteness(level, segment, candidate(candidates, i)), cost);
    if (is_clear && match.residual > ruled_out && stays_in_frame(segment, match)) costs[i] = INFINITY;
  }
  return is_clear;
}

// Neighbours may bring a segment back from a clear match with a lookalike. They may not take it away to one
// or out of the frame, unless a pan has put the common motion in doubt.
FUNCTION bool may_leave(const Level* level, const GLOBAL Segment* segment, Motion match, Motion other) {
  return level->summary->has_pan || in_pixels(chessboard_distance(other, match)) <= distant ||
         remoteness(level, segment, other) <= remoteness(level, segment, match);
}

// Keeps the candidates whose cost the neighbours could make up for, if all were agreed.
FUNCTION void weigh_candidates(const Level* level, i64 index, i32 unused) {
  GLOBAL Segment* const segment = level->segments + index;
  GLOBAL Candidates* const candidates = level->candidates + index;
  const i32 count = candidates->count;
  f32 costs[MOST_CANDIDATES] = {0};
  if (!is_settled(level, index)) segment->is_clear = find_costs(level, index, costs);
  i32 cheapest = 0;
  for (i32 i = 1; i < count; ++i) {
    if (costs[i] < costs[cheapest]) cheapest = i;
  }

  f32 border = 0;
  for (i32 i = 0; i < segment->links; ++i) border += links_of(level, index)[i].weight;
  const Motion favourite = candidate(candidates, cheapest);
  GLOBAL Costs* const kept = level->costs + index;
  candidates->count = 0;
  NO_UNROLL for (i32 i = 0; i < count; ++i) {
    const Motion motion = candidate(candidates, i);
    const f32 gap = lesser(in_pixels(city_block_distance(motion, favourite)), truncation);
    const f32 excess = costs[i] - costs[cheapest];
    if (segment->is_clear && !may_leave(level, segment, favourite, motion)) continue;
    if (excess > smoothness * level->summary->noise * border * gap) continue;
    kept->of[candidates->count] = excess;
    append_candidate(candidates, motion);
  }
  for (i32 i = candidates->count; i < MOST_CANDIDATES; ++i) {
    kept->of[i] = INFINITY;
    candidates->u[i] = candidates->v[i] = 0;
  }
  level->motions[index] = favourite;
}

// For each of my candidates, the least that the neighbour across `link` would have to pay above its best.
FUNCTION Costs message_over(const Level* level, const Candidates* mine, Link link, f32 weight) {
  const Plan* plan = &level->plan;
  const GLOBAL Candidates* const theirs = level->candidates + link.to;
  const i64 before = (i64)(plan->turn % 2) * plan->segments + link.to;
  const bool has_listened = plan->turn > 0 && theirs->count > 1;
  // What it believes, less what it heard from me.
  Costs belief = has_listened ? level->beliefs[before] : level->costs[link.to];
  if (has_listened && link.back >= 0) {
    const Costs echo = level->messages[before * plan->links + link.back];
    EACH_CANDIDATE(i) belief.of[i] -= echo.of[i];
  }

  f32 best = INFINITY;
  Costs message;
  EACH_CANDIDATE(i) message.of[i] = INFINITY;
  UNROLL for (i32 j = 0; j < MOST_CANDIDATES; ++j) {
    if (j >= theirs->count) break;
    const f32 cost = belief.of[j];
    const Motion other = implied_over(link, candidate(theirs, j));
    best = lesser(best, cost);
    EACH_CANDIDATE(i) {
      const f32 gap = in_pixels(city_block_distance(motion_of(mine->u[i], mine->v[i]), other));
      message.of[i] = lesser(fma(weight, gap, cost), message.of[i]);
    }
  }
  EACH_CANDIDATE(i) message.of[i] = lesser(message.of[i] - best, weight * link.truncation);
  return message;
}

// One turn: a segment hears its neighbours, and takes the candidate that it then believes in most.
FUNCTION void pass_messages(const Level* level, i64 index, i32 unused) {
  if (level->candidates[index].count == 1) return;
  const Plan* plan = &level->plan;
  const Candidates mine = level->candidates[index];
  const f32 weight = smoothness * level->summary->noise;
  const i64 after = (i64)(1 - plan->turn % 2) * plan->segments + index;
  Costs belief = level->costs[index];
  for (i32 slot = 0; slot < level->segments[index].links; ++slot) {
    const Link link = links_of(level, index)[slot];
    const Costs message = message_over(level, &mine, link, weight * link.weight);
    level->messages[after * plan->links + slot] = message;
    EACH_CANDIDATE(i) belief.of[i] += message.of[i];
  }
  level->beliefs[after] = belief;

  i32 chosen = 0;
  for (i32 i = 1; i < mine.count; ++i) {
    if (level->beliefs[after].of[i] < level->beliefs[after].of[chosen]) chosen = i;
  }
  level->motions[index] = candidate(level->candidates + index, chosen);
}
