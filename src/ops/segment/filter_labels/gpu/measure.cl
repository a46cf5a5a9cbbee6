// Adds up the size of each object, a run of equal samples at a time, and marks those on a face.

#define PACKS_PER_ITEM (SAMPLES_PER_ITEM / PACK_SAMPLES)
#define ROUND_SAMPLES (GROUP_SIZE * SAMPLES_PER_ITEM)
#define TILE_SAMPLES (ROUNDS * ROUND_SAMPLES)

// Bit n is about a work-item's nth sample of a round.
typedef struct {
  u32 starts;
  u32 is_not_zero;
} Runs;

FUNCTION Runs find_runs(const GLOBAL Bits* labels, u32 first, u32 count, u32 image_step) {
  Samples loaded[PACKS_PER_ITEM];
  load_packs(labels, first, count, PACKS_PER_ITEM, loaded);

  Runs runs = {1u << SAMPLES_PER_ITEM, 0};
  UNROLL for (i32 p = 0; p < PACKS_PER_ITEM; ++p) {
    u32 in_image = HAS_BATCH ? (first + place_in_round(p * PACK_SAMPLES)) % image_step : 1;
    UNROLL for (i32 i = 0; i < PACK_SAMPLES; ++i) {
      const u32 bit = 1u << (p * PACK_SAMPLES + i);
      if (i == 0 || in_image == 0 || loaded[p].item[i] != loaded[p].item[max(i - 1, 0)]) runs.starts |= bit;
      if (loaded[p].item[i] != 0) runs.is_not_zero |= bit;
      if (HAS_BATCH && ++in_image == image_step) in_image = 0;
    }
  }
  return runs;
}

KERNEL void measure(Shuffle tiles, TABLE_PARAMETERS, u32 image_step) {
  OPEN_TABLE;
  SHARED u32 memory[2 * CACHE_LINES];
  const CountCache cache = open_cache(memory, sizes);
  const u32 start = (u32)own_tile(tiles) * TILE_SAMPLES;
  const u32 end =
      atomic_peek32(status + STATUS_NEEDED) == TABLE_FAILED ? start : min(start + TILE_SAMPLES, count);

  // The largest objects get their lines of the cache first.
  const u32 offered = start + place_to_offer(end - start);
  Bits last_id = end > start ? (Bits)id_of(ids, labels[offered]) : 0;
  u32 last_slot = last_id != 0 ? slot_of(&table, last_id, offered) : NO_SLOT;
  if (last_slot != NO_SLOT) add_to_count(cache, last_slot, 0);
  sync_group();

  // A work-item adds to a size only when it meets another object.
  u32 pending = 0;
  NO_UNROLL for (u32 first = start; first < end; first += ROUND_SAMPLES) {
    const Runs runs = find_runs(labels, first, count, image_step);
    NO_UNROLL for (u32 left = runs.starts & runs.is_not_zero; left != 0; left &= left - 1) {
      const i32 nth = lowest_bit(left);
      const u32 position = first + place_in_round(nth);
      const Bits id = (Bits)id_of(ids, labels[position]);
      if (id == 0) continue;
      const u32 slot = !HAS_BATCH && id == last_id ? last_slot : slot_of(&table, id, position);
      if (slot != last_slot) {
        if (pending != 0 && last_slot != NO_SLOT) add_to_count(cache, last_slot, pending);
        pending = 0;
      }
      last_id = id;
      last_slot = slot;
      pending += lowest_bit(runs.starts >> (nth + 1)) + 1;
    }
  }
  if (pending != 0 && last_slot != NO_SLOT) add_to_count(cache, last_slot, pending);
  flush_cache(cache);

  if (IS_HASHED && table.taken != 0) atomic_add32(status + STATUS_TAKEN, table.taken);
  if (table.needed != 0 && table.needed > atomic_peek32(status + STATUS_NEEDED))
    atomic_max32(status + STATUS_NEEDED, table.needed);
}

KERNEL void mark_face(i64 first_tile, TABLE_PARAMETERS, i64 start, AxisTable positions, i64 face_samples) {
  OPEN_TABLE;
  const i64 index = (first_tile + group_id()) * GROUP_SIZE + local_id();
  if (index >= face_samples) return;
  const u32 position = (u32)(start + axis_offsets(&positions, index).of[0]);
  const Bits id = (Bits)id_of(ids, labels[position]);
  const u32 slot = id != 0 ? slot_of(&table, id, position) : NO_SLOT;
  if (slot != NO_SLOT && (stale_peek32(sizes + slot) & TOUCHES_BORDER) == 0)
    atomic_or32(sizes + slot, TOUCHES_BORDER);
}
