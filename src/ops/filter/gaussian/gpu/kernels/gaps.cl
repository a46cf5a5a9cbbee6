// The steps of the path for gaps, on dense arrays. A tile is `turns` batches of samples for each work-item.

#define BATCH 8
#define FOR_EACH_IN_BATCH(i) UNROLL for (i32 i = 0; i < BATCH; ++i)
#define is_finite(x) (fabs(x) <= REAL_MAX)

KERNEL void gaussian_split(i64 first_tile, IN(values), IN(mask), OUT(sums), OUT(weights), OUT(seeds),
                           OUT(summaries), SplitOptions how, i32 turns) {
  GROUP_SCRATCH;
  SHARED Summary each[GROUP_SIZE];
  OPEN(const Real, values);
  OPEN(const u8, mask);
  OPEN(Real, sums);
  OPEN(u8, weights);
  OPEN(u32, seeds);
  OPEN(Summary, summaries);
  const i64 half_words = (how.count + 63) / 64 * 2;
  Summary mine = empty_summary();
  i32 kinds = 0;
  NO_UNROLL for (i32 turn = 0; turn < turns; ++turn) {
    const i64 first = ((first_tile + group_id()) * turns + turn) * (BATCH * GROUP_SIZE) + local_id();
    const i32 left = (i32)clamp(how.count - first, (i64)0, (i64)BATCH * GROUP_SIZE);
    Real samples[BATCH];
    u8 counts[BATCH];
    FOR_EACH_IN_BATCH(i) {
      const bool exists = i * GROUP_SIZE < left;
      samples[i] = exists ? values[first + i * GROUP_SIZE] : 0;
      counts[i] = exists && how.has_mask ? mask[first + i * GROUP_SIZE] : exists;
    }
    u32 first_seeds = 0;
    u32 second_seeds = 0;
    FOR_EACH_IN_BATCH(i) {
      const i64 index = first + i * GROUP_SIZE;
      const Real sample = samples[i];
      const bool is_valid = counts[i] != 0 && is_finite(sample);
      if (is_valid) {
        mine.low = fmin(mine.low, sample);
        mine.high = fmax(mine.high, sample);
        first_seeds |= (u32)how.omits << i;
      } else if (counts[i] != 0) {
        mine.first = min(mine.first, index);
        mine.last = index;
        kinds |= sample != sample ? HAS_NAN : HAS_INFINITY;
        first_seeds |= (u32)(!how.omits && !(sample < 0)) << i;
        second_seeds |= (u32) !(sample > 0) << i;
      } else if (i * GROUP_SIZE < left) {
        kinds |= HAS_MASKED;
      }
      if (!how.writes || i * GROUP_SIZE >= left) continue;
      sums[index] = is_valid ? sample * how.scale : 0;
      weights[index] = is_valid;
    }
    NO_UNROLL for (i32 i = 0; i < (how.writes ? BATCH : 0); ++i) {
      const u32 first_votes = warp_ballot(first_seeds >> i & 1, scratch);
      const u32 second_votes = warp_ballot(second_seeds >> i & 1, scratch);
      const i64 half_word = (first + i * GROUP_SIZE) / WARP_SIZE;
      if (lane_id() < 2 && half_word < half_words)
        seeds[lane_id() * half_words + half_word] = lane_id() == 0 ? first_votes : second_votes;
    }
  }

  mine.kinds = kinds;
  each[local_id()] = mine;
  NO_UNROLL for (i32 count = GROUP_SIZE / 2; count > 0; count /= 2) {
    sync_group();
    if (local_id() < count) each[local_id()] = merge_summaries(each[local_id()], each[local_id() + count]);
  }
  if (local_id() == 0) summaries[first_tile + group_id()] = each[0];
}

KERNEL void gaussian_dilate(i64 first_tile, IN(bits), OUT(wider), Dilation step, i64 words) {
  OPEN(const u64, bits);
  OPEN(u64, wider);
  const i64 word = (first_tile + group_id()) * GROUP_SIZE + local_id();
  if (word < words) wider[word] = dilated(bits, words, word, (i64)((u64)word * 64 % (u64)step.period), &step);
}

// Replaces the filtered sums with the results. Most often that is to leave them, which takes no traffic.
KERNEL void gaussian_join(i64 first_tile, IN(values), IN(mask), INOUT(sums), IN(weights), IN(bits), IN(steps),
                          JoinOptions how) {
  OPEN(const Real, values);
  OPEN(const u8, mask);
  OPEN(Real, sums);
  OPEN(const Real, weights);
  OPEN(const u64, bits);
  OPEN(const Dilation, steps);
  const i64 first = (first_tile + group_id()) * (BATCH * GROUP_SIZE) + local_id();
  const i32 left = (i32)clamp(how.count - first, (i64)0, (i64)BATCH * GROUP_SIZE);
  const GLOBAL u32* const plus = (const GLOBAL u32*)(bits + how.dilated[0]) + first / WARP_SIZE;
  const GLOBAL u32* const minus = (const GLOBAL u32*)(bits + how.dilated[1]) + first / WARP_SIZE;

  // Find the results that need no mean.
  u32 pending = 0;
  Real weight[BATCH];
  u8 counts[BATCH];
  u32 has_plus[BATCH];
  u32 has_minus[BATCH];
  FOR_EACH_IN_BATCH(i) {
    const bool exists = i * GROUP_SIZE < left;
    weight[i] = exists && how.has_weights ? weights[first + i * GROUP_SIZE] : 1;
    counts[i] = exists && how.has_mask ? mask[first + i * GROUP_SIZE] : 1;
    has_plus[i] = exists && how.has_seeds ? plus[i * WARPS_PER_GROUP] >> lane_id() & 1 : how.omits;
    has_minus[i] = exists && how.has_seeds ? minus[i * WARPS_PER_GROUP] >> lane_id() & 1 : how.omits;
  }
  FOR_EACH_IN_BATCH(i) {
    if (i * GROUP_SIZE >= left) continue;
    if (counts[i] == 0) {
      sums[first + i * GROUP_SIZE] = 0;
    } else if (how.omits ? !has_plus[i] : has_plus[i] | has_minus[i]) {
      sums[first + i * GROUP_SIZE] = spoiled(has_plus[i], has_minus[i], &how);
    } else if (weight[i] != 1 || how.scale != 1 || how.tie_rounding != 0) {
      pending |= 1u << i;
    }
  }
  if (pending == 0) return;

  // Take the means where the sample itself is valid.
  Real sum[BATCH];
  Real sample[BATCH];
  FOR_EACH_IN_BATCH(i) {
    sum[i] = (pending >> i & 1) != 0 ? sums[first + i * GROUP_SIZE] : 0;
    sample[i] = (pending >> i & 1) != 0 ? values[first + i * GROUP_SIZE] : NAN;
  }
  FOR_EACH_IN_BATCH(i) {
    if (!is_finite(sample[i])) continue;
    sums[first + i * GROUP_SIZE] = weighted_mean(sum[i], weight[i], sample[i], &how);
    pending &= ~(1u << i);
  }

  // Fill the gaps.
  NO_UNROLL for (i64 index = first; pending != 0; pending >>= 1, index += GROUP_SIZE) {
    if ((pending & 1) == 0) continue;
    const i64 seed = seed_of(index, bits, how.words, steps, how.dilations);
    sums[index] = weighted_mean(sums[index], weights[index], seed < 0 ? how.outside : values[seed], &how);
  }
}
