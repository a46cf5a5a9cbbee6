// Copies the samples whose keys start with one of a few prefixes, in any order. A tile gathers its own in
// local memory, so that one atomic finds room for them all.

typedef struct BinRule BinRule;

struct Taker {
  BinRule rule;
  LOCAL Bits* kept;
  LOCAL u32* count;
};

FUNCTION void take(Taker* taker, Bits sample, bool is_selected) {
  const Key prefix = sort_key_of(sample) >> taker->rule.low_bits;
  bool is_wanted = false;
  UNROLL for (i32 i = 0; i < MOST_PREFIXES; ++i) is_wanted |= prefix == (Key)taker->rule.prefixes[i];
  if (is_wanted && is_selected) taker->kept[atomic_add32(taker->count, 1u)] = sample;
}

KERNEL void collect(Shuffle tiles, IN(values), IN(mask), Tiling tiling, BinRule rule, INOUT(total), u32 room,
                    OUT(collected)) {
  OPEN(const Bits, values);
  OPEN(const u8, mask);
  OPEN(u32, total);
  OPEN(Bits, collected);
  SHARED Bits kept[ROUNDS * ROUND_SAMPLES];
  SHARED u32 count;
  SHARED u32 start;
  if (local_id() == 0) count = 0;
  sync_group();

  Taker taker = {rule, kept, &count};
  take_tile(&taker, tile_at(own_tile(tiles), tiling, values, mask));
  sync_group();

  if (local_id() == 0) start = count != 0 ? atomic_add32(total, count) : 0;
  sync_group();
  // There is room, unless the samples have changed since they were counted.
  for (u32 i = local_id(); i < count && start + i < room; i += GROUP_SIZE) collected[start + i] = kept[i];
}
