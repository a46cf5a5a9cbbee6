// How a piece of the first texture is compared with another at a sub-pixel displacement.

enum {
  /// The four weights of the interpolation add up to this, as does the greatest weight of a residual.
  WEIGHT_BITS = 7,
  FULL_WEIGHT = 1 << WEIGHT_BITS,
  LEAST_WEIGHT = 4,
  /// Takes an interpolated difference to RESIDUAL_UNITS.
  RESIDUAL_SHIFT = 5,
  /// A residual's penalty grows this many times more slowly beyond the knee, as large ones come from
  /// occlusion more often than from a wrong vector.
  OUTLIER_DISCOUNT = 4,
  NO_KNEE = 255 * RESIDUAL_UNITS
};

typedef struct {
  // From a pixel of the first frame to the upper left of the four that it lands among.
  i64 offset;
  i32 upper_left;
  i32 upper_right;
  i32 lower_left;
  i32 lower_right;
  // The pixels that are compared.
  i32 top;
  i32 bottom;
  i32 left;
  i32 right;
} Comparison;

// Pixels that leave the frame are left out. So are those next to an edge, which the filters distort, where
// there are enough others.
FUNCTION Comparison comparison_with(const Level* level, i32 frame, Motion motion) {
  const Plan* plan = &level->plan;
  const i32 dropped = (i32)PIXEL_BITS - WEIGHT_BITS;
  const i32 u = (motion.u + (1 << dropped) / 2) >> dropped;
  const i32 v = (motion.v + (1 << dropped) / 2) >> dropped;
  const i32 across = u & (FULL_WEIGHT - 1);
  const i32 down = v & (FULL_WEIGHT - 1);
  const i32 both = (across * down + FULL_WEIGHT / 2) >> WEIGHT_BITS;
  const i32 dx = (u + FULL_WEIGHT / 2) >> WEIGHT_BITS;
  const i32 dy = (v + FULL_WEIGHT / 2) >> WEIGHT_BITS;
  const i32 edge_y = min((i32)BLUR_REACH, plan->height / 6);
  const i32 edge_x = min((i32)BLUR_REACH, plan->width / 6);
  const Comparison comparison = {frame * plan->channels * texture_plane(level) +
                                     (i64)(v >> WEIGHT_BITS) * texture_pitch(level) + (u >> WEIGHT_BITS),
                                 FULL_WEIGHT - across - down + both,
                                 across - both,
                                 down - both,
                                 both,
                                 edge_y + max(-dy, 0),
                                 plan->height - edge_y - max(dy, 0),
                                 edge_x + max(-dx, 0),
                                 plan->width - edge_x - max(dx, 0)};
  return comparison;
}

// The part of a run that is compared. Its length is not positive if there is none.
FUNCTION ShortRun compared_part(const Comparison* comparison, ShortRun run) {
  const i32 x = max(run.x, comparison->left);
  const bool is_inside = run.y >= comparison->top && run.y < comparison->bottom;
  const ShortRun part = {run.y, x, is_inside ? min(run.x + run.length, comparison->right) - x : 0};
  return part;
}

typedef struct {
  // Times OUTLIER_DISCOUNT.
  i64 penalty;
  i32 pixels;
} Mismatch;

// Sums over a piece of the weight of each residual r times products of it and the central differences x and
// y.
enum { SUM_XX, SUM_XY, SUM_YY, SUM_XR, SUM_YR, MOMENTS };
typedef struct {
  i64 of[MOMENTS];
  Mismatch mismatch;
} Moments;
