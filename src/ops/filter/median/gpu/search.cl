// Medians of large windows, by a radix selection on bit planes. The median's bits are found from the highest
// down: count the candidates that have the bit, and keep those on the median's side.
//
// The candidates are a bit mask that starts as the window, so a footprint costs no more than its box. A team
// of TEAM work-items finds one median, and each of them keeps WORDS words of the mask.

#define RESULTS_PER_TILE (GROUP_SIZE / TEAM)

// Only the largest windows have more words than there are registers.
#if WORDS <= 32
#define EACH_WORD UNROLL for (i32 w = 0; w < WORDS; ++w)
#else
#define EACH_WORD for (i32 w = 0; w < WORDS; ++w)
#endif

FUNCTION u32 team_sum(u32 value, Scratch scratch) {
#if TEAM > WARP_SIZE
  return group_sum_u32(value, scratch);
#else
  UNROLL for (i32 distance = 1; distance < TEAM; distance *= 2) {
    value += shuffle_u32(value, lane_id() ^ distance, scratch);
  }
  return value;
#endif
}

FUNCTION void store_sample(GLOBAL u8* out, i64 place, u64 sample, i64 bytes) {
  if (bytes == 1) out[place] = (u8)sample;
  if (bytes == 2) ((GLOBAL u16*)out)[place] = (u16)sample;
  if (bytes == 4) ((GLOBAL u32*)out)[place] = (u32)sample;
  if (bytes == 8) ((GLOBAL u64*)out)[place] = sample;
}

// `results` walks the block. Its operands are a result's offset in `out`, and its row and position in the
// planes.
KERNEL void median_by_search(Shuffle tiles, IN(planes), IN(seen), IN(window), OUT(out), AxisTable results,
                             i64 result_count, i64 rows, i64 plane_entries, i64 window_count, KeyCode code) {
  OPEN(const u64, planes);
  OPEN(const u32, seen);
  OPEN(const WindowWord, window);
  OPEN(u8, out);
  GROUP_SCRATCH;

  // Teams past the end repeat the last result, as all must reach the sums.
  const i64 result = own_tile(tiles) * RESULTS_PER_TILE + local_id() / TEAM;
  const Offsets at = axis_offsets(&results, min(result, result_count - 1));
  const i32 member = local_id() % TEAM;
  const u32 shift = (u32)at.of[2] % SPAN_STEP;
  const u32 corner = (u32)at.of[2] / SPAN_STEP * (u32)rows + (u32)at.of[1];
  u32 entries[WORDS];
  u32 candidates[WORDS];
  EACH_WORD {
    entries[w] = corner + window[w * TEAM + member].entry;
    candidates[w] = window[w * TEAM + member].members;
  }

  // A bit that is the same in every key needs no search. The plane of NaN comes first, if there is any.
  const i32 key_bits = 8 * (i32)code.bytes;
  const u64 set = (u64)seen[SEEN_SET + 1] << 32 | seen[SEEN_SET];
  const u64 varying = set & ((u64)seen[SEEN_CLEAR + 1] << 32 | seen[SEEN_CLEAR]);
  u64 median = set & ~varying;
  bool has_nan = false;
  // The median is the candidate with this place, counting from 1 for the greatest.
  u32 place = (u32)(window_count + 1) / 2;
  NO_UNROLL for (i32 bit = seen[SEEN_NAN] != 0 ? key_bits : key_bits - 1; bit >= 0; --bit) {
    if (bit < key_bits && (varying >> bit & 1) == 0) continue;
    const u32 plane = bit * (u32)plane_entries;
    u32 bits[WORDS];
    u32 ones = 0;
    EACH_WORD {
      bits[w] = (u32)(planes[plane + entries[w]] >> shift);
      ones += popcount32(bits[w] & candidates[w]);
    }
    ones = team_sum(ones, scratch);

    const bool is_set = bit < key_bits && ones >= place;
    if (bit == key_bits) has_nan = ones > 0;
    if (is_set) median |= (u64)1 << bit;
    if (!is_set) place -= ones;
    const u32 flip = is_set ? 0 : ~0u;
    EACH_WORD candidates[w] &= bits[w] ^ flip;
  }
  // A float32 does not fill this Key, so its sign is widened.
  const Key key = has_nan ? code.nan : median;
  const Key widened = key < code.order.float_sign ? key | ~code.order.last : key;
  if (member == 0 && result < result_count) store_sample(out, at.of[0], from_key(widened, &code), code.bytes);
}
