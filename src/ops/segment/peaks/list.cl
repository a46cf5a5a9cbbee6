// Lists or numbers the set bits of a row. Each work-item has WORDS_PER_ITEM words.

#define first_word(tile) (((tile) * GROUP_SIZE + local_id()) * WORDS_PER_ITEM)
#define lowest_place(index, word) (32 * (index) + lowest_bit(word))

FUNCTION u32 count_bits(const GLOBAL u32* words, i64 first, i64 word_count) {
  u32 count = 0;
  UNROLL for (i32 i = 0; i < WORDS_PER_ITEM; ++i) count +=
      first + i < word_count ? popcount32(words[first + i]) : 0;
  return count;
}

KERNEL void peaks_count(i64 first_tile, IN(words), OUT(counts), i64 word_count) {
  GROUP_SCRATCH;
  OPEN(const u32, words);
  OPEN(u64, counts);
  const i64 tile = first_tile + group_id();
  const u32 total = group_sum_u32(count_bits(words, first_word(tile), word_count), scratch);
  if (local_id() == 0) counts[tile] = total;
}

// `earlier` counts the bits before each tile.
KERNEL void peaks_list(Shuffle tiles, IN(words), IN(earlier), OUT(rows), i64 word_count, AxisTable axes) {
  GROUP_SCRATCH;
  OPEN(const u32, words);
  OPEN(const u64, earlier);
  OPEN(i64, rows);
  const i64 tile = own_tile(tiles);
  const i64 first = first_word(tile);
  u32 total;
  const u32 before = group_scan_u32(count_bits(words, first, word_count), &total, scratch);

  GLOBAL i64* row = rows + (earlier[tile] + before) * axes.rank;
  for (i64 index = first; index < min(first + WORDS_PER_ITEM, word_count); ++index) {
    for (u32 word = words[index]; word != 0; word &= word - 1, row += axes.rank) {
      u64 place = lowest_place(index, word);
      UNROLL for (i32 axis = 0; axis < AXIS_TABLE_RANK; ++axis) {
        if (axis >= axes.rank) break;
        const u64 slower = axis + 1 == axes.rank ? 0 : place / (u64)axes.extent[axis];
        row[axes.rank - 1 - axis] = place - slower * axes.extent[axis];
        place = slower;
      }
    }
  }
}

// Writes each set bit's rank, from 1, at its place among zeros.
KERNEL void peaks_number(i64 first_tile, IN(words), IN(earlier), INOUT(markers), i64 word_count) {
  GROUP_SCRATCH;
  OPEN(const u32, words);
  OPEN(const u64, earlier);
  OPEN(u32, markers);
  const i64 tile = first_tile + group_id();
  const i64 first = first_word(tile);
  u32 total;
  u32 rank = (u32)earlier[tile] + group_scan_u32(count_bits(words, first, word_count), &total, scratch);
  for (i64 index = first; index < min(first + WORDS_PER_ITEM, word_count); ++index) {
    for (u32 word = words[index]; word != 0; word &= word - 1) markers[lowest_place(index, word)] = ++rank;
  }
}
