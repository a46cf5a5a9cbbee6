// Finds where runs start.

// For `by_value`: marks the samples that differ from their predecessors. A work-item makes a byte of marks.
KERNEL void mark_changes(i64 first_tile, IN(values), OUT(changes), Grid grid, ValueType type) {
  OPEN(const u8, values);
  OPEN(u8, changes);
  const i32 byte = own_item();
  if (byte >= word_count(grid) * (i32)sizeof(Word)) return;
  u64 previous = value_key(values, clamp(8 * byte - 1, 0, grid.size - 1), type);
  u32 marks = 0;
  UNROLL for (i32 i = 0; i < 8; ++i) {
    const u64 key = value_key(values, min(8 * byte + i, grid.size - 1), type);
    marks |= (u32)(key != previous) << i;
    previous = key;
  }
  changes[byte] = (u8)marks;
}

// If `has_changes`, then `starts` holds those at first.
KERNEL void count_runs(i64 first_tile, IN(set), INOUT(starts), OUT(counts), Grid grid, i32 has_changes) {
  OPEN(const Word, set);
  OPEN(Word, starts);
  OPEN(u32, counts);
  const i32 word = own_item();
  if (word >= word_count(grid)) return;
  const Word found = run_starts(set, grid.row_length, word, has_changes ? starts[word] : 0);
  starts[word] = found;
  counts[word] = popcount_word(found);
}
