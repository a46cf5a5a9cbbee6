// The two sums over a piece's pixels, one sample at a time. cpu/pixel_sums.h has them in vectors.

FUNCTION i32 residual_at(const GLOBAL u8* pixel, const Comparison* comparison, i32 pitch) {
  const GLOBAL u8* const upper = pixel + comparison->offset;
  const i32 other = comparison->upper_left * upper[0] + comparison->upper_right * upper[1] +
                    comparison->lower_left * upper[pitch] + comparison->lower_right * upper[pitch + 1];
  return (other - FULL_WEIGHT * *pixel + (1 << RESIDUAL_SHIFT) / 2) >> RESIDUAL_SHIFT;
}

FUNCTION Mismatch sum_mismatch(const Level* level, Piece piece, const Comparison* comparison, i32 knee) {
  const i32 pitch = texture_pitch(level);
  Mismatch sum = {0, 0};
  for (i64 index = piece.begin; index < piece.end; ++index) {
    const ShortRun run = compared_part(comparison, level->runs[index]);
    if (run.length <= 0) continue;
    sum.pixels += run.length;
    for (i32 channel = 0; channel < level->plan.channels; ++channel) {
      const GLOBAL u8* const first = texture_of(level, 0, channel) + (i64)run.y * pitch + run.x;
      i32 penalty = 0;
      // The padding makes it safe to read a whole run, so no load waits for a branch.
      UNROLL for (i32 i = 0; i < RUN_PIXELS; ++i) {
        const i32 size = magnitude(residual_at(first + i, comparison, pitch));
        penalty += (i32)(i < run.length) * (size + (OUTLIER_DISCOUNT - 1) * min(size, knee));
      }
      sum.penalty += penalty;
    }
  }
  return sum;
}

// A residual's weight falls as a parabola, to the least at `cutoff`.
FUNCTION Moments sum_moments(const Level* level, Piece piece, const Comparison* comparison, i32 cutoff) {
  const i32 pitch = texture_pitch(level);
  const i32 scale = 32767 / cutoff;
  Moments sum = {{0, 0, 0, 0, 0}, {0, 0}};
  for (i64 index = piece.begin; index < piece.end; ++index) {
    const ShortRun run = compared_part(comparison, level->runs[index]);
    if (run.length <= 0) continue;
    sum.mismatch.pixels += run.length;
    for (i32 channel = 0; channel < level->plan.channels; ++channel) {
      const GLOBAL u8* const first = texture_of(level, 0, channel) + (i64)run.y * pitch + run.x;
      i32 of_run[MOMENTS] = {0, 0, 0, 0, 0};
      i32 sizes = 0;
      UNROLL for (i32 i = 0; i < RUN_PIXELS; ++i) {
        const i32 counts = (i32)(i < run.length);
        const i32 residual = residual_at(first + i, comparison, pitch);
        const i32 room = max(cutoff - magnitude(residual), 0) * scale;
        const i32 weight = counts * max(room * room >> (30 - WEIGHT_BITS), (i32)LEAST_WEIGHT);
        const i32 x = first[i + 1] - first[i - 1];
        const i32 y = first[i + pitch] - first[i - pitch];
        of_run[SUM_XX] += weight * x * x;
        of_run[SUM_XY] += weight * x * y;
        of_run[SUM_YY] += weight * y * y;
        of_run[SUM_XR] += weight * x * residual;
        of_run[SUM_YR] += weight * y * residual;
        sizes += counts * magnitude(residual);
      }
      UNROLL for (i32 which = 0; which < MOMENTS; ++which) sum.of[which] += of_run[which];
      sum.mismatch.penalty += OUTLIER_DISCOUNT * sizes;
    }
  }
  return sum;
}
