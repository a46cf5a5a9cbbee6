// The steps of `segment` that treat each sample alone. A tile is a run of consecutive samples.

// A work-item past the end reads the last sample, so that no load waits on a branch.
#define FOR_OWN_SAMPLES(k) UNROLL for (i32 k = 0; k < SAMPLES_PER_ITEM; ++k)
#define own_index(k) (((first_tile + group_id()) * SAMPLES_PER_ITEM + (k)) * GROUP_SIZE + local_id())
#define own_sample(array, k) (array)[min(own_index(k), count - 1)]

FUNCTION REAL above_base(T sample, T base) {
#if IS_WIDE_INTEGER
  const f32 distance = (f32)((u64)max(sample, base) - (u64)min(sample, base));
  return sample < base ? -distance : distance;
#else
  return IS_BOOL ? (REAL)(sample != 0) : (REAL)sample;
#endif
}

KERNEL void to_brightness(i64 first_tile, IN(image), IN(field), OUT(out), i64 count, T base, REAL origin,
                          REAL scale, i32 has_field) {
  OPEN(const T, image);
  OPEN(const u8, field);
  OPEN(f32, out);
  REAL values[SAMPLES_PER_ITEM];
  FOR_OWN_SAMPLES(k) values[k] = above_base(own_sample(image, k), base);
  FOR_OWN_SAMPLES(k) {
    const f32 brightness =
        clamp((f32)(values[k] * scale - origin * scale), -MOST_BRIGHTNESS, MOST_BRIGHTNESS);
    const bool is_sample = isfinite(values[k]) && (has_field == 0 || own_sample(field, k) != 0);
    if (own_index(k) < count) out[own_index(k)] = is_sample ? brightness : 0.0f;
  }
}

// Samples outside the mask are never read, which saves most of the traffic.
KERNEL void cut_mask(i64 first_tile, IN(values), IN(others), IN(within), OUT(out), i64 count, Cut cut,
                     i32 has_others, i32 has_within) {
  OPEN(const f32, values);
  OPEN(const f32, others);
  OPEN(const u8, within);
  OPEN(u8, out);
  bool is_kept[SAMPLES_PER_ITEM];
  FOR_OWN_SAMPLES(k) is_kept[k] = has_within == 0 || own_sample(within, k) != 0;
  f32 own_values[SAMPLES_PER_ITEM];
  f32 own_others[SAMPLES_PER_ITEM];
  FOR_OWN_SAMPLES(k) {
    own_values[k] = is_kept[k] ? own_sample(values, k) : 0.0f;
    own_others[k] = is_kept[k] && has_others != 0 ? own_sample(others, k) : 0.0f;
  }
  FOR_OWN_SAMPLES(k) {
    if (own_index(k) < count) out[own_index(k)] = is_kept[k] && passes(own_values[k], own_others[k], cut);
  }
}
