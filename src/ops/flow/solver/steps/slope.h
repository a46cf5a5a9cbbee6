// When the camera turns or zooms, neighbours' vectors differ in step with their places. Each level measures
// that slope for the next, which then expects it. So it carries on into blank areas and those that leave the
// frame.

/// In pixels. Neighbours that are further from the slope than this are on different objects.
CONSTANT f32 slope_outlier = 1.5F;
/// A slope must explain this part of the differences, or it is one object's, or noise.
CONSTANT f32 least_explained = 0.2F;
CONSTANT f32 steepest_slope = 0.5F * (f32)PIXEL;
/// Other cells mostly repeat the slope that they were given, so a clear one counts for this many.
enum { CLEAR_WEIGHT = 4 };

FUNCTION Slope no_slope() {
  const Slope none = {0, 0, 0, 0};
  return none;
}

// What the level's slope adds to a vector over a distance.
FUNCTION Motion drift_over(const Level* level, i32 dy, i32 dx) {
  const Slope slope = level->summary->slope;
  const f32 limit = (f32)level->plan.limit;
  return motion_of((i32)bounded(fma(slope.ux, (f32)dx, slope.uy * (f32)dy), limit),
                   (i32)bounded(fma(slope.vx, (f32)dx, slope.vy * (f32)dy), limit));
}

FUNCTION Motion drift_from_middle(const Level* level, const GLOBAL Segment* segment) {
  return drift_over(level, segment->y - level->plan.height / 2, segment->x - level->plan.width / 2);
}

FUNCTION Motion common_motion_at(const Level* level, const GLOBAL Segment* segment) {
  return plus(level->summary->common_motion, drift_from_middle(level, segment));
}

// The vector that a neighbour's implies for this segment.
FUNCTION Motion implied_over(Link link, Motion theirs) { return minus(theirs, link.drift); }

// What was found at half the size, `down` and `across` from a segment, as it applies to that segment.
FUNCTION Finding coarser_finding(const Level* level, const GLOBAL Segment* segment, i32 down, i32 across) {
  const Plan* plan = &level->plan;
  const i32 side = 2 * COARSE_CELL;
  const i32 row = clamp(segment->y + down, 0, plan->height - 1) / side;
  const i32 column = clamp(segment->x + across, 0, plan->width - 1) / side;
  const Finding found = level->coarser_findings[(i64)row * ((plan->width + side - 1) / side) + column];
  const Motion drift =
      drift_over(level, segment->y - row * side - (min(side, plan->height - row * side) - 1) / 2,
                 segment->x - column * side - (min(side, plan->width - column * side) - 1) / 2);
  const Finding here = {within(plus(doubled(found.motion), drift), plan->limit),
                        plus(doubled(found.minimum), drift), plus(doubled(found.runner_up), drift)};
  return here;
}

// Adds a cell's links to the sums from which the next level fits its slope.
FUNCTION void report_slope(const Level* level, i64 index) {
  const GLOBAL Segment* const cell = level->segments + index;
  i32 sums[SLOPE_SUMS] = {0};
  for (i32 i = 0; i < cell->links; ++i) {
    const Link link = links_of(level, index)[i];
    const Motion step = minus(level->motions[link.to], level->motions[index]);
    if (in_pixels(city_block_distance(step, link.drift)) > slope_outlier) continue;
    const i32 x = level->segments[link.to].x - cell->x;
    const i32 y = level->segments[link.to].y - cell->y;
    sums[SLOPE_UX] += step.u * x;
    sums[SLOPE_UY] += step.u * y;
    sums[SLOPE_VX] += step.v * x;
    sums[SLOPE_VY] += step.v * y;
    sums[SLOPE_XX] += x * x;
    sums[SLOPE_YY] += y * y;
    sums[SLOPE_SQUARES] += step.u * step.u + step.v * step.v;
  }
  UNROLL for (i32 i = 0; i < SLOPE_SUMS; ++i)
      add_to_u64((GLOBAL u64*)level->summary->slope_sums + i,
                 (u64)((i64)sums[i] * (cell->is_clear ? (i32)CLEAR_WEIGHT : 1)));
}

// Takes the camera's motion from the smaller level. The slope is fitted by least squares, along x and y
// apart, as a grid's links run along the axes.
FUNCTION void expect_motion(const Level* level) {
  GLOBAL Summary* const summary = level->summary;
  const GLOBAL Summary* const coarser = level->coarser_summary;
  summary->common_motion = within(doubled(coarser->common_motion), level->plan.limit);
  summary->slope = coarser->slope;
  if (!coarser->has_evidence) return;

  const GLOBAL i64* const sums = coarser->slope_sums;
  const f32 xx = (f32)(sums[SLOPE_XX] + 1);
  const f32 yy = (f32)(sums[SLOPE_YY] + 1);
  const Slope fitted = {
      bounded((f32)sums[SLOPE_UX] / xx, steepest_slope), bounded((f32)sums[SLOPE_UY] / yy, steepest_slope),
      bounded((f32)sums[SLOPE_VX] / xx, steepest_slope), bounded((f32)sums[SLOPE_VY] / yy, steepest_slope)};
  const f32 squares = (f32)sums[SLOPE_SQUARES];
  const f32 explained = fma(xx, fma(fitted.ux, fitted.ux, fitted.vx * fitted.vx),
                            yy * fma(fitted.uy, fitted.uy, fitted.vy * fitted.vy));
  summary->slope = explained > least_explained * squares ? fitted : no_slope();
  summary->bend = sqrt(greater(squares - explained, 0.0F) / (xx + yy)) * ((f32)COARSE_CELL / (f32)PIXEL);
}
