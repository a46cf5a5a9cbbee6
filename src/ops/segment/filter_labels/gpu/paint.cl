// Gives each sample its new id.

#define PAINTED_SAMPLES (PAINTED_PACKS * PACK_SAMPLES)

#if IS_HASHED

KERNEL void list_objects(i64 first_tile, TABLE_PARAMETERS, OUT(listed)) {
  OPEN_TABLE;
  OPEN(Listed, listed);
  const u32 slot = (u32)(first_tile + group_id()) * GROUP_SIZE + local_id();
  const u32 owner = slot < slots ? owners[slot] : 0;
  if (owner == 0) return;
  const u32 place = atomic_add32(status + STATUS_LISTED, 1u);
  const Listed object = {id_of(table.ids, labels[owner - 1]), owner - 1, sizes[slot]};
  listed[place] = object;
  sizes[slot] = place;
}

// A search is long, so it serves all of a work-item's later samples of the same object.
FUNCTION void paint_packs(Table* table, const GLOBAL u32* places, const GLOBAL u64* new_ids, u32 keeps_ids,
                          u32 image_step, u32 start, Samples* packs) {
  u32 left = 0;
  UNROLL for (i32 n = 0; n < PAINTED_SAMPLES; ++n) {
    sample_of(packs, n) = (Bits)id_of(table->ids, sample_of(packs, n));
    left |= (u32)(sample_of(packs, n) != 0) << n;
  }
  NO_UNROLL while (left != 0) {
    const i32 nth = lowest_bit(left);
    const u32 position = start + place_in_round(nth);
    const u32 image_end = HAS_BATCH ? position - position % image_step + image_step : ~0u;
    Bits id = 0;
    UNROLL for (i32 n = 0; n < PAINTED_SAMPLES; ++n) id = n == nth ? sample_of(packs, n) : id;
    const u32 slot = slot_of(table, id, position);
    const Bits new_id = slot != NO_SLOT ? (Bits)new_ids[places[slot]] : 0;
    UNROLL for (i32 n = 0; n < PAINTED_SAMPLES; ++n) {
      if ((left >> n & 1) == 0 || sample_of(packs, n) != id || start + place_in_round(n) >= image_end)
        continue;
      sample_of(packs, n) = new_id;
      left ^= 1u << n;
    }
  }
}

#else

// Each size becomes 1 or 0. A scan then makes it the number of survivors with lesser ids.
KERNEL void choose_objects(i64 first_tile, INOUT(sizes), u32 slots, SizeRule rule) {
  OPEN(u32, sizes);
  UNROLL for (i32 i = 0; i < SLOTS_PER_ITEM; ++i) {
    const u32 slot = ((u32)(first_tile + group_id()) * SLOTS_PER_ITEM + i) * GROUP_SIZE + local_id();
    if (slot < slots && sizes[slot] != 0) sizes[slot] = stays(rule, sizes[slot]);
  }
}

FUNCTION void paint_packs(Table* table, const GLOBAL u32* before, const GLOBAL u64* new_ids, u32 keeps_ids,
                          u32 image_step, u32 start, Samples* packs) {
  UNROLL for (i32 n = 0; n < PAINTED_SAMPLES; ++n) {
    const Bits id = min(sample_of(packs, n), (Bits)table->ids.ceiling);
    if (id == 0) continue;
    const u32 slot = min((u32)id, table->slots - 1);
    const u32 rank = before[slot + 1];
    sample_of(packs, n) = rank == before[slot] ? 0 : keeps_ids ? id : (Bits)rank;
  }
}

#endif

KERNEL void paint(Shuffle tiles, TABLE_PARAMETERS, IN(new_ids), u32 keeps_ids, u32 image_step, INOUT(out)) {
  OPEN_TABLE;
  OPEN(const u64, new_ids);
  OPEN(Bits, out);
  const u32 start = (u32)own_tile(tiles) * GROUP_SIZE * PAINTED_SAMPLES;
  Samples packs[PAINTED_PACKS];
  load_packs(labels, start, count, PAINTED_PACKS, packs);
  paint_packs(&table, sizes, new_ids, keeps_ids, image_step, start, packs);

  if (has_whole_packs(out, start, count, PAINTED_PACKS)) {
    UNROLL for (i32 p = 0; p < PAINTED_PACKS; ++p) {
      store_pack(out + start + place_in_round(p * PACK_SAMPLES), packs[p].pack);
    }
  } else {
    UNROLL for (i32 n = 0; n < PAINTED_SAMPLES; ++n) {
      if (start + place_in_round(n) < count) out[start + place_in_round(n)] = sample_of(packs, n);
    }
  }
}
