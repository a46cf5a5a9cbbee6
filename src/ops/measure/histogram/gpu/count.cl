// Counts the samples of each tile in local memory, and adds that to the totals.
//
// If all bins fit there, each has as many copies as fit, up to one for each lane, so that a warp's equal
// samples do not queue. A few times more bins are cut into bands, and a tile has a work-group for each. Still
// more go through a cache. A sample has time for about 14 integer instructions, so the usual ways to find its
// bin have no branch. One that is left out gets the bin after the last.

typedef struct BinRule BinRule;

#define HAS_LOCAL_STARTS (BINS_FIT && METHOD == BY_RULER)

struct Taker {
  BinRule rule;
#if HAS_LOCAL_STARTS
  const LOCAL Key* starts;
#else
  const GLOBAL Key* starts;
#endif
  Real prescale;
  Real origin;
  Real scale;
#if BINS_FIT
  LOCAL u8* own_copy;
  i32 bytes_per_bin;
#else
  CountCache cache;
#endif
};

#if METHOD == BY_RULER || METHOD == BY_ROUNDING

FUNCTION i32 bin_of(const Taker* taker, Bits sample) {
  const BinRule* rule = &taker->rule;
  const Key key = key_of(sample);
  const Key above_first = key - (Key)rule->first_key;
  const Real distance =
      IS_FLOAT ? real_from_bits(sample) * taker->prescale - taker->origin : (Real)above_first;
  // The offset has half a bin added, so this is the nearest edge, whose key tells which side the sample is
  // on.
  i32 bin = (i32)fmin(fmax((f32)(distance * taker->scale) + rule->offset, 0.0f), (f32)(rule->bins - 1));
  if (METHOD == BY_RULER) bin -= key < taker->starts[bin];
  return above_first <= (Key)(rule->last_key - rule->first_key) ? bin : rule->bins;
}

#elif METHOD == BY_ONE_WINDOW

FUNCTION i32 bin_of(const Taker* taker, Bits sample) {
  const BinRule* rule = &taker->rule;
  if (sizeof(Bits) == 1) return (i32)key_of(sample);  // each byte has a bin
  const Key within = sort_key_of(sample) - (Key)rule->first_key;
  return within <= (Key)rule->span ? (i32)(within >> rule->shift) : rule->bins;
}

#elif METHOD == BY_PREFIXES

FUNCTION i32 bin_of(const Taker* taker, Bits sample) {
  const BinRule* rule = &taker->rule;
  const Key key = sort_key_of(sample);
  i32 first_bin = rule->bins;
  UNROLL for (i32 window = PREFIXES - 1; window >= 0; --window) {
    if (key >> rule->low_bits == (Key)rule->prefixes[window]) first_bin = window * rule->per_window;
  }
  return min(first_bin | ((i32)(key >> rule->shift) & (rule->per_window - 1)), rule->bins);
}

#else

FUNCTION i32 bin_of(const Taker* taker, Bits sample) {
  const BinRule* rule = &taker->rule;
  const Key key = sort_key_of(sample);
  // The last window that starts at or before the key.
  i32 window = 0;
  NO_UNROLL for (i32 left = rule->windows; left > 1; left -= left / 2) {
    if (key >= taker->starts[window + left / 2]) window += left / 2;
  }
  const Key within = key - taker->starts[window];
  if (within > (Key)rule->span || key < (Key)rule->first_key || key > (Key)rule->last_key) return rule->bins;
  return window * rule->per_window + (i32)min((Key)(within >> rule->shift), (Key)(rule->per_window - 1));
}

#endif

FUNCTION void take(Taker* taker, Bits sample, bool is_selected) {
  const i32 own_bin = bin_of(taker, sample);
  const i32 bin = is_selected ? own_bin : taker->rule.bins;
#if BINS_FIT
  // From Ampere on, a warp's increments of one word are joined, and cost less than a branch around them.
  if (NVIDIA_ARCH >= 80 || bin != taker->rule.bins)
    atomic_add32((LOCAL u32*)(taker->own_copy + bin * taker->bytes_per_bin), 1u);
#else
  if (bin != taker->rule.bins) add_to_count(taker->cache, bin, 1);
#endif
}

// The rule for the band that starts at a bin.
FUNCTION BinRule band_of(const BinRule* whole, i32 first_bin) {
  BinRule band = *whole;
  if (!BINS_FIT || METHOD != BY_ONE_WINDOW) return band;
  const u64 skipped_keys = (u64)first_bin << band.shift;
  band.first_key += skipped_keys;
  band.span = min(band.span - skipped_keys, ((u64)band.band_bins << band.shift) - 1);
  band.bins = min(band.bins - first_bin, band.band_bins);
  return band;
}

KERNEL void count_bins(Shuffle tiles, IN(values), IN(mask), Tiling tiling, BinRule whole_rule, INOUT(starts),
                       Real prescale, Real origin, Real scale, i32 bytes_per_bin, INOUT(totals)) {
  OPEN(const Bits, values);
  OPEN(const u8, mask);
  OPEN(const Key, starts);
  OPEN(u32, totals);
  SHARED u64 memory[LOCAL_WORDS / 2];
  // The bands of a tile are neighbours, so that most find it in the cache.
  const u32 turn = (u32)own_tile(tiles);
  const Tile tile = tile_at(turn / whole_rule.bands, tiling, values, mask);
  const i32 first_bin = turn % whole_rule.bands * whole_rule.band_bins;
  const BinRule rule = band_of(&whole_rule, first_bin);

#if BINS_FIT
  LOCAL Key* const local_starts = (LOCAL Key*)memory;
  LOCAL u32* const counts = (LOCAL u32*)(local_starts + (HAS_LOCAL_STARTS ? rule.bins : 0));
  const i32 copies = bytes_per_bin / 4;
  for (i32 i = local_id(); HAS_LOCAL_STARTS && i < rule.bins; i += GROUP_SIZE) local_starts[i] = starts[i];
  for (i32 i = local_id(); i < (rule.bins + 1) * copies; i += GROUP_SIZE) counts[i] = 0;
  sync_group();

  LOCAL u8* const own_copy = (LOCAL u8*)(counts + (local_id() & (copies - 1)));
#if HAS_LOCAL_STARTS
  Taker taker = {rule, local_starts, prescale, origin, scale, own_copy, bytes_per_bin};
#else
  Taker taker = {rule, starts, prescale, origin, scale, own_copy, bytes_per_bin};
#endif
  take_tile(&taker, tile);
  sync_group();

  // Neighbours start at different copies, so that they read different banks.
  for (i32 bin = local_id(); bin < rule.bins; bin += GROUP_SIZE) {
    u32 sum = 0;
    for (i32 copy = 0; copy < copies; ++copy) sum += counts[bin * copies + ((bin + copy) & (copies - 1))];
    if (sum != 0) atomic_add32(totals + first_bin + bin, sum);
  }
#else
  Taker taker = {rule, starts, prescale, origin, scale, open_cache((LOCAL u32*)memory, totals)};
  const i32 offered = place_to_offer(tile.size);
  const i32 offered_bin = bin_of(&taker, tile.values[offered]);
  if (is_selected(tile, offered) && offered_bin != rule.bins) add_to_count(taker.cache, offered_bin, 0);
  sync_group();

  take_tile(&taker, tile);
  flush_cache(taker.cache);
#endif
}
