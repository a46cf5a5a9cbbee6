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

// A work-item's pixels in a tile of a batch of images. They lie GROUP_SIZE apart, from `first` up to `end`.
// Those past the end repeat the last.
typedef struct {
  u32 image;
  i64 first;
  i64 end;
  i32 rows[ROWS_PER_ITEM];
} ItemRows;

FUNCTION void look_up_rows(ItemRows* item, const GLOBAL Key* keys, i64 image_size, IdTable id_table,
                           u32 tile) {
  const u32 tiles_per_image = (u32)((image_size + ROWS_PER_TILE - 1) / ROWS_PER_TILE);
  item->image = tile / tiles_per_image;
  item->first = item->image * image_size + (i64)(tile % tiles_per_image) * ROWS_PER_TILE + local_id();
  item->end = (item->image + 1) * image_size;
  Key loaded[ROWS_PER_ITEM];
  UNROLL for (i32 i = 0; i < ROWS_PER_ITEM; ++i) {
    loaded[i] = keys[min(item->first + i * GROUP_SIZE, item->end - 1)];
  }
  UNROLL for (i32 i = 0; i < ROWS_PER_ITEM; ++i) {
    item->rows[i] =
        i > 0 && loaded[i] == loaded[max(i - 1, 0)] ? item->rows[max(i - 1, 0)] : row_of(id_table, loaded[i]);
  }
}

KERNEL void find_ranges(Shuffle tiles, IN(keys), i64 image_size, ID_TABLE, INOUT(ranges)) {
  SHARED struct RowRange of_group;
  OPEN(const Key, keys);
  OPEN_ID_TABLE;
  OPEN(struct RowRange, ranges);
  if (local_id() == 0) of_group.complement_of_least = of_group.greatest = 0;
  ItemRows item;
  look_up_rows(&item, keys, image_size, id_table, (u32)own_tile(tiles));
  struct RowRange mine = {0, 0};
  UNROLL for (i32 i = 0; i < ROWS_PER_ITEM; ++i) {
    mine.complement_of_least = max(mine.complement_of_least, item.rows[i] == 0 ? 0 : ~(u32)item.rows[i]);
    mine.greatest = max(mine.greatest, (u32)item.rows[i]);
  }
  sync_group();
  if (mine.greatest > 0) {
    atomic_max32(&of_group.complement_of_least, mine.complement_of_least);
    atomic_max32(&of_group.greatest, mine.greatest);
  }
  sync_group();
  if (local_id() == 0) {
    atomic_max32(&ranges[item.image].complement_of_least, of_group.complement_of_least);
    atomic_max32(&ranges[item.image].greatest, of_group.greatest);
  }
}

// A single image needs no list of `images`.
KERNEL void write_rows(Shuffle tiles, IN(keys), i64 image_size, ID_TABLE, struct ImageNumbering first_image,
                       IN(images), OUT(rows)) {
  OPEN(const Key, keys);
  OPEN_ID_TABLE;
  OPEN(const struct ImageNumbering, images);
  OPEN(i32, rows);
  ItemRows item;
  look_up_rows(&item, keys, image_size, id_table, (u32)own_tile(tiles));
  struct ImageNumbering image = first_image;
  if (item.image > 0) image = images[item.image];
  UNROLL for (i32 i = 0; i < ROWS_PER_ITEM; ++i) {
    const i64 index = item.first + i * GROUP_SIZE;
    if (index < item.end) rows[index] = number_in_image(image, item.rows[i]);
  }
}
