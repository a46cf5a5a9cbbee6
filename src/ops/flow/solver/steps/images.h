// The pyramid, and the textures that are matched: images without their finest noise and most of their
// shading.

/// A texture saturates smoothly, and is half way there at this many times its contrast.
CONSTANT f32 saturation = 12;
/// With any less, what is left of the shading would saturate it.
CONSTANT f32 least_saturation = 400000;

/// In doublings of the contrast; see broad_weight_for.
CONSTANT f32 least_lowering = 0.3F;
CONSTANT f32 least_uncovering = -0.1F;
CONSTANT f32 broad_weight_per_doubling = 100;
CONSTANT f32 most_broad_weight = 32;
/// About what rounding the brightness leaves.
CONSTANT f32 faintest_contrast = 1000;

/// Frames without noise still differ by interpolation, which leaves about this part of their contrast.
CONSTANT f32 interpolation_noise = 0.15F;

/// Takes an image's brightness to that of a plain texture.
enum { PLAIN_SHIFT = 8 };

FUNCTION i32 texture_pitch(const Level* level) { return level->plan.width + 2 * PADDING_COLUMNS; }
FUNCTION i64 texture_plane(const Level* level) {
  return (i64)(level->plan.height + 2 * PADDING_ROWS) * texture_pitch(level);
}

// The first pixel of one channel's texture in one frame.
FUNCTION GLOBAL u8* texture_of(const Level* level, i32 frame, i32 channel) {
  return level->textures + (frame * level->plan.channels + channel) * texture_plane(level) +
         (i64)PADDING_ROWS * texture_pitch(level) + PADDING_COLUMNS;
}

// A sum over 5 × 5 pixels, with the weights `middle`, `inner` and `outer` along both axes.
FUNCTION i32 blurred(const GLOBAL i16* image, i32 height, i32 width, i32 y, i32 x, bool is_near_end,
                     i32 middle, i32 inner, i32 outer) {
  i32 sum = 0;
  UNROLL for (i32 across = -BLUR_REACH; across <= BLUR_REACH; ++across) {
    const GLOBAL i16* column = image + (is_near_end ? clamp(x + across, 0, width - 1) : x + across);
    const i32 nearer = column[(i64)max(y - 1, 0) * width] + column[(i64)min(y + 1, height - 1) * width];
    const i32 further = column[(i64)max(y - 2, 0) * width] + column[(i64)min(y + 2, height - 1) * width];
    const i32 weight = across == 0 ? middle : magnitude(across) == 1 ? inner : outer;
    sum += weight * (middle * column[(i64)y * width] + inner * nearer + outer * further);
  }
  return sum;
}

// Pixel (y, x) lies on the finer image's (2y, 2x). `line` counts the rows of all planes.
FUNCTION void halve_image(const Level* level, i64 line, i32 x, bool is_near_end) {
  const Plan* plan = &level->plan;
  const i64 plane = line / plan->height;
  const GLOBAL i16* finer = level->finer_images + plane * plan->finer_height * plan->finer_width;
  const i32 y = (i32)(line - plane * plan->height);
  level->images[line * plan->width + x] =
      (i16)(blurred(finer, plan->finer_height, plan->finer_width, 2 * y, 2 * x, is_near_end, 6, 4, 1) >> 8);
}

// The sum of eight pixels in a ring.
FUNCTION i32 ring_around(const GLOBAL i16* image, i32 height, i32 width, i32 y, i32 x, bool is_near_end) {
  i32 sum = 0;
  UNROLL for (i32 down = -1; down <= 1; ++down) {
    UNROLL for (i32 across = -1; across <= 1; ++across) {
      const i32 reach = down != 0 && across != 0 ? RING_RADIUS - 1 : (i32)RING_RADIUS;
      const i32 column = is_near_end ? clamp(x + across * reach, 0, width - 1) : x + across * reach;
      if (down != 0 || across != 0)
        sum += image[(i64)clamp(y + down * reach, 0, height - 1) * width + column];
    }
  }
  return sum;
}

// A narrow blur less 25/26 of a wide one, so that a change of lighting is not taken for motion. To that come
// `broad_weight` parts of the narrow blur less a ring.
FUNCTION i32 band_passed(const Level* level, i64 plane, i32 y, i32 x, bool is_near_end, i32 broad_weight) {
  const i32 height = level->plan.height;
  const i32 width = level->plan.width;
  const GLOBAL i16* image = level->images + plane * height * width;
  const i32 narrow = blurred(image, height, width, y, x, is_near_end, 2, 1, 0);
  const i32 wide = blurred(image, height, width, y, x, is_near_end, 1, 1, 1);
  const i32 fine = 26 * narrow - 16 * wide;
  if (is_near_end && broad_weight == 0) return fine;
  return fine + broad_weight * (narrow - 2 * ring_around(image, height, width, y, x, is_near_end));
}

// Adds the difference between two neighbours in the first frame. The places are spread evenly, on no lattice
// that a pattern could share.
FUNCTION void sample_contrast(const Level* level, i64 sample, i32 unused) {
  const Plan* plan = &level->plan;
  const i32 y = (i32)(sample * plan->height / CONTRAST_SAMPLES);
  const i32 x = (i32)((u64)((u32)sample * 0x9e3779b9U) * (u64)plan->width >> 32);
  const i32 plane = (i32)sample / 2 % plan->channels;
  const i32 is_down = (i32)sample & 1;
  const i32 other = band_passed(level, plane, min(y + is_down, plan->height - 1),
                                min(x + 1 - is_down, plan->width - 1), true, 0);
  const i32 difference = magnitude(other - band_passed(level, plane, y, x, true, 0));
  add_to_u64((GLOBAL u64*)&level->summary->contrast_sum, (u64)difference);
  add_to_u64((GLOBAL u64*)&level->summary->log_contrast_sum,
             (u64)fixed_log2((f32)difference + faintest_contrast));
}

// By how many doublings the contrast's mean exceeds its geometric mean: little for noise, and more if there
// are objects.
FUNCTION f32 unevenness(const GLOBAL Summary* summary) {
  const i64 log_of_mean = fixed_log2((f32)summary->contrast_sum / (f32)CONTRAST_SAMPLES + faintest_contrast);
  return (f32)(log_of_mean - summary->log_contrast_sum / CONTRAST_SAMPLES) / (f32)LOG2_UNIT;
}

// Halving raises the contrast of most scenes but lowers that of noise, and so uncovers the objects that noise
// drowns. Where it does both, broader detail is added. A scene that is itself as fine as noise only does the
// first, and gets less.
FUNCTION i32 broad_weight_for(const GLOBAL Summary* own, const GLOBAL Summary* coarser) {
  const f32 lowered =
      (f32)((own->log_contrast_sum - coarser->log_contrast_sum) / CONTRAST_SAMPLES) / (f32)LOG2_UNIT;
  const f32 uncovered = unevenness(coarser) - unevenness(own);
  const f32 doublings = lesser(lowered - least_lowering, uncovered - least_uncovering);
  return (i32)lesser(greater(broad_weight_per_doubling * doublings, 0.0F), most_broad_weight);
}

FUNCTION void plan_level(const Level* level, i64 only, i32 unused) {
  GLOBAL Summary* const summary = level->summary;
  summary->broad_weight = broad_weight_for(summary, level->coarser_summary);
  const f32 contrast = (f32)summary->contrast_sum / (f32)CONTRAST_SAMPLES;
  summary->half_saturation = greater(saturation * contrast, least_saturation);
  const f32 contrast_in_residuals = contrast * (127 * RESIDUAL_UNITS) / summary->half_saturation;
  summary->least_noise = greater(interpolation_noise * contrast_in_residuals, 1.0F);
  summary->noise = summary->least_noise;
  expect_motion(level);
}

// From here on, `line` counts the rows of all planes, with their padding.
FUNCTION i64 plane_of_line(const Plan* plan, i64 line) { return line / (plan->height + 2 * PADDING_ROWS); }
FUNCTION i32 row_of_line(const Plan* plan, i64 line) {
  return clamp((i32)(line % (plan->height + 2 * PADDING_ROWS)) - PADDING_ROWS, 0, plan->height - 1);
}

FUNCTION void write_texture(const Level* level, i64 line, i32 x, bool is_near_end, u8 grey) {
  const Plan* plan = &level->plan;
  GLOBAL u8* const pixel = level->textures + line * texture_pitch(level) + PADDING_COLUMNS + x;
  *pixel = grey;
  if (!is_near_end || (x > 0 && x < plan->width - 1)) return;
  for (i32 out = 1; out <= PADDING_COLUMNS; ++out) {
    if (x == 0) pixel[-out] = grey;
    if (x == plan->width - 1) pixel[out] = grey;
  }
}

FUNCTION void make_texture(const Level* level, i64 line, i32 x, bool is_near_end) {
  const Plan* plan = &level->plan;
  const i32 value = band_passed(level, plane_of_line(plan, line), row_of_line(plan, line), x, is_near_end,
                                level->summary->broad_weight);
  const f32 part = (f32)value / ((f32)magnitude(value) + level->summary->half_saturation);
  write_texture(level, line, x, is_near_end, (u8)(i32)fma(part, 127.0F, 128.5F));
}

// The brightness itself, in 8 bits. A slight blur takes the edge off noise and a fine ground.
FUNCTION void make_plain_texture(const Level* level, i64 line, i32 x, bool is_near_end) {
  const Plan* plan = &level->plan;
  const GLOBAL i16* image = level->images + plane_of_line(plan, line) * plan->height * plan->width;
  const i32 brightness =
      blurred(image, plan->height, plan->width, row_of_line(plan, line), x, is_near_end, 6, 1, 0) >> 6;
  write_texture(level, line, x, is_near_end, (u8)((brightness >> PLAIN_SHIFT) + 128));
}
