// Every statistic from one read. A group is one warp, which holds a subtile in registers and reduces one
// label after another. Each lane keeps the statistics of one label from subtile to subtile, so a tile costs
// only a few atomics for each of its labels. In noise, that gains little, and pixels are accumulated singly.

#define SUBTILE_PIXELS (ITEMS * WARP_SIZE)
#define NO_PIXEL (~0u)
// Reducing by label stops after a few labels with too few pixels to repay it.
#define FEW_PIXELS 6
#define MOST_SMALL_LABELS 4

#if IS_FLOAT
#define lesser fmin
#define greater fmax
#else
#define lesser min
#define greater max
#endif

#define FOR_EACH_ITEM UNROLL for (i32 item = 0; item < ITEMS; ++item)
#define has_item(items, item) (((items) & 1u << (item)) != 0)
#define pixel_in(item) ((item) * WARP_SIZE + lane_id())

// This lane's part of a subtile. Sets of items are bit masks.
typedef struct {
  const TileGeometry* geometry;
  const AccumulatorFormat* format;
  // Of the first item. Its coordinates count from the tile's origin.
  u64 position;
  u32 corner[TILE_AXES];
  Key keys[ITEMS];
  Promoted values[ITEMS];
  // The items that hold no NaN.
  u32 valid;
  // The whole subtile by pixel number, as registers cannot be indexed.
  LOCAL Key* all_keys;
  LOCAL Promoted* all_values;
} Subtile;

FUNCTION Promoted value_at(const Subtile* subtile, u32 pixel) {
  return HAS_VALUES ? subtile->all_values[pixel] : 0;
}

FUNCTION u32 coordinate_of(const Subtile* subtile, i32 item, i32 axis) {
  return subtile->corner[axis] + item * subtile->geometry->item_step[axis];
}

FUNCTION void load_items(Subtile* subtile, const GLOBAL Key* key, const GLOBAL T* value, i32 count) {
  FOR_EACH_ITEM {
    subtile->keys[item] = item < count ? *key : 0;
    subtile->values[item] = HAS_VALUES && item < count ? number_in(*value) : 0;
    key += subtile->geometry->item_stride[KEYS];
    value += subtile->geometry->item_stride[VALUES];
  }
  sync_warp();
  // A sum finds out cheaply that there is no NaN.
  Promoted probe = 0;
  FOR_EACH_ITEM {
    subtile->all_keys[pixel_in(item)] = subtile->keys[item];
    if (HAS_VALUES) subtile->all_values[pixel_in(item)] = subtile->values[item];
    if (IS_FLOAT) probe += subtile->values[item];
  }
  subtile->valid = (1u << ITEMS) - 1;
  NO_UNROLL for (i32 item = 0; is_nan(probe) && item < ITEMS; ++item) {
    if (is_nan(value_at(subtile, pixel_in(item)))) subtile->valid &= ~(1u << item);
  }
  sync_warp();
}

// The pixel whose label is reduced next. Those with NaN come last, as they count from SUBTILE_PIXELS.
FUNCTION u32 next_leader(const Subtile* subtile, u32 left, Scratch scratch) {
  const u32 ranked = IS_FLOAT ? (left & subtile->valid) | left << ITEMS : left;
  return warp_min_u32(ranked == 0 ? NO_PIXEL : pixel_in(lowest_bit(ranked)), scratch);
}

// Starts the statistics of some items with the key and the value of a pixel of their label.
FUNCTION void begin_stats(TileStats* stats, const Subtile* subtile, u32 pixel, u32 items) {
  clear_stats(stats, subtile->all_keys[pixel]);
  stats->count = popcount32(items);
  stats->valid = popcount32(items & subtile->valid);
#if !IS_NARROW
  const f64 sample = (f64)value_at(subtile, pixel);
  if (wants_squares(subtile->format) && isfinite(sample)) stats->shift = sample;
#endif
}

FUNCTION void add_value(TileStats* stats, Promoted value, bool adds_square) {
  const Sum difference = adds_square && !IS_NARROW ? (Sum)value - stats->shift : (Sum)value;
  stats->first += difference;
  if (adds_square)
    stats->second +=
        IS_NARROW ? (Squares)((u32)difference * (u32)difference) : (Squares)difference * difference;
  if (IS_WIDE_INTEGER) stats->wrapped += (u64)value;
}

// `sample` is one of the label's values, or 0 if it has none here. It stands in for the other items, as it
// changes neither the extremes nor the sums about it. That is cheaper than to leave them out.
FUNCTION void add_values(TileStats* stats, const Subtile* subtile, u32 items, Promoted sample) {
  if (wants_squares(subtile->format) || wants_extremes(subtile->format)) {
    Promoted values[ITEMS];
    FOR_EACH_ITEM values[item] = has_item(items, item) ? subtile->values[item] : sample;
    if (wants_squares(subtile->format)) {
      FOR_EACH_ITEM add_value(stats, values[item], true);
      const i32 others = ITEMS - (i32)stats->valid;
      if (IS_NARROW) stats->first -= others * sample;
      if (IS_NARROW) stats->second -= (Squares)(others * sample) * sample;
      if (IS_WIDE_INTEGER) stats->wrapped -= others * (u64)sample;
    }
    Promoted least = sample;
    Promoted greatest = sample;
    FOR_EACH_ITEM {
      least = lesser(least, values[item]);
      greatest = greater(greatest, values[item]);
    }
    stats->least = items == 0 ? stats->least : ordered_bits(least);
    stats->greatest = items == 0 ? stats->greatest : ordered_bits(greatest);
  }
  if (wants_sum(subtile->format) && !wants_squares(subtile->format)) {
    FOR_EACH_ITEM add_value(stats, has_item(items, item) ? subtile->values[item] : 0, false);
  }
}

// `steps` is the sum of the items' numbers.
FUNCTION void add_coordinates(TileStats* stats, const Subtile* subtile, u32 items, u32 steps) {
  FOR_EACH_AXIS {
    stats->coordinate_sum[axis] =
        stats->count * subtile->corner[axis] + steps * subtile->geometry->item_step[axis];
    stats->start[axis] = items == 0 ? ~0u : coordinate_of(subtile, lowest_bit(items), axis);
    stats->last[axis] = items == 0 ? 0 : coordinate_of(subtile, 31 - leading_zeros32(items), axis);
  }
#if WANTS_EXTRAS
  if (!wants_products(subtile->format)) return;
  u32 squared_steps = 0;
  FOR_EACH_ITEM if (has_item(items, item)) squared_steps += item * item;
  UNROLL for (i32 b = 0; b < TILE_AXES; ++b) {
    const u32 weighted = steps * subtile->corner[b] + squared_steps * subtile->geometry->item_step[b];
    FOR_EACH_AXIS if (axis <= b) {
      stats->product[pair_of(axis, b)] =
          subtile->corner[axis] * stats->coordinate_sum[b] + subtile->geometry->item_step[axis] * weighted;
    }
  }
#endif
}

// The items' extremes must be known.
FUNCTION void add_positions_and_moments(TileStats* stats, const Subtile* subtile, u32 items) {
#if WANTS_EXTRAS
  if (!wants_positions(subtile->format) && !wants_moments(subtile->format)) return;
  NO_UNROLL for (; items != 0; items &= items - 1) {
    const i32 item = lowest_bit(items);
    const Promoted value = value_at(subtile, pixel_in(item));
    const u64 position = subtile->position + item * subtile->geometry->item_stride[POSITION];
    if (is_nan(value)) {
      stats->nan_at = min(stats->nan_at, position);
      continue;
    }
    if (ordered_bits(value) == stats->least) stats->least_at = min(stats->least_at, position);
    if (ordered_bits(value) == stats->greatest) stats->greatest_at = min(stats->greatest_at, position);
    FOR_EACH_AXIS stats->moment[axis] += (f64)value * coordinate_of(subtile, item, axis);
  }
#endif
}

// Takes the label of a pixel out of the items that are left, and gives this lane's statistics of it.
FUNCTION void take_label(TileStats* stats, const Subtile* subtile, u32 pixel, u32* left) {
  const Key key = subtile->all_keys[pixel];
  u32 items = 0;
  FOR_EACH_ITEM if (subtile->keys[item] == key) items |= 1u << item;
  items &= *left;
  *left &= ~items;

  begin_stats(stats, subtile, pixel, items);
  const Promoted sample = value_at(subtile, pixel);
  add_values(stats, subtile, IS_FLOAT ? items & subtile->valid : items, is_nan(sample) ? 0 : sample);
  if (wants_coordinates(subtile->format)) {
    const u32 steps = popcount32(items & 0xaaaa) + 2 * popcount32(items & 0xcccc) +
                      4 * popcount32(items & 0xf0f0) + 8 * popcount32(items & 0xff00);
    add_coordinates(stats, subtile, items, steps);
  }
  add_positions_and_moments(stats, subtile, items);
}

FUNCTION void take_pixel(TileStats* stats, const Subtile* subtile, i32 item) {
  begin_stats(stats, subtile, pixel_in(item), 1u << item);
  if (stats->valid > 0) {
    const Promoted value = value_at(subtile, pixel_in(item));
    add_value(stats, value, true);
    stats->least = stats->greatest = ordered_bits(value);
  }
  if (wants_coordinates(subtile->format)) add_coordinates(stats, subtile, 1u << item, item);
  add_positions_and_moments(stats, subtile, 1u << item);
}

KERNEL void accumulate_stats(Shuffle tiles, IN(keys), IN(values), TileGeometry geometry, ID_TABLE,
                             i32 inserts_keys, INOUT(accumulator), AccumulatorFormat format) {
  WARP_REDUCE_SCRATCH;
  LANE_STATS_SCRATCH;
  SHARED i64 origin[MOST_AXES];
  SHARED Key all_keys[SUBTILE_PIXELS];
  SHARED Promoted all_values[HAS_VALUES ? SUBTILE_PIXELS : 1];
  OPEN(const Key, keys);
  OPEN(const T, values);
  OPEN_ID_TABLE;
  OPEN(u64, accumulator);

  Tile tile;
  find_tile(&tile, origin, &geometry, own_tile(tiles));
  const Destination destination = {
      accumulator,       &format,    &geometry, id_table,
      inserts_keys != 0, tile.plane, origin,    values + tile.plane * geometry.plane_stride};
  Subtile subtile = {&geometry, &format};
  subtile.all_keys = all_keys;
  subtile.all_values = all_values;
  // Once the table is full, all will have to be done again.
  if (warp_min_u32(inserts_keys && has_filled_up(id_entries, id_bits) ? 0 : 1, scratch) == 0)
    tile.items = tile.my_items = 0;

  // Both loops run at least once. If a barrier could be skipped, PoCL would compile all after it twice.
  TileStats mine;
  clear_stats(&mine, 0);
  u32 lanes_in_use = 0;
  i32 first = 0;
  NO_UNROLL do {
    const i32 count = clamp(tile.my_items - first, 0, (i32)ITEMS);
    load_items(&subtile, keys + tile.first[KEYS] + first * geometry.item_stride[KEYS],
               values + tile.first[VALUES] + first * geometry.item_stride[VALUES], count);
    subtile.position = tile.first[POSITION] + first * geometry.item_stride[POSITION];
    FOR_EACH_AXIS subtile.corner[axis] = lane_coordinate(&geometry, axis) + first * geometry.item_step[axis];

    // Reduce labels, and give each to the lane that has it or to the next free one.
    u32 left = (1u << count) - 1;
    u32 labels = 0;
    u32 small_labels = 0;
    u32 leader = next_leader(&subtile, left, scratch);
    NO_UNROLL do {
      TileStats stats;
      take_label(&stats, &subtile, leader % SUBTILE_PIXELS, &left);
      leader = next_leader(&subtile, left, scratch);
      const u32 owner =
          warp_min_u32(mine.count > 0 && mine.key == stats.key ? lane_id() : lanes_in_use, scratch);
      lanes_in_use = max(lanes_in_use, owner + 1);
      merge_lanes(&stats, &format, lane_stats, scratch);
      ++labels;
      small_labels += stats.count < FEW_PIXELS;
      if (lane_id() == owner) {
        mine.key = stats.key;
        merge_stats(&mine, &stats);
      }
    }
    while (leader != NO_PIXEL && small_labels < MOST_SMALL_LABELS && lanes_in_use < WARP_SIZE);
    first += ITEMS;

    // Accumulate the pixels that are left, and the lanes' statistics if the next subtile may need their room.
    if (lanes_in_use + labels > WARP_SIZE || first >= tile.items) lanes_in_use = 0;
    const u32 kept_stats = lanes_in_use == 0 && mine.count > 0 ? 1u << ITEMS : 0;
    NO_UNROLL for (u32 pending = left | kept_stats; pending != 0; pending &= pending - 1) {
      TileStats stats;
      if (pending == kept_stats) {
        clear_stats(&stats, mine.key);
        merge_stats(&stats, &mine);
        clear_stats(&mine, 0);
      } else {
        take_pixel(&stats, &subtile, lowest_bit(pending));
      }
      accumulate(&destination, &stats);
    }
  }
  while (first < tile.items);
}
