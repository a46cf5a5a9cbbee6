// The first pass: each sample's nearest site in its row, from a bit for each site. A tile is a word of bits
// for each work-item, and may span rows. Places count bits from the start of the tile.

#define FAR_AWAY (1 << 29)

typedef struct __attribute__((aligned(16))) {
  u32 sites;
  // From its first bit back to the site before, and from its last bit on to the next, within the row.
  i32 gap_before;
  i32 gap_after;
  // Its samples, counted from the tile's first.
  u16 start;
  u16 count;
} Word;

FUNCTION Key nearest_site(Word word, i32 bit, const GLOBAL u8* input, i64 index, Metric metric) {
  const u32 up_to = word.sites << (WORD_BITS - 1 - bit);
  const u32 from = word.sites >> bit;
  const i32 back = up_to != 0 ? leading_zeros32(up_to) : word.gap_before + bit;
  const i32 on = from != 0 ? lowest_bit(from) : word.gap_after + (WORD_BITS - 1 - bit);
  const i32 gap = min(back, on);
  if (gap > (i32)metric.reach) return no_site(metric);
  Key site = key_of_site(input, back <= on ? index - gap : index + gap, metric);
  if (back == on) site = lesser(site, key_of_site(input, index + gap, metric));
  return moved(site, (Gap)gap, metric);
}

KERNEL void search_rows(i64 first_tile, IN(mask), IN(input), OUT(out), i64 word_count, i64 row_words,
                        i64 width, Metric metric) {
  OPEN(const u32, mask);
  OPEN(const u8, input);
  OPEN(u8, out);
  GROUP_SCRATCH;
  SHARED Word words[GROUP_SIZE];
  // For the words that have sites, in turn: the last site of the one before, and the first of its own.
  SHARED i32 site_before[GROUP_SIZE + 1];
  SHARED i32 first_site[GROUP_SIZE + 1];

  const i64 first_word = (first_tile + group_id()) * GROUP_SIZE;
  const i64 first_column = first_word % row_words;
  const i64 first_sample = first_word / row_words * width + first_column * WORD_BITS;
  const bool exists = first_word + local_id() < word_count;
  const u32 sites = exists ? mask[first_word + local_id()] : 0;

  // List the sites that neighbouring words need.
  u32 listed;
  const i32 rank = (i32)group_scan_u32(sites != 0, &listed, scratch);
  const i32 place = local_id() * WORD_BITS;
  if (sites != 0) {
    site_before[rank + 1] = place + highest_bit(sites);
    first_site[rank] = place + lowest_bit(sites);
  }
  if (local_id() == 0) {
    site_before[0] = -FAR_AWAY;
    first_site[listed] = FAR_AWAY;
  }
  sync_group();

  // The ends of the lists come from the rest of the tile's first row, and of its last.
  const i64 reach_words = (metric.reach + WORD_BITS - 1) / WORD_BITS;
  const i64 words_left = max(word_count - first_word - GROUP_SIZE, (i64)0) % row_words;
  for (i32 i = -1 - local_id(); i >= -min(first_column, reach_words); i -= GROUP_SIZE) {
    const u32 others = mask[first_word + i];
    if (others != 0) atomic_max32(&site_before[0], i * WORD_BITS + highest_bit(others));
  }
  for (i32 i = GROUP_SIZE + local_id(); i < GROUP_SIZE + min(words_left, reach_words); i += GROUP_SIZE) {
    const u32 others = mask[first_word + i];
    if (others != 0) atomic_min32(&first_site[listed], i * WORD_BITS + lowest_bit(others));
  }
  sync_group();

  // Describe each word. A site in another row does not count.
  const i64 row = (first_column + local_id()) / row_words;
  const i64 x = (first_column + local_id() - row * row_words) * WORD_BITS;
  const i32 back = place - site_before[rank];
  const i32 on = first_site[rank + (sites != 0)] - place;
  const Word own = {sites, back <= x ? back : FAR_AWAY, on < width - x ? on - (WORD_BITS - 1) : FAR_AWAY,
                    (u16)(row * width + x - first_column * WORD_BITS),
                    (u16)(exists ? min(width - x, (i64)WORD_BITS) : 0)};
  words[local_id()] = own;
  sync_group();

  // A warp takes a word at a time, and each lane a bit.
  _Pragma("unroll 4") for (i32 i = 0; i < WARP_SIZE; ++i) {
    const Word word = words[i * WARPS_PER_GROUP + warp_id()];
    if (lane_id() >= word.count) continue;
    const i64 index = first_sample + (word.start + lane_id());
    const Key key = nearest_site(word, lane_id(), input, index, metric);
    store(out + index * stored_bytes(metric), metric.finishes ? result_of(key, metric) : key, metric);
  }
}
