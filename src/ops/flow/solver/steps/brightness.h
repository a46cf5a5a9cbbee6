// Puts samples of any type and range on one scale. An image's samples are even, but for one that was NaN.

enum { NAN_BRIGHTNESS = 1, USUAL_BRIGHTNESS_RANGE = 1 << 14 };

// `deviation` is from the middle of the frames' usual range, in halves of that range. Beyond it brightness
// grows as a logarithm, so that a rare bright object keeps its texture and a hot pixel cannot outweigh a
// scene.
FUNCTION i16 brightness_of(f32 deviation) {
  const f32 size = deviation < 0 ? -deviation : deviation;
  const f32 capped = size < 1000 ? size : 1000;
  const i32 bend = USUAL_BRIGHTNESS_RANGE / 4;
  const i32 linear = (i32)(capped * (f32)bend);
  // The bits of a float rise as its logarithm. This starts with the same slope.
  const i32 logarithmic = bend + ((i32)(f32_bits(fma(capped, 4.0F, -3.0F)) - f32_bits(1.0F)) >> 13);
  const i32 halved = linear < bend ? linear : logarithmic;
  const i32 brightness = deviation < 0 ? -2 * halved : 2 * halved;
  return (i16)(deviation != deviation ? (i32)NAN_BRIGHTNESS : brightness);
}

// Nearby integers keep their difference whatever their size, and that of floats cannot overflow.
#define integer_deviation(sample, middle, half_range)                                                     \
  (((sample) > (middle) ? (f32)((u64)(sample) - (u64)(middle)) : -(f32)((u64)(middle) - (u64)(sample))) / \
   (half_range))
#define float_deviation(sample, middle, half_range) (2 * (f32)(((sample) / 2 - (middle) / 2) / (half_range)))
