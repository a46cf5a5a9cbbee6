// Picks each segment's best displacements from the costs of all in a window, which are the operand.

enum { RANK_BITS = 14, NEAR_PIXELS = 2 };

// The last search, of brightness, leaves out reliable segments that lie between their neighbours.
FUNCTION bool is_searched(const Level* level, i64 index) {
  return level->plan.round >= 0 || level->segments[index].prominence > 0 ||
         !is_trusted(level->segments + index);
}

// Orders the costs of a row. Of equal ones, that of the least motion comes first.
FUNCTION i64 ranked(i64 cost, i32 dx) { return cost << RANK_BITS | (dx > 0 ? 2 * dx - 1 : -2 * dx); }

// The cost of a displacement of (0, dy).
FUNCTION GLOBAL i64* costs_in_row(const Level* level, i64 searched, i32 dy) {
  const i32 radius = level->plan.radius;
  return (GLOBAL i64*)level->operand +
         (searched * (2 * radius + 1) + radius + dy) * level->plan.window_pitch + radius;
}

#define NO_COST ((i64)(~(u64)0 >> 1))

FUNCTION i64 least_between(const GLOBAL i64* costs, i32 first, i32 last) {
  i64 least = NO_COST;
  for (i32 dx = first; dx <= last; ++dx) least = min(least, ranked(costs[dx], dx));
  return least;
}

FUNCTION void find_row_minimum(const Level* level, i64 searched, i32 row) {
  if (!is_searched(level, level->plan.first_searched + searched)) return;
  const i32 radius = level->plan.radius;
  level->row_minima[searched * (2 * radius + 1) + row] =
      least_between(costs_in_row(level, searched, row - radius), -radius, radius);
}

// How far from `cost` is the tip of a V through it and the costs `step` before and after it.
FUNCTION i32 subpixel_offset(const GLOBAL i64* cost, i64 step) {
  const i64 rise = max(cost[-step], cost[step]) - *cost;
  if (rise <= 0 || *cost == 0) return 0;
  return (i32)(bounded((f32)(cost[-step] - cost[step]) / (f32)rise, 1.0F) * (PIXEL / 2));
}

// The best displacement, or the best that is not near `*avoided`, which then becomes the one found.
FUNCTION Motion best_displacement(const Level* level, i64 searched, bool avoids, Motion* avoided) {
  const i32 radius = level->plan.radius;
  i64 least = NO_COST;
  Motion best = *avoided;
  NO_UNROLL for (i32 dy = -radius; dy <= radius; ++dy) {
    i64 key = level->row_minima[searched * (2 * radius + 1) + radius + dy];
    if (avoids && magnitude(dy - avoided->v) <= NEAR_PIXELS && key >> RANK_BITS <= least) {
      const GLOBAL i64* const costs = costs_in_row(level, searched, dy);
      key = min(least_between(costs, -radius, avoided->u - NEAR_PIXELS - 1),
                least_between(costs, avoided->u + NEAR_PIXELS + 1, radius));
    }
    const i64 cost = key >> RANK_BITS;
    if (key == NO_COST || cost > least) continue;
    const i32 rank = (i32)key & ((1 << RANK_BITS) - 1);
    const Motion here = motion_of(rank % 2 == 1 ? (rank + 1) / 2 : -rank / 2, dy);
    if (cost == least && magnitude(here.u) + magnitude(dy) >= magnitude(best.u) + magnitude(best.v)) continue;
    least = cost;
    best = here;
  }
  *avoided = best;
  const GLOBAL i64* const cost = costs_in_row(level, searched, best.v) + best.u;
  return motion_of(
      best.u * PIXEL + (magnitude(best.u) < radius ? subpixel_offset(cost, 1) : 0),
      best.v * PIXEL + (magnitude(best.v) < radius ? subpixel_offset(cost, level->plan.window_pitch) : 0));
}

FUNCTION void find_minima(const Level* level, i64 searched, i32 unused) {
  if (!is_searched(level, level->plan.first_searched + searched)) return;
  GLOBAL Finding* const finding = level->findings + level->plan.first_searched + searched;
  Motion whole = {0, 0};
  finding->minimum = best_displacement(level, searched, false, &whole);
  finding->runner_up = best_displacement(level, searched, true, &whole);
}

// A cell of a wall or a fabric matches in many places, but the cells agree only on the right one. So the
// whole frame is matched too.

/// A pan keeps this much of the frame in view, and any other matches worse by this factor.
CONSTANT f32 least_overlap = 0.25F;
CONSTANT f32 least_pan_lead = 1.2F;

enum { FRAME_COST_UNIT = 1 << 16, NO_OVERLAP = 1 << 30 };

// The cost of the cells that stay in view, over their structure, so that an overlap cannot win by being
// blank.
FUNCTION void sum_frame_cost(const Level* level, i64 row, i32 column) {
  const Plan* plan = &level->plan;
  const i32 dy = (i32)row - plan->radius;
  const i32 dx = column - plan->radius;
  f32 cost = 0;
  f32 structure = 0;
  f32 pixels = 0;
  for (i32 index = 0; index < plan->segments; ++index) {
    const GLOBAL Segment* const cell = level->segments + index;
    const i32 y = cell->y + dy;
    const i32 x = cell->x + dx;
    const f32 stays = (f32)(min(min(y, plan->height - 1 - y), min(x, plan->width - 1 - x)) >= BLUR_REACH);
    cost = fma(stays, (f32)(i32)costs_in_row(level, index, dy)[dx], cost);
    structure = fma(stays * cell->pixels, cell->mean_structure + 1, structure);
    pixels = fma(stays, cell->pixels, pixels);
  }
  const bool overlaps = pixels > least_overlap * (f32)plan->height * (f32)plan->width;
  costs_in_row(level, plan->segments, dy)[dx] =
      overlaps ? (i32)((f32)FRAME_COST_UNIT * (cost / (structure * (f32)plan->channels))) : (i32)NO_OVERLAP;
}

// The frame's cost at a minimum, taken at the tip of its V, as the right one may lie between pixels.
FUNCTION f32 frame_cost(const Level* level, Motion minimum) {
  // A half rounds towards 0, and so stays in the window.
  const i32 dx = (minimum.u + PIXEL / 2 - (i32)(minimum.u > 0)) >> PIXEL_BITS;
  const i32 dy = (minimum.v + PIXEL / 2 - (i32)(minimum.v > 0)) >> PIXEL_BITS;
  const GLOBAL i64* const cost = costs_in_row(level, level->plan.segments, dy) + dx;
  const i32 pitch = level->plan.window_pitch;
  if (max(magnitude(dx), magnitude(dy)) == level->plan.radius ||
      max(max(cost[-1], cost[1]), max(cost[-pitch], cost[pitch])) == NO_OVERLAP)
    return (f32)*cost;
  const i32 fall = magnitude((i32)(cost[-1] - cost[1])) + magnitude((i32)(cost[-pitch] - cost[pitch]));
  return (f32)max(*cost - fall / 2, *cost / 2);
}

// A pan is worth trying if it stands out, and is not the motion that the smaller frames have found.
FUNCTION void propose_pan(const Level* level, i64 only, i32 unused) {
  GLOBAL Summary* const summary = level->summary;
  const Finding frame = level->findings[level->plan.segments];
  summary->pan = frame.minimum;
  summary->has_pan = least_pan_lead * frame_cost(level, frame.minimum) < frame_cost(level, frame.runner_up) &&
                     chessboard_distance(frame.minimum, summary->common_motion) > (i32)NEAR_PIXELS * PIXEL;
  // The smaller frames were then probably wrong in their slope too.
  if (summary->has_pan) summary->slope = no_slope();
}
