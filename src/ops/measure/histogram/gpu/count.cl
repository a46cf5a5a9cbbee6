// Counts the samples of each tile in local memory, and adds that to the totals.
//
// If all bins fit there, each has as many copies as fit, up to one for each lane, so that a warp's equal
// samples do not queue. More bins go through a cache.

typedef struct BinRule BinRule;

#define LEFT_OUT (-1)

struct Taker {
  BinRule rule;
  const GLOBAL Key* starts;
  Real prescale;
  Real origin;
  Real scale;
#if BINS_FIT
  LOCAL u32* own_copy;
  i32 copy_bits;
#else
  CountCache cache;
#endif
};

#if METHOD == BY_RULER

FUNCTION i32 bin_of(const Taker* taker, Bits sample) {
  const BinRule* rule = &taker->rule;
  const Key key = key_of(sample);
  const Key above_first = key - (Key)rule->first_key;
  const Real distance =
      IS_FLOAT ? real_from_bits(sample) * taker->prescale - taker->origin : (Real)above_first;
  const f32 place = fmin(fmax((f32)(distance * taker->scale) + rule->offset, 0.5f), rule->bins - 0.5f);
  const i32 lower = (i32)(place - rule->margin);
  const i32 upper = (i32)(place + rule->margin);
  if (above_first > (Key)(rule->last_key - rule->first_key)) return LEFT_OUT;
  return lower == upper || key < taker->starts[upper] ? lower : upper;
}

#elif METHOD == BY_ONE_WINDOW

FUNCTION i32 bin_of(const Taker* taker, Bits sample) {
  const BinRule* rule = &taker->rule;
  if (sizeof(Bits) == 1) return (i32)key_of(sample);  // each byte has a bin
  const Key within = key_of(sample) - (Key)rule->first_key;
  return within <= (Key)rule->span ? (i32)(within >> rule->shift) : LEFT_OUT;
}

#else

FUNCTION i32 bin_of(const Taker* taker, Bits sample) {
  const BinRule* rule = &taker->rule;
  const Key key = key_of(sample);

  // The last window that starts at or before the key.
  i32 window = 0;
  Key start = (Key)rule->first_key;
#if METHOD == BY_FEW_WINDOWS
  UNROLL for (i32 next = 1; next < FEW_WINDOWS; ++next) {
    if (key < (Key)rule->few_starts[next]) continue;
    window = min(next, rule->windows - 1);
    start = (Key)rule->few_starts[next];
  }
#else
  NO_UNROLL for (i32 left = rule->windows; left > 1; left -= left / 2) {
    if (key >= taker->starts[window + left / 2]) window += left / 2;
  }
  start = taker->starts[window];
#endif

  const Key within = key - start;
  if (within > (Key)rule->span || key < start || key > (Key)rule->last_key) return LEFT_OUT;
  return window * rule->per_window + (i32)min((Key)(within >> rule->shift), (Key)(rule->per_window - 1));
}

#endif

FUNCTION void take(Taker* taker, Bits sample) {
  const i32 bin = bin_of(taker, sample);
  if (bin == LEFT_OUT) return;
#if BINS_FIT
  atomic_add32(taker->own_copy + (bin << taker->copy_bits), 1u);
#else
  add_to_count(taker->cache, bin, 1);
#endif
}

KERNEL void count_bins(Shuffle tiles, IN(values), IN(mask), i64 count, i32 rounds, BinRule rule,
                       INOUT(starts), Real prescale, Real origin, Real scale, i32 copy_bits, INOUT(totals)) {
  OPEN(const Bits, values);
  OPEN(const u8, mask);
  OPEN(const Key, starts);
  OPEN(u32, totals);
  SHARED u32 memory[LOCAL_BINS];
  const Tile tile = tile_at(own_tile(tiles), values, mask, count, rounds);

#if BINS_FIT
  const i32 copies = 1 << copy_bits;
  for (i32 i = local_id(); i < rule.bins * copies; i += GROUP_SIZE) memory[i] = 0;
  sync_group();

  Taker taker = {rule, starts, prescale, origin, scale, memory + (local_id() & (copies - 1)), copy_bits};
  take_tile(&taker, tile);
  sync_group();

  // Neighbours start at different copies, so that they read different banks.
  for (i32 bin = local_id(); bin < rule.bins; bin += GROUP_SIZE) {
    u32 sum = 0;
    for (i32 copy = 0; copy < copies; ++copy) sum += memory[bin * copies + ((bin + copy) & (copies - 1))];
    if (sum != 0) atomic_add32(totals + bin, sum);
  }
#else
  Taker taker = {rule, starts, prescale, origin, scale, open_cache(memory, totals)};
  const i32 offered = place_to_offer(tile.size);
  const i32 offered_bin = is_selected(tile, offered) ? bin_of(&taker, tile.values[offered]) : LEFT_OUT;
  if (offered_bin != LEFT_OUT) add_to_count(taker.cache, offered_bin, 0);
  sync_group();

  take_tile(&taker, tile);
  flush_cache(taker.cache);
#endif
}
