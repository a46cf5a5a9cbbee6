// The steps of the path for non-finite samples. Each tile covers SAMPLES_PER_TILE elements of dense arrays.

#define FOR_EACH_INDEX(index, count)                                           \
  for (i64 index = (first_tile + group_id()) * SAMPLES_PER_TILE + local_id(),  \
           end = min((first_tile + group_id() + 1) * SAMPLES_PER_TILE, count); \
       index < end; index += GROUP_SIZE)

KERNEL void gaussian_make_mask(i64 first_tile, IN(values), OUT(mask), OUT(summaries), i64 count) {
  SHARED Summary each[GROUP_SIZE];
  OPEN(const Real, values);
  OPEN(u8, mask);
  OPEN(Summary, summaries);
  Summary mine = {REAL_MAX, -REAL_MAX, 0};
  FOR_EACH_INDEX(index, count) {
    mask[index] = (u8)mask_of(values[index]);
    mine = merge_summaries(mine, summary_of(values[index]));
  }
  each[local_id()] = mine;
  sync_group();
  if (local_id() == 0) {
    for (i32 other = 1; other < GROUP_SIZE; ++other) mine = merge_summaries(mine, each[other]);
    summaries[first_tile + group_id()] = mine;
  }
}

KERNEL void gaussian_extract(i64 first_tile, IN(values), OUT(samples), i32 layer, i64 count) {
  OPEN(const Real, values);
  OPEN(Real, samples);
  FOR_EACH_INDEX(index, count) samples[index] = layer_value(values[index], layer);
}

KERNEL void gaussian_dilate(i64 first_tile, IN(mask), OUT(wider), Dilation step, i64 count) {
  OPEN(const u8, mask);
  OPEN(u8, wider);
  FOR_EACH_INDEX(index, count) wider[index] = dilated(mask, index, &step);
}

KERNEL void gaussian_join(i64 first_tile, IN(ordinary), IN(no_data), IN(weights), IN(mask), INOUT(values),
                          JoinOptions how, i64 count) {
  OPEN(const Real, ordinary);
  OPEN(const Real, no_data);
  OPEN(const Real, weights);
  OPEN(const u8, mask);
  OPEN(Real, values);
  FOR_EACH_INDEX(index, count) {
    values[index] = joined(ordinary[index], no_data[index], weights[index], mask[index], values[index], &how);
  }
}
