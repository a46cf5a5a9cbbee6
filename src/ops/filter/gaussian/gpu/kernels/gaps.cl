// The steps of the path for gaps, on dense arrays. A tile is `turns` batches of samples for each work-item.

#define BATCH 8
#define FOR_EACH_IN_BATCH(i) UNROLL for (i32 i = 0; i < BATCH; ++i)
#define is_finite(x) (fabs(x) <= REAL_MAX)

// Splitting takes QUAD consecutive samples at a time, whose bytes are one word.
#define QUAD 4
#define QUADS_PER_BATCH (BATCH / QUAD)
#define FOR_EACH_IN_QUAD(i) UNROLL for (i32 i = 0; i < QUAD; ++i)
#define FOR_EACH_PACK_IN_QUAD(i) UNROLL for (i32 i = 0; i < QUAD * REAL_BYTES / PACK_BYTES; ++i)

typedef union {
  Pack pack[QUAD * REAL_BYTES / PACK_BYTES];
  Real item[QUAD];
} Quad;

// The bytes of a mask for a quad, of which the array has `left` samples. Any others are 0.
FUNCTION u32 load_counts(const GLOBAL u8* mask, bool has_mask, i32 left) {
  if (left >= QUAD) return has_mask ? *(const GLOBAL u32*)mask : 0x01010101u;
  u32 counts = 0;
  NO_UNROLL for (i32 i = 0; i < left; ++i) counts |= (u32)(has_mask ? mask[i] : 1) << 8 * i;
  return counts;
}

FUNCTION Quad load_quad(const GLOBAL Real* values, u32 counts, i32 left) {
  Quad quad;
  FOR_EACH_IN_QUAD(i) quad.item[i] = 0;
  if (counts != 0 && left >= QUAD) {
    FOR_EACH_PACK_IN_QUAD(i) quad.pack[i] = load_pack((const GLOBAL Pack*)values + i);
  } else if (counts != 0) {
    FOR_EACH_IN_QUAD(i) quad.item[i] = i < left ? values[i] : 0;
  }
  return quad;
}

FUNCTION void store_quad(Quad quad, u32 are_valid, i32 left, GLOBAL Real* sums, GLOBAL u8* weights) {
  if (left >= QUAD) {
    FOR_EACH_PACK_IN_QUAD(i) store_pack((GLOBAL Pack*)sums + i, quad.pack[i]);
    *(GLOBAL u32*)weights = are_valid;
    return;
  }
  FOR_EACH_IN_QUAD(i) {
    if (i >= left) break;
    sums[i] = quad.item[i];
    weights[i] = (u8)(are_valid >> 8 * i);
  }
}

// All its arrays start on a pack.
KERNEL void gaussian_split(i64 first_tile, IN(values), IN(mask), OUT(sums), OUT(weights), OUT(seeds),
                           OUT(summaries), SplitOptions how, i32 turns) {
  GROUP_SCRATCH;
  SHARED Summary each[GROUP_SIZE];
  OPEN(const Real, values);
  OPEN(const u8, mask);
  OPEN(Real, sums);
  OPEN(u8, weights);
  OPEN(u8, seeds);
  OPEN(Summary, summaries);
  const i64 bytes_per_set = (how.count + 63) / 64 * 8;
  Summary mine = empty_summary();
  i32 kinds = 0;
  NO_UNROLL for (i32 turn = 0; turn < turns; ++turn) {
    // Read a batch.
    const i64 start = ((first_tile + group_id()) * turns + turn) * (BATCH * GROUP_SIZE) + local_id() * QUAD;
    const i32 all_left = (i32)clamp(how.count - start, (i64)0, (i64)BATCH * GROUP_SIZE);
    u32 counts[QUADS_PER_BATCH];
    Quad quads[QUADS_PER_BATCH];
    UNROLL for (i32 q = 0, at = 0; q < QUADS_PER_BATCH; ++q, at += QUAD * GROUP_SIZE) counts[q] =
        load_counts(mask + start + at, how.has_mask, all_left - at);
    UNROLL for (i32 q = 0, at = 0; q < QUADS_PER_BATCH; ++q, at += QUAD * GROUP_SIZE) quads[q] =
        load_quad(values + start + at, counts[q], all_left - at);

    // Sort its samples. Each quad has a byte for the seeds of either set, and fills half of it.
    u32 own_seeds = 0;
    UNROLL for (i32 q = 0, at = 0; q < QUADS_PER_BATCH; ++q, at += QUAD * GROUP_SIZE) {
      u32 are_valid = 0;
      u32 quad_seeds = 0;
      FOR_EACH_IN_QUAD(i) {
        const Real sample = quads[q].item[i];
        const bool is_counted = (counts[q] >> 8 * i & 0xff) != 0;
        const bool is_valid = is_counted && is_finite(sample);
        if (is_valid) {
          mine.low = fmin(mine.low, sample);
          mine.high = fmax(mine.high, sample);
          are_valid |= 1u << 8 * i;
          quad_seeds |= (u32)how.omits << i;
        } else if (is_counted) {
          mine.first = min(mine.first, start + at + i);
          mine.last = start + at + i;
          kinds |= sample != sample ? HAS_NAN : HAS_INFINITY;
          quad_seeds |= ((u32)(!how.omits && !(sample < 0)) | (u32) !(sample > 0) << 8) << i;
        } else if (at + i < all_left) {
          kinds |= HAS_MASKED;
        }
        quads[q].item[i] = is_valid ? sample * how.scale : 0;
      }
      own_seeds |= quad_seeds << 16 * q;
      if (how.writes) store_quad(quads[q], are_valid, all_left - at, sums + start + at, weights + start + at);
    }

    // Neighbours join their halves, and each writes the bytes of one set.
    const i32 set = lane_id() & 1;
    const u32 other_seeds = shuffle_u32(own_seeds, lane_id() ^ 1, scratch);
    const u32 both = set == 0 ? own_seeds | other_seeds << QUAD : other_seeds | own_seeds << QUAD;
    UNROLL for (i32 q = 0; q < QUADS_PER_BATCH; ++q) {
      const i64 byte = (start + q * QUAD * GROUP_SIZE) >> 3;
      if (how.writes && byte < bytes_per_set)
        seeds[set * bytes_per_set + byte] = (u8)(both >> (16 * q + 8 * set));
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
    counts[i] = exists && how.has_mask ? mask[first + i * GROUP_SIZE] : 1;
    has_plus[i] = exists && how.has_seeds ? plus[i * WARPS_PER_GROUP] >> lane_id() & 1 : how.omits;
    has_minus[i] = exists && how.has_seeds ? minus[i * WARPS_PER_GROUP] >> lane_id() & 1 : how.omits;
  }
  FOR_EACH_IN_BATCH(i) {
    weight[i] =
        i * GROUP_SIZE < left && how.has_weights && counts[i] != 0 ? weights[first + i * GROUP_SIZE] : 1;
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
