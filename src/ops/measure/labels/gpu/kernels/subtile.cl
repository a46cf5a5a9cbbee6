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

// Of packs in registers, and of [pack][lane] in local memory.
#define nth_of(packs, per_pack, nth) (packs)[(nth) / (per_pack)].item[(nth) % (per_pack)]
#define pack_of(packs, per_pack, item, lane) (packs)[(u32)(item) / (per_pack) * WARP_SIZE + (lane)]
#define element_of(packs, per_pack, nth, lane) \
  pack_of(packs, per_pack, nth, lane).item[(u32)(nth) % (per_pack)]

#define FOR_EACH_ITEM UNROLL for (i32 item = 0; item < ITEMS; ++item)
#define has_item(items, item) (((items) & 1u << (item)) != 0)

// Runs a statement for each `item` and its `value`, which is `otherwise` outside `items`. Packs with none of
// those are left out.
#define FOR_EACH_VALUE(subtile, items, otherwise, statement)                                  \
  UNROLL for (i32 first = 0; first < ITEMS; first += VALUES_PER_PACK) {                       \
    if (((items) >> first & ((1 << VALUES_PER_PACK) - 1)) == 0) continue;                     \
    Values values;                                                                            \
    values.pack = pack_of((subtile)->values, VALUES_PER_PACK, first, lane_id()).pack;         \
    UNROLL for (i32 item = first; item < first + VALUES_PER_PACK; ++item) {                   \
      const Promoted value = has_item(items, item) ? values.item[item - first] : (otherwise); \
      statement;                                                                              \
    }                                                                                         \
  }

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

FUNCTION Key key_at(const Subtile* subtile, i32 item, i32 lane) {
  return (Key)element_of(subtile->keys, KEYS_PER_PACK, item, lane);
}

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
  UNROLL for (i32 item = 0; item < ITEMS; item += KEYS_PER_PACK) {
    pack_of(subtile->keys, KEYS_PER_PACK, item, lane_id()).pack = keys[item / KEYS_PER_PACK].pack;
  }
  UNROLL for (i32 item = 0; HAS_VALUES && item < ITEMS; item += VALUES_PER_PACK) {
    pack_of(subtile->values, VALUES_PER_PACK, item, lane_id()).pack = values[item / VALUES_PER_PACK].pack;
  }

  // A sum finds out cheaply that there is no NaN.
  Promoted probe = 0;
  FOR_EACH_ITEM probe += IS_FLOAT ? nth_of(values, VALUES_PER_PACK, item) : 0;
  subtile->missing = 0;
  NO_UNROLL for (i32 item = 0; is_nan(probe) && item < ITEMS; ++item) {
    const Promoted number = element_of(subtile->values, VALUES_PER_PACK, item, lane_id());
    if (is_nan(number)) subtile->missing |= 1u << item;
  }
  return (1u << count) - 1;
}

FUNCTION u32 items_with_key(const Subtile* subtile, Key key) {
  u32 items = 0;
  UNROLL for (i32 first = 0; first < ITEMS; first += KEYS_PER_PACK) {
    Keys keys;
    keys.pack = pack_of(subtile->keys, KEYS_PER_PACK, first, lane_id()).pack;
    UNROLL for (i32 i = 0; i < KEYS_PER_PACK; ++i) {
      if (keys.item[i] == key) items |= 1u << (first + i);
    }
  }
  return items;
}

FUNCTION Promoted last_value(const Subtile* subtile, u32 items) {
  return element_of(subtile->values, VALUES_PER_PACK, highest_bit(items | 1), lane_id());
}

// A single item, as each is in noise, needs no look at the packs.
#define unless_single(items) (((items) & ((items) - 1)) == 0 ? 0 : (items))

// Returns the exponent_of the largest magnitude.
FUNCTION i32 find_extremes(u32* words, const Subtile* subtile, u32 items) {
  // One of the values stands in for the other items, which is cheaper than to leave them out.
  const Promoted sample = last_value(subtile, items);
  Promoted least = sample;
  Promoted greatest = sample;
  const u32 several = unless_single(items);
  FOR_EACH_VALUE(subtile, several, sample,
                 (least = lesser(least, value), greatest = greater(greatest, value)));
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
  i32 weighted[LIMBS];
  // Of each pair of limbs.
  i64 products[LIMBS * (LIMBS + 1) / 2];
} LaneSums;

FUNCTION void add_value(LaneSums* sums, Promoted value, i32 unit, i32 item) {
  i32 limbs[LIMBS];
  split(value, unit, limbs);
  FOR_EACH_LIMB {
    sums->sum[limb] += limbs[limb];
    sums->weighted[limb] += item * limbs[limb];
    UNROLL for (i32 other = 0; other <= limb; ++other) {
      sums->products[pair_of(other, limb)] += (i64)limbs[other] * limbs[limb];
    }
  }
}

FUNCTION void find_sums(u32* words, const Subtile* subtile, u32 items, i32 unit) {
  LaneSums sums = {{0}, {0}, {0}};
  const u32 several = unless_single(items);
  if (several != items) add_value(&sums, last_value(subtile, items), unit, highest_bit(items));
  FOR_EACH_VALUE(subtile, several, 0, add_value(&sums, value, unit, item));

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
      moment[limb] =
          sum[limb] * subtile->corner[axis] + (i64)sums.weighted[limb] * subtile->geometry->item_step[axis];
    }
    write_limbs(words + MOMENTS + axis * MOMENT_LIMBS, MOMENT_LIMBS, moment, LIMBS);
  }
#endif
}

FUNCTION void find_coordinates(u32* words, const Subtile* subtile, u32 items) {
  const u32* const corner = subtile->corner;
  const i32* const step = subtile->geometry->item_step;
  // The sum of the items' numbers, a bit of them at a time.
  const u32 steps = popcount32(items & 0xaaaa) + 2 * popcount32(items & 0xcccc) +
                    4 * popcount32(items & 0xf0f0) + 8 * popcount32(items & 0xff00);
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
