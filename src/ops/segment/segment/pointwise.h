// Shared by the host and the kernels.

// A sample passes if it is above `floor`, and above `gain` times another array's sample plus `offset`.
// That other sample must be above `other_floor`, and counts as at most `most_other`.
typedef struct {
  f32 floor;
  f32 gain;
  f32 offset;
  f32 other_floor;
  f32 most_other;
} Cut;

FUNCTION bool passes(f32 value, f32 other, Cut cut) {
  const f32 relative = cut.gain * (other < cut.most_other ? other : cut.most_other) + cut.offset;
  const f32 least = relative > cut.floor ? relative : cut.floor;
  return value > (other > cut.other_floor ? least : INFINITY);
}

// Far from overflow, even in the sums of a filter.
#define MOST_BRIGHTNESS 1e18f
