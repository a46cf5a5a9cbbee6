// A lane's items of a subtile, and the statistics of some of them. Sets of items are bit masks.

#if IS_FLOAT
#define lesser fmin
#define greater fmax
#else
#define lesser min
#define greater max
#endif

DEFINE_PACK(Keys, Entry);
DEFINE_PACK(Values, Promoted);
#define KEYS_PER_PACK (PACK_BYTES / (i32)sizeof(Entry))
#define VALUES_PER_PACK (PACK_BYTES / (i32)sizeof(Promoted))

// In local memory, a lane's items lie together. A pack more keeps the lanes in different banks.
#define KEY_PITCH (ITEMS / KEYS_PER_PACK + 1)
#define VALUE_PITCH (ITEMS / VALUES_PER_PACK + 1)

#define nth_of(packs, per_pack, nth) (packs)[(nth) / (per_pack)].item[(nth) % (per_pack)]
#define copy_items(to, from, per_pack) \
  UNROLL for (i32 i = 0; i < ITEMS / (per_pack); ++i) { (to)[i].pack = (from)[i].pack; }

#define FOR_EACH_ITEM UNROLL for (i32 item = 0; item < ITEMS; ++item)
#define has_item(items, item) (((items) & 1u << (item)) != 0)

typedef struct {
  const TileGeometry* geometry;
  const AccumulatorFormat* format;
  LOCAL Keys* keys;
  LOCAL Values* values;
  // Of the first item, from the tile's origin.
  u32 corner[TILE_AXES];
  // The items that hold NaN.
  u32 missing;
} Subtile;

#define keys_of(subtile, lane) ((subtile)->keys + (lane) * KEY_PITCH)
#define my_values(subtile) ((subtile)->values + lane_id() * VALUE_PITCH)
#define key_at(subtile, item, lane) ((Key)((const LOCAL Entry*)keys_of(subtile, lane))[item])
#define value_at(subtile, item) ((const LOCAL Promoted*)my_values(subtile))[item]

FUNCTION void load_items(Keys* keys, Values* values, const GLOBAL Key* key, const GLOBAL T* value,
                         const i64* stride, i32 count) {
  FOR_EACH_ITEM {
    nth_of(keys, KEYS_PER_PACK, item) = item < count ? *key : 0;
    nth_of(values, VALUES_PER_PACK, item) = HAS_VALUES && item < count ? number_in(*value) : 0;
    key += stride[KEYS];
    value += stride[VALUES];
  }
}

// Returns the items that are inside the array.
FUNCTION u32 load_subtile(Subtile* subtile, const GLOBAL Key* key, const GLOBAL T* value, const Tile* tile,
                          i32 first) {
  const TileGeometry* const geometry = subtile->geometry;
  FOR_EACH_AXIS subtile->corner[axis] = lane_coordinate(geometry, axis) + first * geometry->item_step[axis];
  key += tile->first[KEYS] + first * geometry->item_stride[KEYS];
  value += tile->first[VALUES] + first * geometry->item_stride[VALUES];
  const i32 count = clamp(tile->my_items - first, 0, (i32)ITEMS);
  Keys keys[ITEMS / KEYS_PER_PACK];
  Values values[ITEMS / VALUES_PER_PACK];
  if (count == ITEMS) {
    load_items(keys, values, key, value, geometry->item_stride, ITEMS);
  } else {
    load_items(keys, values, key, value, geometry->item_stride, count);
  }
  copy_items(keys_of(subtile, lane_id()), keys, KEYS_PER_PACK);
  if (HAS_VALUES) copy_items(my_values(subtile), values, VALUES_PER_PACK);

  // A sum finds out cheaply that there is no NaN.
  Promoted probe = 0;
  FOR_EACH_ITEM probe += IS_FLOAT ? nth_of(values, VALUES_PER_PACK, item) : 0;
  subtile->missing = 0;
  NO_UNROLL for (i32 item = 0; is_nan(probe) && item < ITEMS; ++item) {
    if (is_nan(value_at(subtile, item))) subtile->missing |= 1u << item;
  }
  return (1u << count) - 1;
}

FUNCTION u32 items_with_key(const Subtile* subtile, Key key) {
  Keys keys[ITEMS / KEYS_PER_PACK];
  copy_items(keys, keys_of(subtile, lane_id()), KEYS_PER_PACK);
  u32 items = 0;
  FOR_EACH_ITEM items |= nth_of(keys, KEYS_PER_PACK, item) == key ? 1u << item : 0;
  return items;
}

// The values of some items. One of them stands in for all the other items, which is cheaper than to leave
// those out.
typedef struct {
  u32 items;
  Promoted stand_in;
  Values values[ITEMS / VALUES_PER_PACK];
} Chosen;

// A single item, as each is in noise, is its own stand-in, and `values` are left alone.
#define has_several(chosen) (((chosen)->items & ((chosen)->items - 1)) != 0)
#define chosen_value(chosen, item) nth_of((chosen)->values, VALUES_PER_PACK, item)

FUNCTION void choose_values(Chosen* chosen, const Subtile* subtile, u32 items) {
  chosen->items = items;
  chosen->stand_in = value_at(subtile, highest_bit(items | 1));
  if (!has_several(chosen)) return;
  copy_items(chosen->values, my_values(subtile), VALUES_PER_PACK);
  FOR_EACH_ITEM {
    chosen_value(chosen, item) = has_item(items, item) ? chosen_value(chosen, item) : chosen->stand_in;
  }
}

// Returns the exponent_of the largest magnitude.
FUNCTION i32 find_extremes(u32* words, const Chosen* chosen) {
  const u32 items = chosen->items;
  Promoted least = chosen->stand_in;
  Promoted greatest = chosen->stand_in;
  if (has_several(chosen)) {
    FOR_EACH_ITEM {
      least = lesser(least, chosen_value(chosen, item));
      greatest = greater(greatest, chosen_value(chosen, item));
    }
  }
  UNROLL for (i32 i = 0; i < 2; ++i) {
    const OrderedBits bits = items == 0 ? ~(OrderedBits)0
                             : i == 0   ? ordered_bits(least)
                                        : ~ordered_bits(greatest);
    words[EXTREMES + i] = (u32)(bits >> (PROMOTED_BITS - 32));
    words[LOW_EXTREMES + i] = (u32)bits;
  }
#if IS_FLOAT
  if (items != 0) return exponent_of(fmax(fabs(least), fabs(greatest)));
#endif
  return 0;
}

// Writes a number, given as `count` limbs of any size, as `word_count` limbs of which a warp's can be added.
FUNCTION void write_limbs(u32* words, i32 word_count, const i64* limbs, i32 count) {
  i64 carry = 0;
  UNROLL for (i32 limb = 0; limb < word_count; ++limb) {
    carry += limb < count ? limbs[limb] : 0;
    words[limb] = (u32)carry & (limb + 1 < word_count ? LIMB_MASK : -1);
    carry >>= LIMB_BITS;
  }
}

typedef struct {
  i32 sum[LIMBS];
  // Of each value times its item's number.
  u32 weighted[LIMBS];
  // Of each pair of limbs.
  i64 products[LIMBS * (LIMBS + 1) / 2];
} LaneSums;

// Adds a value so many `times`, for items whose numbers add up to `weight`.
FUNCTION void add_value(LaneSums* sums, Promoted value, i32 unit, i32 times, i32 weight) {
  i32 limbs[LIMBS];
  split(value, unit, limbs);
  FOR_EACH_LIMB {
    sums->sum[limb] += times * limbs[limb];
    sums->weighted[limb] += (u32)weight * limbs[limb];
    UNROLL for (i32 other = 0; other <= limb; ++other) {
      sums->products[pair_of(other, limb)] += (i64)(times * limbs[other]) * limbs[limb];
    }
  }
}

// Of the items' numbers, a bit of them at a time.
FUNCTION i32 sum_of_items(u32 items) {
  return popcount32(items & 0xaaaa) + 2 * popcount32(items & 0xcccc) + 4 * popcount32(items & 0xf0f0) +
         8 * popcount32(items & 0xff00);
}

// The stand-in is added for all the other items too, and then taken off again. The values must be finite,
// unless there `is_nothing` to add.
FUNCTION void find_sums(u32* words, const Subtile* subtile, const Chosen* chosen, bool is_nothing, i32 unit) {
  LaneSums sums = {{0}, {0}, {0}};
  i32 stand_ins = popcount32(chosen->items);
  i32 their_weight = sum_of_items(chosen->items);
  if (has_several(chosen) && !is_nothing) {
    FOR_EACH_ITEM add_value(&sums, chosen_value(chosen, item), unit, 1, item);
    stand_ins -= ITEMS;
    their_weight -= ITEMS * (ITEMS - 1) / 2;
  }
  add_value(&sums, is_nothing ? 0 : chosen->stand_in, unit, stand_ins, their_weight);

  i64 sum[LIMBS];
  i64 squares[2 * LIMBS - 1] = {0};
  FOR_EACH_LIMB {
    sum[limb] = sums.sum[limb];
    UNROLL for (i32 other = 0; other <= limb; ++other) {
      squares[other + limb] += sums.products[pair_of(other, limb)] * (other == limb ? 1 : 2);
    }
  }
  write_limbs(words + SUM, LIMBS, sum, LIMBS);
  write_limbs(words + SQUARES, 2 * LIMBS, squares, 2 * LIMBS - 1);
#if WANTS_MOMENTS
  FOR_EACH_AXIS {
    i64 moment[LIMBS];
    FOR_EACH_LIMB {
      moment[limb] = sum[limb] * subtile->corner[axis] +
                     (i64)(i32)sums.weighted[limb] * subtile->geometry->item_step[axis];
    }
    write_limbs(words + MOMENTS + axis * MOMENT_LIMBS, MOMENT_LIMBS, moment, LIMBS);
  }
#endif
}

FUNCTION void find_coordinates(u32* words, const Subtile* subtile, u32 items) {
  const u32* const corner = subtile->corner;
  const i32* const step = subtile->geometry->item_step;
  const u32 steps = sum_of_items(items);
  FOR_EACH_AXIS {
    words[COORDINATE_SUMS + axis] = popcount32(items) * corner[axis] + steps * step[axis];
    words[STARTS + axis] = corner[axis] + lowest_bit(items) * step[axis];
    words[LASTS + axis] = ~(corner[axis] + highest_bit(items) * step[axis]);
  }
#if WANTS_PRODUCTS
  u32 squared_steps = 0;
  UNROLL for (i32 item = 1; item < ITEMS; ++item) squared_steps += has_item(items, item) ? item * item : 0;
  UNROLL for (i32 b = 0; b < TILE_AXES; ++b) {
    const u32 weighted = steps * corner[b] + squared_steps * step[b];
    UNROLL for (i32 a = 0; a <= b; ++a) {
      words[PRODUCTS + pair_of(a, b)] = corner[a] * words[COORDINATE_SUMS + b] + step[a] * weighted;
    }
  }
#endif
}
