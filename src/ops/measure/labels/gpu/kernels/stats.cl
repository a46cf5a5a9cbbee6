// Every statistic from one read. A group is one warp, which takes a subtile at a time. In each round, every
// lane reduces its items of one label, and then the lanes of each label merge. A lane keeps the result from
// subtile to subtile, so a tile costs only a few atomics for each of its labels. In noise, merging gains
// little, and lanes add their own statistics to the accumulator.

#define SUBTILE_BITS (ITEM_BITS + LANE_BITS)
// After a few labels with too few pixels to repay it, only a large label is merged.
#define FEW_PIXELS 6
#define MOST_SMALL_LABELS 4
#define MANY_PIXELS 128
// Lanes whose largest floats are within so many powers of two share a unit. Each power costs a bit of
// precision, and with these a sum of float32 is right to 7e-12 of its magnitudes.
#define EXPONENTS_PER_UNIT 6
#define MOST_EXPONENT 2047

// A lane's items of one label, reduced.
typedef struct {
  Key key;
  // One of the items.
  i32 item;
  // That which sets their unit.
  i32 exponent;
  // Whether they have yet to be merged or accumulated.
  bool is_pending;
  u32 words[STATS_WORDS];
} LaneLabel;

// The labels that a warp keeps from subtile to subtile. Each of its first `count` lanes has one.
typedef struct {
  TileStats mine;
  u32 count;
  // Lanes take a label with many pixels first, so that it is merged in one round.
  Key large_label;
  // How many in this subtile had FEW_PIXELS.
  u32 small_labels;
} Keepers;

FUNCTION u32 leader_word(i32 exponent, i32 item) {
  return ((MOST_EXPONENT - exponent) << ITEM_BITS | item) << LANE_BITS | lane_id();
}

#define exponent_in(leader) (MOST_EXPONENT - (i32)((leader) >> SUBTILE_BITS & MOST_EXPONENT))

// Takes the items of one label out of those that are `left`. The warp learns its first leader, and whether
// this is the last round.
FUNCTION void take_label(LaneLabel* own, u32* left, const Subtile* subtile, const Keepers* keepers,
                         Merged* merged) {
  own->item = highest_bit(*left | 1);
  if (key_at(subtile, own->item, lane_id()) != keepers->large_label) own->item = max(lowest_bit(*left), 0);
  own->key = key_at(subtile, own->item, lane_id());
  const u32 items = items_with_key(subtile, own->key) & *left;
  const u32 valid = items & ~subtile->missing;
  *left &= ~items;
  own->is_pending = items != 0;
  own->words[COUNTS] = popcount32(items) | popcount32(items - valid) << 16;

  Chosen chosen = {0};
  if (HAS_VALUES) choose_values(&chosen, subtile, valid);
  const i32 exponent = needs_extremes(subtile->format) ? find_extremes(own->words, &chosen) : 0;
  const bool may_lead = keepers->small_labels < MOST_SMALL_LABELS || own->key == keepers->large_label;
  offer(merged, LEADER, leader_word(exponent, own->item), own->is_pending && may_lead);
  offer(merged, IS_LAST_ROUND, 0, *left != 0);
  collect(merged, LEADER, WORDS);

  // Units are counted down from that of the warp's largest float. Zeros can have any, and infinities none.
#if IS_FLOAT
  const i32 largest = exponent_in(merged->words[LEADER]);
  own->exponent = exponent == 0 ? largest : exponent + (u32)max(largest - exponent, 0) % EXPONENTS_PER_UNIT;
#endif
  if (wants_sum(subtile->format))
    find_sums(own->words, subtile, &chosen, IS_FLOAT && exponent == 0, unit_of(own->exponent));
  if (WANTS_COORDINATES) find_coordinates(own->words, subtile, items);
}

// Merges the lanes that have the leader's label and unit, into the lane that keeps those or the next free
// one. The warp learns its next leader.
FUNCTION void merge_label(LaneLabel* own, const Subtile* subtile, Keepers* keepers, Merged* merged) {
  const u32 leader = merged->words[LEADER];
  const Key key = key_at(subtile, (leader >> LANE_BITS) % ITEMS, leader % WARP_SIZE);
  const i32 unit = unit_of(exponent_in(leader));
  const bool is_member =
      leader != NONE && own->is_pending && own->key == key && unit_of(own->exponent) == unit;
  own->is_pending = own->is_pending && !is_member;
  offer(merged, LEADER, leader_word(own->exponent, own->item), own->is_pending);
  offer(merged, KEEPER, lane_id(),
        lane_id() < keepers->count && keepers->mine.key == key && keepers->mine.unit == unit);
  merge_stats(merged, own->words, is_member);

  const u32 keeper = min(merged->words[KEEPER], keepers->count);
  if (lane_id() == keeper) add_words(&keepers->mine, key, unit, merged->words);
  if (leader != NONE) keepers->count = max(keepers->count, keeper + 1);
  keepers->small_labels += count_in(merged->words[COUNTS]) < FEW_PIXELS;
  if (count_in(merged->words[COUNTS]) >= MANY_PIXELS) keepers->large_label = key;
}

// Accumulates what is pending, and what is no longer kept. Both go through the same registers.
FUNCTION void accumulate_rest(const Destination* destination, LaneLabel* own, Keepers* keepers) {
  TileStats* const stats = &keepers->mine;
  NO_UNROLL while (own->is_pending || (keepers->count == 0 && count_in(stats->sums[COUNTS]) > 0)) {
    if (count_in(stats->sums[COUNTS]) == 0) {
      add_words(stats, own->key, unit_of(own->exponent), own->words);
      own->is_pending = false;
    }
    accumulate(destination, stats);
    clear_stats(stats);
  }
}

KERNEL void accumulate_stats(Shuffle tiles, IN(keys), IN(values), TileGeometry geometry, ID_TABLE,
                             i32 inserts_keys, i32 round, INOUT(accumulator), AccumulatorFormat format) {
  SHARED u32 origin[MOST_AXES];
  SHARED Keys all_keys[KEY_PITCH * WARP_SIZE];
  SHARED Values all_values[HAS_VALUES ? VALUE_PITCH * WARP_SIZE : 1];
  SHARED Words board[BOARD_PACKS];
  OPEN(const Key, keys);
  OPEN(const T, values);
  OPEN_ID_TABLE;
  OPEN(u64, accumulator);

  Tile tile;
  find_tile(&tile, origin, &geometry, own_tile(tiles));
  // Once the table is full, all will have to be done again.
  if (inserts_keys && has_filled_up(id_entries, id_bits)) tile.my_items = 0;
  const Destination destination = {accumulator,       &format, &geometry,  id_table,
                                   inserts_keys != 0, round,   tile.plane, origin};
  Subtile subtile = {&geometry, &format, all_keys, all_values};
  Merged merged = {{0}, board};
  sync_warp();

  Keepers keepers = {{0}};
  clear_stats(&keepers.mine);
  i32 first = 0;
  // Every loop runs at least once. If a barrier could be skipped, PoCL would compile all after it twice.
  NO_UNROLL do {
    u32 left = load_subtile(&subtile, keys, values, &tile, first);
    first += ITEMS;
    keepers.small_labels = 0;

    bool is_last_round;
    NO_UNROLL do {
      LaneLabel own = {0};
      take_label(&own, &left, &subtile, &keepers, &merged);
      is_last_round = merged.words[IS_LAST_ROUND] != 0;
      u32 labels = 0;
      NO_UNROLL do {
        merge_label(&own, &subtile, &keepers, &merged);
        ++labels;
      }
      while (merged.words[LEADER] != NONE && keepers.small_labels < MOST_SMALL_LABELS &&
             keepers.count < WARP_SIZE);
      // The next round may need as much room again.
      if (keepers.count + labels > WARP_SIZE || (is_last_round && first >= tile.items)) keepers.count = 0;
      accumulate_rest(&destination, &own, &keepers);
    }
    while (!is_last_round);
  }
  while (first < tile.items);
}
