// Shared by the host and the kernel: the levels that a Distribution counts, and their bins.

// A bin is a float's sign, exponent and first four bits, so sixteen span an octave. Such bins need no pass to
// find a range, and resolve dim objects beside the brightest debris.
enum { LEVEL_BINS = 4096, IGNORED_LEVEL_BITS = 19, LEVEL_AXES = 3 };
// The bits of 2^-64. Anything less counts as 0.
#define LEAST_LEVEL_BITS 0x1f800000

// A dense array of values, whose axes run from the fastest. A level is a value less its background.
typedef struct {
  u32 extent[LEVEL_AXES];
  // How far along each axis a sample looks for a lower level, or 0.
  u32 reach[LEVEL_AXES];
  i64 stride[LEVEL_AXES];
  i64 background_stride[LEVEL_AXES];
  // Any higher background counts as this.
  f32 most_background;
  i32 has_background;
} LevelRule;

// From a sample on along the first axis: the samples themselves, and then those within their reach along each
// other axis.
typedef struct {
  i64 first;
  // The samples after the first, or plenty.
  i32 room;
  const GLOBAL f32* values[LEVEL_AXES];
  const GLOBAL f32* background[LEVEL_AXES];
} Stretch;

FUNCTION i32 bin_of_level(f32 level) {
  const i32 bits = (i32)f32_bits(level);
  const i32 above_least = max(bits & 0x7fffffff, LEAST_LEVEL_BITS) - LEAST_LEVEL_BITS;
  const i32 from_middle = min(above_least >> IGNORED_LEVEL_BITS, LEVEL_BINS / 2 - 1);
  return LEVEL_BINS / 2 + (bits < 0 ? ~from_middle : from_middle);
}

FUNCTION Stretch stretch_at(const GLOBAL f32* values, const GLOBAL f32* background, const u32* at,
                            const LevelRule* rule) {
  Stretch stretch;
  stretch.first = at[0] + at[1] * rule->stride[1] + at[2] * rule->stride[2];
  stretch.room = (i32)min(rule->extent[0] - 1 - at[0], 1U << 30);
  stretch.values[0] = values + stretch.first;
  stretch.background[0] = background + at[0] * rule->background_stride[0] +
                          at[1] * rule->background_stride[1] + at[2] * rule->background_stride[2];
  UNROLL for (i32 axis = 1; axis < LEVEL_AXES; ++axis) {
    const u32 steps = min(rule->reach[axis], rule->extent[axis] - 1 - at[axis]);
    stretch.values[axis] = stretch.values[0] + steps * rule->stride[axis];
    stretch.background[axis] = stretch.background[0] + steps * rule->background_stride[axis];
  }
  return stretch;
}

FUNCTION f32 level_in(const Stretch* stretch, i32 row, i32 x, const LevelRule* rule) {
  const f32 value = stretch->values[row][x];
  if (rule->has_background == 0) return value;
  const f32 background = stretch->background[row][x];
  return value - (background < rule->most_background ? background : rule->most_background);
}
