// What only holes, other memory orders and seams need.

// Lowers each id's entry to the place in C order of its first sample. That of the outside becomes 0.
KERNEL void find_firsts(i64 first_tile, RUN_INDEX, IN(ids), INOUT(firsts), Grid grid) {
  OPEN_RUN_INDEX;
  OPEN(const u32, ids);
  OPEN(u32, firsts);
  const i32 word = own_item();
  if (word == 0) atomic_min32(firsts, 0u);
  if (word >= word_count(grid)) return;
  u32 run = index.runs_before[word] + 1;
  for (Word rest = index.starts[word]; rest != 0; rest &= rest - 1, ++run) {
    const u32 place = c_order_place(&grid, word * WORD_BITS + index_of_lowest(rest));
    // Looking first keeps the runs of a huge component from queueing at one address.
    if (place < stale_peek32(firsts + ids[run])) atomic_min32(firsts + ids[run], place);
  }
}

// Sets the bit of each key, and counts them for each word. Both arrays start as zeros.
KERNEL void mark_keys(i64 first_tile, IN(keys), INOUT(marks), INOUT(counts), i32 count) {
  OPEN(const u32, keys);
  OPEN(Word, marks);
  OPEN(u32, counts);
  const i32 i = own_item();
  if (i >= count) return;
  atomic_or32(marks + keys[i] / WORD_BITS, 1u << keys[i] % WORD_BITS);
  atomic_add32(counts + keys[i] / WORD_BITS, 1u);
}

// The ids of a section, whose samples are at `start` plus the first operand of its axes.
KERNEL void read_section(i64 first_tile, RUN_INDEX, IN(ids), OUT(out), AxisTable axes, i64 start, i32 count) {
  OPEN_RUN_INDEX;
  OPEN(const u32, ids);
  OPEN(i32, out);
  const i32 i = own_item();
  if (i < count) out[i] = id_at(index, ids, (u32)(start + axis_offsets(&axes, i).of[0]));
}

KERNEL void find_outside(i64 first_tile, RUN_INDEX, IN(ids), IN(table), OUT(outside), i32 words,
                         i32 has_table) {
  OPEN_RUN_INDEX;
  OPEN(const u32, ids);
  OPEN(const i64, table);
  OPEN(Word, outside);
  const i32 word = own_item();
  if (word < words) outside[word] = outside_bits(index, word, ids, table, has_table);
}
