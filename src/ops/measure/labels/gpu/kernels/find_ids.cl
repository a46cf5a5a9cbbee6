// Finds the keys in dense labels, and then each pixel's row.

#define KEYS_PER_PACK (PACK_BYTES / (KEY_BITS / 8))
#define RECENT_BITS 9

DEFINE_PACK(Keys, Key);

// Where in the tile a work-item's nth key lies.
FUNCTION i32 place_in_tile(i32 nth) {
  return (nth / KEYS_PER_PACK * GROUP_SIZE + local_id()) * KEYS_PER_PACK + nth % KEYS_PER_PACK;
}

// Bit n tells whether this work-item's nth key starts a run.
FUNCTION u64 run_starts(const GLOBAL Key* tile) {
  Keys loaded[IDS_PACKS_PER_ITEM];
  Key before[IDS_PACKS_PER_ITEM];
  UNROLL for (i32 pack = 0; pack < IDS_PACKS_PER_ITEM; ++pack) {
    const i32 place = place_in_tile(pack * KEYS_PER_PACK);
    loaded[pack].pack = load_pack(tile + place);
    before[pack] = tile[max(place - 1, 0)];
  }
  u64 starts = local_id() == 0;
  UNROLL for (i32 pack = 0; pack < IDS_PACKS_PER_ITEM; ++pack) {
    UNROLL for (i32 i = 0; i < KEYS_PER_PACK; ++i) {
      if (loaded[pack].item[i] != before[pack]) starts |= (u64)1 << (pack * KEYS_PER_PACK + i);
      before[pack] = loaded[pack].item[i];
    }
  }
  return starts;
}

KERNEL void find_ids(Shuffle tiles, IN(keys), i64 count, INOUT(entries), i32 bits) {
  // What the group has inserted lately. Without it, a large label's runs would all queue for one entry.
  SHARED u32 recent[1 << RECENT_BITS];
  SHARED i32 is_full;
  OPEN(const Key, keys);
  OPEN(Entry, entries);
  const i32 keys_per_item = IDS_PACKS_PER_ITEM * KEYS_PER_PACK;
  const i64 first = own_tile(tiles) * GROUP_SIZE * keys_per_item;
  const GLOBAL Key* const tile = keys + first;

  for (i32 i = local_id(); i < 1 << RECENT_BITS; i += GROUP_SIZE) recent[i] = 0;
  if (local_id() == 0) is_full = has_filled_up(entries, bits);
  // The last tile offers every key that it has.
  u64 offers =
      count - first >= GROUP_SIZE * keys_per_item ? run_starts(tile) : ~(u64)0 >> (64 - keys_per_item);
  sync_group();

  for (offers = is_full ? 0 : offers; offers != 0; offers &= offers - 1) {
    const u64 below = ~offers & (offers - 1);
    const i32 place = place_in_tile(popcount32((u32)below) + popcount32((u32)(below >> 32)));
    if (place >= count - first) break;
    const Key key = tile[place];
    const u32 mark = (u32)entry_of(key);
    const bool is_recent = mark != 0 && (u64)key >> 32 == 0 &&
                           atomic_exchange32(recent + hash_to_bits(key, RECENT_BITS), mark) == mark;
    if (!is_recent && insert(entries, bits, key) == NO_ROOM) break;
  }
}

// Unless `image_size` is 0, the rows of each image of that size are `image_step` above those of the last.
KERNEL void write_rows(Shuffle tiles, IN(keys), i64 count, ID_TABLE, u32 image_size, i32 image_step,
                       OUT(rows)) {
  OPEN(const Key, keys);
  OPEN_ID_TABLE;
  OPEN(i32, rows);
  const i64 first = own_tile(tiles) * GROUP_SIZE * ROWS_PER_ITEM + local_id();
  Key loaded[ROWS_PER_ITEM];
  UNROLL for (i32 i = 0; i < ROWS_PER_ITEM; ++i) loaded[i] = keys[min(first + i * GROUP_SIZE, count - 1)];
  UNROLL for (i32 i = 0; i < ROWS_PER_ITEM; ++i) {
    const i64 index = first + i * GROUP_SIZE;
    const i32 image = image_size == 0 ? 0 : (i32)((u32)index / image_size);
    if (index < count) rows[index] = row_of(id_table, loaded[i]) + image * image_step;
  }
}
