// Writes the brightness of a dense frame [pixel, channel] of T as [channel, pixel].

KERNEL void flow_load(i64 first_tile, IN(frame), OUT(image), i64 pixels, i32 channels, Middle middle,
                      Range half_range) {
  OPEN(const T, frame);
  OPEN(i16, image);
  const i64 pixel = (first_tile + group_id()) * GROUP_SIZE + local_id();
  for (i32 channel = 0; channel < channels && pixel < pixels; ++channel) {
    const T stored = frame[pixel * channels + channel];
    const Middle sample = IS_BOOL ? stored != 0 : stored;
    image[channel * pixels + pixel] = brightness_of(deviation_of(sample, middle, half_range));
  }
}
