// Gives each sample its new id.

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

FUNCTION Bits new_id_of(Table* table, const GLOBAL u32* places, const GLOBAL Bits* new_ids, u32 keeps_ids,
                        Bits id, u32 position) {
  const u32 slot = slot_of(table, id, position);
  return slot != NO_SLOT ? new_ids[places[slot]] : 0;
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

FUNCTION Bits new_id_of(Table* table, const GLOBAL u32* before, const GLOBAL Bits* new_ids, u32 keeps_ids,
                        Bits id, u32 position) {
  const u32 slot = min((u32)id, table->slots - 1);
  const u32 rank = before[slot + 1];
  if (rank == before[slot]) return 0;
  return keeps_ids ? id : (Bits)rank;
}

#endif

#define PAINTED_SAMPLES (PAINTED_PACKS * PACK_SAMPLES)

KERNEL void paint(Shuffle tiles, TABLE_PARAMETERS, IN(new_ids), u32 keeps_ids, INOUT(out)) {
  OPEN_TABLE;
  OPEN(const Bits, new_ids);
  OPEN(Bits, out);
  const u32 start = (u32)own_tile(tiles) * GROUP_SIZE * PAINTED_SAMPLES;
  const u32 end = min(start + GROUP_SIZE * PAINTED_SAMPLES, count);

  // A search is too long to repeat for each sample of a pack. A partial tile, or arrays that packs cannot
  // address, go a sample at a time too.
  if (IS_HASHED || end - start < GROUP_SIZE * PAINTED_SAMPLES || ((u64)labels | (u64)out) % PACK_BYTES != 0) {
    NO_UNROLL for (u32 position = start + local_id(); position < end; position += GROUP_SIZE) {
      const Bits id = (Bits)id_of(ids, labels[position]);
      out[position] = id != 0 ? new_id_of(&table, sizes, new_ids, keeps_ids, id, position) : 0;
    }
    return;
  }

  Samples packs[PAINTED_PACKS];
  UNROLL for (i32 p = 0; p < PAINTED_PACKS; ++p) {
    packs[p].pack = load_pack(labels + start + place_in_round(p * PACK_SAMPLES));
  }
  UNROLL for (i32 n = 0; n < PAINTED_SAMPLES; ++n) {
    const Bits id = min(packs[n / PACK_SAMPLES].item[n % PACK_SAMPLES], (Bits)ids.ceiling);
    if (id != 0)
      packs[n / PACK_SAMPLES].item[n % PACK_SAMPLES] = new_id_of(&table, sizes, new_ids, keeps_ids, id, 0);
  }
  UNROLL for (i32 p = 0; p < PAINTED_PACKS; ++p) {
    store_pack(out + start + place_in_round(p * PACK_SAMPLES), packs[p].pack);
  }
}
