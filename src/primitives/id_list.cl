// Lists the keys of a table in the order of their slots. Each slot's row becomes its key's place in the list,
// or the number at that place in `numbers`. A vacant slot gets -1.

KERNEL void list_ids(i64 first_tile, IN(entries), i32 bits, IN(numbers), i32 has_numbers, OUT(rows),
                     OUT(list), OUT(summary)) {
  GROUP_SCRATCH;
  OPEN(const Entry, entries);
  OPEN(const i32, numbers);
  OPEN(i32, rows);
  OPEN(u64, list);
  OPEN(u64, summary);
  const u32 section = (u32)(first_tile + group_id());
  const u32 capacity = 1u << bits;
  const GLOBAL Entry* const trailer = entries + capacity;

  // The last work-item also takes the spare slot.
  const u32 per_item = (1u << section_bits_of(bits)) / GROUP_SIZE;
  const u32 first = (section * GROUP_SIZE + local_id()) * per_item;
  const u32 end = first + per_item + (first + per_item == capacity ? 1 : 0);

  // One scan counts the keys of earlier sections in its high half, and those of earlier work-items in its
  // low.
  u64 counts = 0;
  u32 in_all_sections = 0;
  for (u32 other = local_id(); other < capacity >> section_bits_of(bits); other += GROUP_SIZE) {
    const u32 count = (u32)trailer[ID_TABLE_COUNTS + other];
    in_all_sections += count;
    counts += other < section ? (u64)count << 32 : 0;
  }
  in_all_sections = group_sum_u32(in_all_sections, scratch);
  for (u32 slot = first; slot < end; ++slot) counts += entries[slot] != 0;
  u64 totals;
  u32 place = (u32)group_scan_u64(counts, &totals, scratch);
  place += (u32)(totals >> 32);

  for (u32 slot = first; slot < end; ++slot) {
    const Entry entry = entries[slot];
    rows[slot] = entry == 0 ? -1 : has_numbers ? numbers[place] : (i32)place;
    if (entry != 0 && !has_numbers) {
      const u64 key = slot == capacity ? ~(Entry)0 : entry - 1;
      list[place] = key;
      if (place == 0) summary[ID_LIST_FIRST] = key;
      if (place + 1 == in_all_sections) summary[ID_LIST_LAST] = key;
    }
    place += entry != 0;
  }
  if (end > capacity && !has_numbers) {
    summary[ID_LIST_COUNT] = place;
    summary[ID_LIST_FULL] = trailer[ID_TABLE_FULL];
    summary[ID_LIST_UNSORTED] = trailer[ID_TABLE_UNSORTED];
  }
}
