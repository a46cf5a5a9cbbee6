// Each segment's size, place and texture, and how strongly it is linked to its neighbours.

/// A border counts by its length up to this, and then by its square root. The outline of an object that moves
/// alone is one break in the motion, however long it is.
CONSTANT f32 short_border = 12;
/// Segments whose colours differ by this part of the usual range are less likely to be of one object. Their
/// border then counts less, but for at least this part.
CONSTANT f32 distinct_colour = 0.15F;
CONSTANT f32 least_likeness = 0.4F;
/// Vectors that differ by more pixels belong to different objects, and pay no more for it.
CONSTANT f32 truncation = 12;
/// A neighbour this many times larger is a background. Its pull stops growing much sooner: it still outweighs
/// a chance match in noise, but not an object's own.
CONSTANT f32 background_ratio = 10;
CONSTANT f32 background_truncation = 3;

enum { STRUCTURE_PIXELS = 3, TOTAL_PIXELS = 2 * SELF_PROBES, TOTAL_Y, TOTAL_X, TOTAL_BRIGHTNESS };

// A segment is compared with itself a pixel away along both axes, and then further away in four directions.
FUNCTION Motion self_probe(i32 probe) {
  const i32 distance =
      probe < 2 ? (i32)PIXEL : PIXEL * (probe < 4 ? (i32)STRUCTURE_PIXELS : STRUCTURE_PIXELS - 1);
  if (probe >= 4) return motion_of(probe == 4 ? distance : -distance, distance);
  return probe % 2 == 0 ? motion_of(distance, 0) : motion_of(0, distance);
}

FUNCTION i64 sum_brightness(const Level* level, Piece piece) {
  const Plan* plan = &level->plan;
  i64 sum = 0;
  NO_UNROLL for (i64 at = piece.begin; at < piece.end; ++at) {
    const ShortRun run = level->runs[at];
    NO_UNROLL for (i32 channel = 0; channel < plan->channels; ++channel) {
      const GLOBAL i16* const first =
          level->images + ((i64)channel * plan->height + run.y) * plan->width + run.x;
      // Other arrays follow the images, so it is safe to read a whole run.
      i32 of_run = 0;
      for (i32 i = 0; i < RUN_PIXELS; ++i) of_run += (i32)(i < run.length) * first[i];
      sum += of_run;
    }
  }
  return sum;
}

FUNCTION void sum_piece(const Level* level, i64 index, i32 probe) {
  const Piece piece = piece_at(level, index);
  if (piece.begin == piece.end) return;
  const Comparison comparison = comparison_with(level, 0, self_probe(probe));
  add_mismatch(level, piece, probe, sum_mismatch(level, piece, &comparison, NO_KNEE));
  if (probe == 1 && level->plan.cell == 0)
    add_to_total(level, piece, TOTAL_BRIGHTNESS, sum_brightness(level, piece));
  if (probe > 0) return;

  i64 pixels = 0;
  i64 y = 0;
  i64 x = 0;
  NO_UNROLL for (i64 at = piece.begin; at < piece.end; ++at) {
    const ShortRun run = level->runs[at];
    pixels += run.length;
    y += (i64)run.y * run.length;
    x += (i64)(run.x + run.length / 2) * run.length;
  }
  add_to_total(level, piece, TOTAL_PIXELS, pixels);
  add_to_total(level, piece, TOTAL_Y, y);
  add_to_total(level, piece, TOTAL_X, x);
}

FUNCTION void describe_segment(const Level* level, i64 index, i32 unused) {
  Segment segment = {0};
  segment.pixels = take_total(level, index, TOTAL_PIXELS);
  segment.structure = NO_KNEE;
  segment.texture = (take_match(level, index, 0).residual + take_match(level, index, 1).residual) / 2;
  for (i32 probe = 2; probe < SELF_PROBES; ++probe) {
    const f32 residual = take_match(level, index, probe).residual;
    segment.structure = lesser(segment.structure, residual);
    segment.mean_structure += residual;
  }
  segment.mean_structure /= (f32)(SELF_PROBES - 2);
  const f32 pixels = greater(segment.pixels, 1.0F);
  segment.brightness = take_total(level, index, TOTAL_BRIGHTNESS) / (pixels * (f32)level->plan.channels);
  segment.y = min((i32)(take_total(level, index, TOTAL_Y) / pixels), level->plan.height - 1);
  segment.x = min((i32)(take_total(level, index, TOTAL_X) / pixels), level->plan.width - 1);
  while (segment.links < level->plan.links &&
         level->neighbours[index * level->plan.links + segment.links] != 0)
    ++segment.links;
  level->segments[index] = segment;
}

// The mean difference in brightness between two segments' centroids, as a part of the usual range.
FUNCTION f32 difference_in_colour(const Level* level, const GLOBAL Segment* one,
                                  const GLOBAL Segment* other) {
  const Plan* plan = &level->plan;
  i32 sum = 0;
  NO_UNROLL for (i32 channel = 0; channel < plan->channels; ++channel) {
    const GLOBAL i16* const image = level->images + (i64)channel * plan->height * plan->width;
    sum +=
        magnitude(image[(i64)one->y * plan->width + one->x] - image[(i64)other->y * plan->width + other->x]);
  }
  return (f32)sum / (f32)(USUAL_BRIGHTNESS_RANGE * plan->channels);
}

FUNCTION bool is_background_of(const GLOBAL Segment* other, const GLOBAL Segment* segment) {
  return other->pixels > background_ratio * segment->pixels;
}

FUNCTION f32 prominence_of(const Level* level, i64 index) {
  const GLOBAL Segment* const segment = level->segments + index;
  f32 above = segment->links > 0 ? INFINITY : 0;
  f32 below = above;
  NO_UNROLL for (i32 i = 0; i < segment->links; ++i) {
    const GLOBAL Segment* const other = level->segments + links_of(level, index)[i].to;
    const f32 step = segment->brightness - other->brightness;
    if (is_background_of(other, segment)) return greater(step, -step);
    above = lesser(above, step);
    below = lesser(below, -step);
  }
  return greater(above, below);
}

FUNCTION void link_segment(const Level* level, i64 index, i32 unused) {
  GLOBAL Segment* const segment = level->segments + index;
  NO_UNROLL for (i32 slot = 0; slot < segment->links; ++slot) {
    const i64 at = index * level->plan.links + slot;
    const i32 to = neighbour_of_key(level->neighbours[at]);
    const f32 length = (f32)level->borders[at];
    const GLOBAL Segment* const other = level->segments + to;
    const f32 contrast = difference_in_colour(level, segment, other) / distinct_colour;
    const f32 likeness = least_likeness + (1 - least_likeness) / fma(contrast, contrast, 1.0F);
    const Link link = {to,
                       slot_of_neighbour(level, to, (i32)index),
                       likeness * lesser(length, sqrt(short_border * length)),
                       is_background_of(other, segment) ? background_truncation : truncation,
                       0,
                       drift_over(level, other->y - segment->y, other->x - segment->x)};
    level->links[at] = link;
  }
  segment->prominence = prominence_of(level, index);
}
