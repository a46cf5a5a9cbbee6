// Every statistic from one read. A group is one warp, which holds a compact brick of pixels in registers and
// peels off one label after another. Each lane keeps the share of one label from brick to brick, so a tile
// costs only a few atomics for each of its labels. In noise, peeling gains little, and pixels are posted
// singly.

#define SLOTS (1 << SLOT_BITS)
#define BRICK_PIXELS (1 << BRICK_BITS)
#define ALL_SLOTS ((1u << SLOTS) - 1)
#define NO_PIXEL (~0u)
// Peeling stops after a few labels that have fewer pixels than repay it.
#define POOR_YIELD 6
#define MOST_POOR_YIELDS 4

#if HELD_BITS == 64
#define warp_min_order warp_min_u64
#else
#define warp_min_order warp_min_u32
#endif

#if IS_FLOAT
#define lesser fmin
#define greater fmax
#else
#define lesser min
#define greater max
#endif

#define FOR_EACH_SLOT UNROLL for (i32 slot = 0; slot < SLOTS; ++slot)
#define FOR_EACH_AXIS UNROLL for (i32 axis = 0; axis < BRICK_AXES; ++axis)
#define has_slot(slots, slot) (((slots) >> (slot) & 1) != 0)
#define pixel_in(slot) ((slot) << LANE_BITS | lane_id())

// This lane's part of a brick. Sets of slots are bit masks.
typedef struct {
  const BrickGeometry* geometry;
  // Of the brick's first pixel. Its coordinates count from the tile's origin.
  i64 first_position;
  u32 corner[BRICK_AXES];
  Key keys[SLOTS];
  Held values[SLOTS];
  // The slots that hold no NaN.
  u32 valid;
  // The whole brick by pixel number, as registers cannot be indexed.
  LOCAL Key* all_keys;
  LOCAL Held* all_values;
} Brick;

FUNCTION u32 coordinate_of(const BrickGeometry* geometry, u32 pixel, i32 axis) {
  return (pixel & ((1u << geometry->first_bit[axis + 1]) - 1)) >> geometry->first_bit[axis];
}

FUNCTION i64 offset_of(const BrickGeometry* geometry, u32 pixel, i32 operand) {
  i64 offset = 0;
  FOR_EACH_AXIS offset += coordinate_of(geometry, pixel, axis) * geometry->pixels.stride[axis][operand];
  return offset;
}

FUNCTION Key key_at(const Brick* brick, u32 pixel) { return brick->all_keys[pixel]; }
FUNCTION Held value_at(const Brick* brick, u32 pixel) { return HAS_VALUES ? brick->all_values[pixel] : 0; }

FUNCTION u64 position_at(const Brick* brick, u32 pixel) {
  return brick->first_position + offset_of(brick->geometry, pixel, POSITION);
}

// How many of a tile's bricks lie wholly inside the array. `room` is its extent from the tile's origin.
FUNCTION i32 count_whole_bricks(const BrickGeometry* geometry, const u32* room) {
  i32 whole = geometry->bricks;
  FOR_EACH_AXIS {
    const i32 fitting = room[axis] >> (geometry->first_bit[axis + 1] - geometry->first_bit[axis]);
    if (fitting == 0 || geometry->brick_step[axis] != 0) whole = min(whole, fitting);
  }
  return whole;
}

FUNCTION u32 slots_inside(const Brick* brick, const u32* room) {
  u32 inside = ALL_SLOTS;
  NO_UNROLL for (i32 slot = 0; slot < SLOTS; ++slot) {
    FOR_EACH_AXIS {
      if (brick->corner[axis] + coordinate_of(brick->geometry, pixel_in(slot), axis) >= room[axis])
        inside &= ~(1u << slot);
    }
  }
  return inside;
}

// The pointers are those of the lane's first slot.
FUNCTION void load_slots(Brick* brick, const GLOBAL Key* first_key, const GLOBAL T* first_value, u32 inside) {
  const GLOBAL Key* keys[SLOTS] = {first_key};
  const GLOBAL T* values[SLOTS] = {first_value};
  UNROLL for (i32 bit = 0; bit < SLOT_BITS; ++bit) {
    UNROLL for (i32 slot = 0; slot < SLOTS / 2; ++slot) {
      if (slot >= 1 << bit) continue;
      keys[slot + (1 << bit)] = keys[slot] + brick->geometry->slot_stride[bit][KEYS];
      values[slot + (1 << bit)] = values[slot] + brick->geometry->slot_stride[bit][VALUES];
    }
  }
  FOR_EACH_SLOT {
    brick->keys[slot] = has_slot(inside, slot) ? *keys[slot] : 0;
    brick->values[slot] = HAS_VALUES && has_slot(inside, slot) ? number_in(*values[slot]) : 0;
  }
}

FUNCTION void publish_slots(Brick* brick) {
  sync_warp();
  // A sum finds out cheaply that there is no NaN.
  Held probe = 0;
  FOR_EACH_SLOT {
    brick->all_keys[pixel_in(slot)] = brick->keys[slot];
    if (HAS_VALUES) brick->all_values[pixel_in(slot)] = brick->values[slot];
    if (IS_FLOAT) probe += brick->values[slot];
  }
  brick->valid = ALL_SLOTS;
  NO_UNROLL for (i32 slot = 0; is_nan(probe) && slot < SLOTS; ++slot) {
    if (is_nan(value_at(brick, pixel_in(slot)))) brick->valid &= ~(1u << slot);
  }
  sync_warp();
}

// The pixel whose label is peeled next. Those with NaN come last, as they count from BRICK_PIXELS.
FUNCTION u32 next_leader(const Brick* brick, u32 left, Scratch scratch) {
  const u32 ranked = (left & brick->valid) | left << SLOTS;
  return warp_min_u32(ranked == 0 ? NO_PIXEL : pixel_in(lowest_bit(ranked)), scratch);
}

FUNCTION f64 shift_for(Held value) { return WANTS_DEVIATION && isfinite((f64)value) ? (f64)value : 0; }

// `sample` is one of the values, unless there is none.
FUNCTION void gather_values(Share* share, const Brick* brick, u32 slots, Held sample, Scratch scratch) {
  Held least = sample;
  Held greatest = sample;
  share->shift = shift_for(sample);
  FOR_EACH_SLOT if (has_slot(slots, slot)) {
    const Held value = brick->values[slot];
    const f64 difference = WANTS_DEVIATION ? (f64)value - share->shift : (f64)value;
    share->first += difference;
    share->second = fma(difference, difference, share->second);
    if (!IS_FLOAT) share->wrapped += (u64)value;
    least = lesser(least, value);
    greatest = greater(greatest, value);
  }
#if WANTS_SUM
  share->first = warp_sum_f64(share->first, scratch);
#endif
#if WANTS_DEVIATION
  share->second = warp_sum_f64(share->second, scratch);
#endif
#if WANTS_SUM && !IS_FLOAT && HELD_BITS == 64
  share->wrapped = warp_sum_u64(share->wrapped, scratch);
#endif
#if WANTS_EXTREMES
  share->least = warp_min_order(is_nan(sample) ? share->least : order_of(least), scratch);
  share->greatest = ~warp_min_order(~(is_nan(sample) ? share->greatest : order_of(greatest)), scratch);
#endif
}

FUNCTION u64 first_position_in(const Brick* brick, u32 slots, Scratch scratch) {
  u64 first = NOWHERE;
  for (; slots != 0; slots &= slots - 1) first = min(first, position_at(brick, pixel_in(lowest_bit(slots))));
  return warp_min_u64(first, scratch);
}

FUNCTION void gather_positions(Share* share, const Brick* brick, u32 slots, Scratch scratch) {
  u32 least = 0;
  u32 greatest = 0;
  FOR_EACH_SLOT {
    if (order_of(brick->values[slot]) == share->least) least |= 1u << slot;
    if (order_of(brick->values[slot]) == share->greatest) greatest |= 1u << slot;
  }
  share->least_at = first_position_in(brick, slots & brick->valid & least, scratch);
  share->greatest_at = first_position_in(brick, slots & brick->valid & greatest, scratch);
#if IS_FLOAT
  share->nan_at = first_position_in(brick, slots & ~brick->valid, scratch);
#endif
}

// Works on the bits of slot numbers, from the highest, and so on all slots at once.
FUNCTION void gather_span(Share* share, const Brick* brick, u32 slots, i32 axis, Scratch scratch) {
  const u32 slots_with_bit[SLOT_BITS] = {0xaaaa, 0xcccc, 0xf0f0, 0xff00};
  u32 start = brick->corner[axis] + coordinate_of(brick->geometry, lane_id(), axis);
  u32 last = start;
  u32 sum = start * popcount32(slots);
  u32 nearest = slots;
  u32 furthest = slots;
  UNROLL for (i32 bit = SLOT_BITS - 1; bit >= 0; --bit) {
    const u32 step = coordinate_of(brick->geometry, 1u << (LANE_BITS + bit), axis);
    if (step == 0) continue;
    const u32 far = slots_with_bit[bit];
    sum += step * popcount32(slots & far);
    if (nearest & ~far)
      nearest &= ~far;
    else
      start += step;
    if (furthest & far) {
      furthest &= far;
      last += step;
    }
  }
  share->coordinate_sum[axis] = warp_sum_u32(sum, scratch);
  share->start[axis] = warp_min_u32(slots == 0 ? ~0u : start, scratch);
  share->last[axis] = ~warp_min_u32(slots == 0 ? ~0u : ~last, scratch);
}

FUNCTION void gather_moment(Share* share, const Brick* brick, u32 slots, i32 axis, Scratch scratch) {
  f64 moment = 0;
  FOR_EACH_SLOT if (has_slot(slots, slot)) {
    moment += (f64)brick->values[slot] *
              (brick->corner[axis] + coordinate_of(brick->geometry, pixel_in(slot), axis));
  }
  share->moment[axis] = warp_sum_f64(moment, scratch);
}

// Takes the leader's label out of the slots that are left. Every lane gets its share.
FUNCTION void peel(Share* share, const Brick* brick, u32 leader, u32* left, Scratch scratch) {
  clear_share(share, key_at(brick, leader % BRICK_PIXELS));
  u32 slots = 0;
  FOR_EACH_SLOT if (brick->keys[slot] == share->key) slots |= 1u << slot;
  slots &= *left;
  *left &= ~slots;

  const u32 counts = warp_sum_u32(popcount32(slots) << 16 | popcount32(slots & brick->valid), scratch);
  share->count = counts >> 16;
  share->valid = counts & 0xffff;
  gather_values(share, brick, slots & brick->valid, value_at(brick, leader % BRICK_PIXELS), scratch);
#if WANTS_POSITIONS
  gather_positions(share, brick, slots, scratch);
#endif
#if WANTS_SPANS
  gather_span(share, brick, slots, 0, scratch);
  gather_span(share, brick, slots, 1, scratch);
  gather_span(share, brick, slots, 2, scratch);
#endif
#if WANTS_MOMENTS
  gather_moment(share, brick, slots & brick->valid, 0, scratch);
  gather_moment(share, brick, slots & brick->valid, 1, scratch);
  gather_moment(share, brick, slots & brick->valid, 2, scratch);
#endif
}

FUNCTION void take_pixel(Share* share, const Brick* brick, u32 pixel) {
  clear_share(share, key_at(brick, pixel));
  const Held value = value_at(brick, pixel);
  share->count = 1;
  share->least_at = share->greatest_at = share->nan_at = position_at(brick, pixel);
  if (!is_nan(value)) {
    share->valid = 1;
    share->shift = shift_for(value);
    share->first = (f64)value - share->shift;
    share->second = share->first * share->first;
    if (!IS_FLOAT) share->wrapped = (u64)value;
    share->least = share->greatest = order_of(value);
  }
  FOR_EACH_AXIS {
    const u32 coordinate = brick->corner[axis] + coordinate_of(brick->geometry, pixel, axis);
    share->coordinate_sum[axis] = share->start[axis] = share->last[axis] = coordinate;
    if (!is_nan(value)) share->moment[axis] = (f64)value * coordinate;
  }
}

KERNEL void tally_bricks(Shuffle tiles, IN(keys), IN(values), BrickGeometry geometry, ID_TABLE,
                         i32 inserts_keys, INOUT(ledger), LedgerLayout layout) {
  WARP_REDUCE_SCRATCH;
  SHARED i64 origin[MOST_AXES];
  SHARED Key all_keys[BRICK_PIXELS];
  SHARED Held all_values[BRICK_PIXELS];
  OPEN(const Key, keys);
  OPEN(const T, values);
  OPEN_ID_TABLE;
  OPEN(u64, ledger);

  // Find the tile.
  const i64 tile = own_tile(tiles);
  i64 rest = tile / layout.planes;
  const i64 plane = tile - rest * layout.planes;
  const Books books = {ledger,
                       &layout,
                       id_table,
                       inserts_keys != 0,
                       plane,
                       origin,
                       values + plane * geometry.plane_stride,
                       &geometry.by_position};
  Brick brick = {&geometry};
  brick.all_keys = all_keys;
  brick.all_values = all_values;
  const GLOBAL Key* my_key = keys + offset_of(&geometry, lane_id(), KEYS);
  const GLOBAL T* my_value = books.plane_values + offset_of(&geometry, lane_id(), VALUES);
  u32 room[BRICK_AXES];
  UNROLL for (i32 axis = 0; axis < MOST_AXES; ++axis) {
    if (axis >= geometry.pixels.rank) continue;
    const i32 bits = axis < BRICK_AXES ? geometry.tile_bits[axis] : 0;
    const i64 tiles = ((geometry.pixels.extent[axis] - 1) >> bits) + 1;
    const i64 start = rest % tiles << bits;
    rest /= tiles;
    my_key += start * geometry.pixels.stride[axis][KEYS];
    my_value += start * geometry.pixels.stride[axis][VALUES];
    brick.first_position += start * geometry.pixels.stride[axis][POSITION];
    if (axis < BRICK_AXES) room[axis] = (u32)min(geometry.pixels.extent[axis] - start, (i64)1 << bits);
    if (local_id() == 0) origin[axis] = start;
  }
  const i32 whole_bricks = count_whole_bricks(&geometry, room);
  // Once the table is full, all will have to be done again.
  const i32 bricks =
      warp_min_u32(inserts_keys && has_filled_up(id_entries, id_bits) ? 0 : geometry.bricks, scratch);

  Share mine;
  clear_share(&mine, 0);
  u32 lanes_in_use = 0;
  u32 unfinished = ALL_SLOTS;
  NO_UNROLL for (i32 index = 0; index < bricks;) {
    u32 left = ALL_SLOTS;
    if (index < whole_bricks) {
      load_slots(&brick, my_key, my_value, ALL_SLOTS);
    } else {
      left = slots_inside(&brick, room);
      load_slots(&brick, my_key, my_value, left);
    }
    publish_slots(&brick);
    left &= unfinished;

    // Peel labels, and give each to the lane that has it or to the next free one.
    i32 poor_yields = 0;
    u32 leader = next_leader(&brick, left, scratch);
    while (leader != NO_PIXEL && poor_yields < MOST_POOR_YIELDS && lanes_in_use < WARP_SIZE) {
      Share share;
      peel(&share, &brick, leader, &left, scratch);
      poor_yields += share.count < POOR_YIELD;
      const u32 keeper =
          warp_min_u32(mine.count > 0 && mine.key == share.key ? lane_id() : lanes_in_use, scratch);
      lanes_in_use = max(lanes_in_use, keeper + 1);
      if (lane_id() == keeper) {
        mine.key = share.key;
        join_shares(&mine, &share);
      }
      leader = next_leader(&brick, left, scratch);
    }

    // Post the pixels that are left, and the lanes' shares if none is free or the tile ends. A brick that ran
    // out of lanes is taken up again.
    const bool is_finished = leader == NO_PIXEL || poor_yields == MOST_POOR_YIELDS;
    if (lanes_in_use == WARP_SIZE || index + 1 == bricks) lanes_in_use = 0;
    const u32 kept_share = lanes_in_use == 0 && mine.count > 0 ? 1u << SLOTS : 0;
    NO_UNROLL for (u32 due = (is_finished ? left : 0) | kept_share; due != 0; due &= due - 1) {
      Share share;
      if (due == kept_share) {
        clear_share(&share, mine.key);
        join_shares(&share, &mine);
      } else {
        take_pixel(&share, &brick, pixel_in(lowest_bit(due)));
      }
      post(&books, &share);
    }
    if (kept_share != 0) clear_share(&mine, 0);

    unfinished = is_finished ? ALL_SLOTS : left;
    if (is_finished) {
      ++index;
      FOR_EACH_AXIS brick.corner[axis] += geometry.brick_step[axis];
      brick.first_position += geometry.brick_stride[POSITION];
      my_key += geometry.brick_stride[KEYS];
      my_value += geometry.brick_stride[VALUES];
    }
  }
}
