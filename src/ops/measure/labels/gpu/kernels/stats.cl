// Every statistic from one read. A group is one warp, which holds a compact subtile of pixels in registers
// and reduces one label after another. Each lane keeps the statistics of one label from subtile to subtile,
// so a tile costs only a few atomics for each of its labels. In noise, that gains little, and pixels are
// accumulated singly.

#define ITEMS (1 << ITEM_BITS)
#define SUBTILE_PIXELS (1 << SUBTILE_BITS)
#define ALL_ITEMS ((1u << ITEMS) - 1)
#define NO_PIXEL (~0u)
// Reducing by label stops after a few labels with too few pixels to repay it.
#define FEW_PIXELS 6
#define MOST_SMALL_LABELS 4

#if PROMOTED_BITS == 64
#define warp_min_ordered warp_min_u64
#else
#define warp_min_ordered warp_min_u32
#endif

#if IS_FLOAT
#define lesser fmin
#define greater fmax
#else
#define lesser min
#define greater max
#endif

#define FOR_EACH_ITEM UNROLL for (i32 item = 0; item < ITEMS; ++item)
#define FOR_EACH_AXIS UNROLL for (i32 axis = 0; axis < SUBTILE_AXES; ++axis)
#define has_item(items, item) (((items) >> (item) & 1) != 0)
#define pixel_in(item) ((item) << LANE_BITS | lane_id())

// This lane's part of a subtile. Sets of items are bit masks.
typedef struct {
  const StatsGeometry* geometry;
  // Of the subtile's first pixel. Its coordinates count from the tile's origin.
  i64 first_position;
  u32 corner[SUBTILE_AXES];
  Key keys[ITEMS];
  Promoted values[ITEMS];
  // The items that hold no NaN.
  u32 valid;
  // The whole subtile by pixel number, as registers cannot be indexed.
  LOCAL Key* all_keys;
  LOCAL Promoted* all_values;
} Subtile;

FUNCTION u32 coordinate_of(const StatsGeometry* geometry, u32 pixel, i32 axis) {
  return (pixel & ((1u << geometry->first_bit[axis + 1]) - 1)) >> geometry->first_bit[axis];
}

FUNCTION i64 offset_of(const StatsGeometry* geometry, u32 pixel, i32 operand) {
  i64 offset = 0;
  FOR_EACH_AXIS offset += coordinate_of(geometry, pixel, axis) * geometry->pixels.stride[axis][operand];
  return offset;
}

FUNCTION Key key_at(const Subtile* subtile, u32 pixel) { return subtile->all_keys[pixel]; }
FUNCTION Promoted value_at(const Subtile* subtile, u32 pixel) {
  return HAS_VALUES ? subtile->all_values[pixel] : 0;
}

FUNCTION u64 position_at(const Subtile* subtile, u32 pixel) {
  return subtile->first_position + offset_of(subtile->geometry, pixel, POSITION);
}

// How many of a tile's subtiles lie wholly inside the array. `room` is its extent from the tile's origin.
FUNCTION i32 count_whole_subtiles(const StatsGeometry* geometry, const u32* room) {
  i32 whole = geometry->subtiles;
  FOR_EACH_AXIS {
    const i32 fitting = room[axis] >> (geometry->first_bit[axis + 1] - geometry->first_bit[axis]);
    if (fitting == 0 || geometry->subtile_step[axis] != 0) whole = min(whole, fitting);
  }
  return whole;
}

FUNCTION u32 items_inside(const Subtile* subtile, const u32* room) {
  u32 inside = ALL_ITEMS;
  NO_UNROLL for (i32 item = 0; item < ITEMS; ++item) {
    FOR_EACH_AXIS {
      if (subtile->corner[axis] + coordinate_of(subtile->geometry, pixel_in(item), axis) >= room[axis])
        inside &= ~(1u << item);
    }
  }
  return inside;
}

// The pointers are those of the lane's first item.
FUNCTION void load_items(Subtile* subtile, const GLOBAL Key* first_key, const GLOBAL T* first_value,
                         u32 inside) {
  const GLOBAL Key* keys[ITEMS] = {first_key};
  const GLOBAL T* values[ITEMS] = {first_value};
  UNROLL for (i32 bit = 0; bit < ITEM_BITS; ++bit) {
    UNROLL for (i32 item = 0; item < ITEMS / 2; ++item) {
      if (item >= 1 << bit) continue;
      keys[item + (1 << bit)] = keys[item] + subtile->geometry->item_stride[bit][KEYS];
      values[item + (1 << bit)] = values[item] + subtile->geometry->item_stride[bit][VALUES];
    }
  }
  FOR_EACH_ITEM {
    subtile->keys[item] = has_item(inside, item) ? *keys[item] : 0;
    subtile->values[item] = HAS_VALUES && has_item(inside, item) ? number_in(*values[item]) : 0;
  }
}

FUNCTION void publish_items(Subtile* subtile) {
  sync_warp();
  // A sum finds out cheaply that there is no NaN.
  Promoted probe = 0;
  FOR_EACH_ITEM {
    subtile->all_keys[pixel_in(item)] = subtile->keys[item];
    if (HAS_VALUES) subtile->all_values[pixel_in(item)] = subtile->values[item];
    if (IS_FLOAT) probe += subtile->values[item];
  }
  subtile->valid = ALL_ITEMS;
  NO_UNROLL for (i32 item = 0; is_nan(probe) && item < ITEMS; ++item) {
    if (is_nan(value_at(subtile, pixel_in(item)))) subtile->valid &= ~(1u << item);
  }
  sync_warp();
}

// The pixel whose label is reduced next. Those with NaN come last, as they count from SUBTILE_PIXELS.
FUNCTION u32 next_leader(const Subtile* subtile, u32 left, Scratch scratch) {
  const u32 ranked = (left & subtile->valid) | left << ITEMS;
  return warp_min_u32(ranked == 0 ? NO_PIXEL : pixel_in(lowest_bit(ranked)), scratch);
}

FUNCTION f64 shift_for(Promoted value) { return WANTS_SQUARES && isfinite((f64)value) ? (f64)value : 0; }

// `sample` is one of the values, unless there is none.
FUNCTION void reduce_values(TileStats* stats, const Subtile* subtile, u32 items, Promoted sample,
                            Scratch scratch) {
  Promoted least = sample;
  Promoted greatest = sample;
  stats->shift = shift_for(sample);
  FOR_EACH_ITEM if (has_item(items, item)) {
    const Promoted value = subtile->values[item];
    const f64 difference = WANTS_SQUARES ? (f64)value - stats->shift : (f64)value;
    stats->first += difference;
    stats->second = fma(difference, difference, stats->second);
    if (!IS_FLOAT) stats->wrapped += (u64)value;
    least = lesser(least, value);
    greatest = greater(greatest, value);
  }
#if WANTS_SUM
  stats->first = warp_sum_f64(stats->first, scratch);
#endif
#if WANTS_SQUARES
  stats->second = warp_sum_f64(stats->second, scratch);
#endif
#if WANTS_SUM && !IS_FLOAT && PROMOTED_BITS == 64
  stats->wrapped = warp_sum_u64(stats->wrapped, scratch);
#endif
#if WANTS_EXTREMES
  stats->least = warp_min_ordered(is_nan(sample) ? stats->least : ordered_bits(least), scratch);
  stats->greatest = ~warp_min_ordered(~(is_nan(sample) ? stats->greatest : ordered_bits(greatest)), scratch);
#endif
}

FUNCTION u64 first_position_in(const Subtile* subtile, u32 items, Scratch scratch) {
  u64 first = NO_POSITION;
  for (; items != 0; items &= items - 1)
    first = min(first, position_at(subtile, pixel_in(lowest_bit(items))));
  return warp_min_u64(first, scratch);
}

FUNCTION void reduce_positions(TileStats* stats, const Subtile* subtile, u32 items, Scratch scratch) {
  u32 least = 0;
  u32 greatest = 0;
  FOR_EACH_ITEM {
    if (ordered_bits(subtile->values[item]) == stats->least) least |= 1u << item;
    if (ordered_bits(subtile->values[item]) == stats->greatest) greatest |= 1u << item;
  }
  stats->least_at = first_position_in(subtile, items & subtile->valid & least, scratch);
  stats->greatest_at = first_position_in(subtile, items & subtile->valid & greatest, scratch);
#if IS_FLOAT
  stats->nan_at = first_position_in(subtile, items & ~subtile->valid, scratch);
#endif
}

// Works on the bits of item numbers, from the highest, and so on all items at once.
FUNCTION void reduce_coordinates(TileStats* stats, const Subtile* subtile, u32 items, i32 axis,
                                 Scratch scratch) {
  const u32 items_with_bit[ITEM_BITS] = {0xaaaa, 0xcccc, 0xf0f0, 0xff00};
  u32 start = subtile->corner[axis] + coordinate_of(subtile->geometry, lane_id(), axis);
  u32 last = start;
  u32 sum = start * popcount32(items);
  u32 nearest = items;
  u32 furthest = items;
  UNROLL for (i32 bit = ITEM_BITS - 1; bit >= 0; --bit) {
    const u32 step = coordinate_of(subtile->geometry, 1u << (LANE_BITS + bit), axis);
    if (step == 0) continue;
    const u32 far = items_with_bit[bit];
    sum += step * popcount32(items & far);
    if (nearest & ~far)
      nearest &= ~far;
    else
      start += step;
    if (furthest & far) {
      furthest &= far;
      last += step;
    }
  }
  stats->coordinate_sum[axis] = warp_sum_u32(sum, scratch);
  stats->start[axis] = warp_min_u32(items == 0 ? ~0u : start, scratch);
  stats->last[axis] = ~warp_min_u32(items == 0 ? ~0u : ~last, scratch);
}

FUNCTION void reduce_moment(TileStats* stats, const Subtile* subtile, u32 items, i32 axis, Scratch scratch) {
  f64 moment = 0;
  FOR_EACH_ITEM if (has_item(items, item)) {
    moment += (f64)subtile->values[item] *
              (subtile->corner[axis] + coordinate_of(subtile->geometry, pixel_in(item), axis));
  }
  stats->moment[axis] = warp_sum_f64(moment, scratch);
}

// Takes the leader's label out of the items that are left. Every lane gets its statistics.
FUNCTION void reduce_label(TileStats* stats, const Subtile* subtile, u32 leader, u32* left, Scratch scratch) {
  clear_stats(stats, key_at(subtile, leader % SUBTILE_PIXELS));
  u32 items = 0;
  FOR_EACH_ITEM if (subtile->keys[item] == stats->key) items |= 1u << item;
  items &= *left;
  *left &= ~items;

  const u32 counts = warp_sum_u32(popcount32(items) << 16 | popcount32(items & subtile->valid), scratch);
  stats->count = counts >> 16;
  stats->valid = counts & 0xffff;
  reduce_values(stats, subtile, items & subtile->valid, value_at(subtile, leader % SUBTILE_PIXELS), scratch);
#if WANTS_POSITIONS
  reduce_positions(stats, subtile, items, scratch);
#endif
#if WANTS_COORDINATES
  reduce_coordinates(stats, subtile, items, 0, scratch);
  reduce_coordinates(stats, subtile, items, 1, scratch);
  reduce_coordinates(stats, subtile, items, 2, scratch);
#endif
#if WANTS_MOMENTS
  reduce_moment(stats, subtile, items & subtile->valid, 0, scratch);
  reduce_moment(stats, subtile, items & subtile->valid, 1, scratch);
  reduce_moment(stats, subtile, items & subtile->valid, 2, scratch);
#endif
}

FUNCTION void pixel_stats(TileStats* stats, const Subtile* subtile, u32 pixel) {
  clear_stats(stats, key_at(subtile, pixel));
  const Promoted value = value_at(subtile, pixel);
  stats->count = 1;
  stats->least_at = stats->greatest_at = stats->nan_at = position_at(subtile, pixel);
  if (!is_nan(value)) {
    stats->valid = 1;
    stats->shift = shift_for(value);
    stats->first = (f64)value - stats->shift;
    stats->second = stats->first * stats->first;
    if (!IS_FLOAT) stats->wrapped = (u64)value;
    stats->least = stats->greatest = ordered_bits(value);
  }
  FOR_EACH_AXIS {
    const u32 coordinate = subtile->corner[axis] + coordinate_of(subtile->geometry, pixel, axis);
    stats->coordinate_sum[axis] = stats->start[axis] = stats->last[axis] = coordinate;
    if (!is_nan(value)) stats->moment[axis] = (f64)value * coordinate;
  }
}

KERNEL void accumulate_stats(Shuffle tiles, IN(keys), IN(values), StatsGeometry geometry, ID_TABLE,
                             i32 inserts_keys, INOUT(accumulator), AccumulatorFormat format) {
  WARP_REDUCE_SCRATCH;
  SHARED i64 origin[MOST_AXES];
  SHARED Key all_keys[SUBTILE_PIXELS];
  SHARED Promoted all_values[SUBTILE_PIXELS];
  OPEN(const Key, keys);
  OPEN(const T, values);
  OPEN_ID_TABLE;
  OPEN(u64, accumulator);

  // Find the tile.
  const i64 tile = own_tile(tiles);
  i64 rest = tile / format.planes;
  const i64 plane = tile - rest * format.planes;
  const Destination destination = {accumulator,
                                   &format,
                                   id_table,
                                   inserts_keys != 0,
                                   plane,
                                   origin,
                                   values + plane * geometry.plane_stride,
                                   &geometry.by_position};
  Subtile subtile = {&geometry};
  subtile.all_keys = all_keys;
  subtile.all_values = all_values;
  const GLOBAL Key* my_key = keys + offset_of(&geometry, lane_id(), KEYS);
  const GLOBAL T* my_value = destination.plane_values + offset_of(&geometry, lane_id(), VALUES);
  u32 room[SUBTILE_AXES];
  UNROLL for (i32 axis = 0; axis < MOST_AXES; ++axis) {
    if (axis >= geometry.pixels.rank) continue;
    const i32 bits = axis < SUBTILE_AXES ? geometry.tile_bits[axis] : 0;
    const i64 tiles = ((geometry.pixels.extent[axis] - 1) >> bits) + 1;
    const i64 start = rest % tiles << bits;
    rest /= tiles;
    my_key += start * geometry.pixels.stride[axis][KEYS];
    my_value += start * geometry.pixels.stride[axis][VALUES];
    subtile.first_position += start * geometry.pixels.stride[axis][POSITION];
    if (axis < SUBTILE_AXES) room[axis] = (u32)min(geometry.pixels.extent[axis] - start, (i64)1 << bits);
    if (local_id() == 0) origin[axis] = start;
  }
  const i32 whole_subtiles = count_whole_subtiles(&geometry, room);
  // Once the table is full, all will have to be done again.
  const i32 subtiles =
      warp_min_u32(inserts_keys && has_filled_up(id_entries, id_bits) ? 0 : geometry.subtiles, scratch);

  TileStats mine;
  clear_stats(&mine, 0);
  u32 lanes_in_use = 0;
  u32 unfinished = ALL_ITEMS;
  NO_UNROLL for (i32 index = 0; index < subtiles;) {
    u32 left = ALL_ITEMS;
    if (index < whole_subtiles) {
      load_items(&subtile, my_key, my_value, ALL_ITEMS);
    } else {
      left = items_inside(&subtile, room);
      load_items(&subtile, my_key, my_value, left);
    }
    publish_items(&subtile);
    left &= unfinished;

    // Reduce labels, and give each to the lane that has it or to the next free one.
    i32 small_labels = 0;
    u32 leader = next_leader(&subtile, left, scratch);
    while (leader != NO_PIXEL && small_labels < MOST_SMALL_LABELS && lanes_in_use < WARP_SIZE) {
      TileStats stats;
      reduce_label(&stats, &subtile, leader, &left, scratch);
      small_labels += stats.count < FEW_PIXELS;
      const u32 owner =
          warp_min_u32(mine.count > 0 && mine.key == stats.key ? lane_id() : lanes_in_use, scratch);
      lanes_in_use = max(lanes_in_use, owner + 1);
      if (lane_id() == owner) {
        mine.key = stats.key;
        merge_stats(&mine, &stats);
      }
      leader = next_leader(&subtile, left, scratch);
    }

    // Accumulate the pixels that are left, and the lanes' statistics if none is free or the tile ends. A
    // subtile that ran out of lanes is taken up again.
    const bool is_finished = leader == NO_PIXEL || small_labels == MOST_SMALL_LABELS;
    if (lanes_in_use == WARP_SIZE || index + 1 == subtiles) lanes_in_use = 0;
    const u32 kept_stats = lanes_in_use == 0 && mine.count > 0 ? 1u << ITEMS : 0;
    NO_UNROLL for (u32 pending = (is_finished ? left : 0) | kept_stats; pending != 0;
                   pending &= pending - 1) {
      TileStats stats;
      if (pending == kept_stats) {
        clear_stats(&stats, mine.key);
        merge_stats(&stats, &mine);
      } else {
        pixel_stats(&stats, &subtile, pixel_in(lowest_bit(pending)));
      }
      accumulate(&destination, &stats);
    }
    if (kept_stats != 0) clear_stats(&mine, 0);

    unfinished = is_finished ? ALL_ITEMS : left;
    if (is_finished) {
      ++index;
      FOR_EACH_AXIS subtile.corner[axis] += geometry.subtile_step[axis];
      subtile.first_position += geometry.subtile_stride[POSITION];
      my_key += geometry.subtile_stride[KEYS];
      my_value += geometry.subtile_stride[VALUES];
    }
  }
}
