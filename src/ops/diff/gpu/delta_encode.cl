// Makes a delta (history/delta.hpp) in two passes: one sizes every tile, and one stores the dirty ones.

// The lowest `count` bits of a word, for any count.
FUNCTION u32 low_bits(i64 count) { return count >= WORD_BITS ? ~0u : count <= 0 ? 0 : (1u << count) - 1; }

FUNCTION Voxel xor_at(const GLOBAL u8* before, const GLOBAL u8* after, const AxisTable* axes, i64 position) {
  const Offsets at = locate(axes, position);
  return read_voxel(before, at.of[FIRST_ARRAY]) ^ read_voxel(after, at.of[SECOND_ARRAY]);
}

// Which of the 32 voxels from `first` on have another XOR than the voxel before. `changed` is their word of
// the mask, and `carry` is the bit of the mask before that.
FUNCTION u32 find_run_starts(const GLOBAL u8* before, const GLOBAL u8* after, const AxisTable* axes,
                             i64 first, i64 voxels, u32 changed, u32 carry) {
  const u32 after_changed = changed << 1 | carry;
  u32 starts = changed ^ after_changed;
  // Only where a change follows another does it take their values to tell.
  const u32 in_doubt = changed & after_changed;
  if (IS_BOOL || in_doubt == 0) return starts;

  Voxel previous = in_doubt & 1 ? xor_at(before, after, axes, first - 1) : 0;
  if (IS_DENSE && first + WORD_BITS <= voxels) {
    NO_UNROLL for (i32 bit = 0; bit < WORD_BITS; bit += PACK_VOXELS) {
      Voxels a, b;
      a.pack = load_pack(before + (first + bit) * VOXEL_BYTES);
      b.pack = load_pack(after + (first + bit) * VOXEL_BYTES);
      u32 found = 0;
      UNROLL for (i32 i = 0; i < PACK_VOXELS; ++i) {
        const Voxel current = a.item[i] ^ b.item[i];
        found |= (u32)(current != previous) << i;
        previous = current;
      }
      starts |= found << bit & in_doubt;
    }
    return starts;
  }
  NO_UNROLL for (u32 left = in_doubt | in_doubt >> 1; left != 0; left &= left - 1) {
    const Voxel current = xor_at(before, after, axes, first + lowest_bit(left));
    starts |= (u32)(current != previous) << lowest_bit(left);
    previous = current;
  }
  return starts;
}

// Adds the changes among the 32 voxels from `first` on, a row at a time.
FUNCTION void add_to_footprint(LOCAL Footprint* footprint, const AxisTable* shape, i64 first, u32 changed) {
  NO_UNROLL while (changed != 0) {
    const i32 bit = lowest_bit(changed);
    i64 index = first + bit;
    UNROLL for (i32 axis = 0; axis < FOOTPRINT_AXES; ++axis) {
      if (axis >= shape->rank) break;
      const i64 slower = axis + 1 == shape->rank ? 0 : (i64)((u64)index / (u64)shape->extent[axis]);
      const i64 low = index - slower * shape->extent[axis];
      i64 high = low;
      if (axis == 0) {
        const u32 in_row = changed & low_bits(bit + shape->extent[0] - low);
        high += highest_bit(in_row) - bit;
        changed ^= in_row;
      }
      widen_footprint(footprint, axis, low, high);
      index = slower;
    }
  }
}

// Counts the words and values that each tile takes. For the dirty ones it stores the mask and the footprint.
KERNEL void delta_measure(i64 first_tile, IN(before), IN(after), OUT(counts), OUT(masks), OUT(footprints),
                          AxisTable axes, RowAids aids, AxisTable shape, i64 voxels) {
  OPEN(const u8, before);
  OPEN(const u8, after);
  OPEN(TileCounts, counts);
  OPEN(u32, masks);
  OPEN(Footprint, footprints);
  GROUP_SCRATCH;
  TILE_PACK_BITS;
  SHARED Footprint footprint;
  const i64 tile = first_tile + group_id();
  const i64 origin = tile * TILE_VOXELS;
  const i64 first = origin + local_id() * WORD_BITS;

  clear_footprint(&footprint);
  const u32 changed = compare_tile(before, after, &axes, &aids, origin, voxels, pack_bits);
  const u32 carry = local_id() == 0 ? 0 : pack_bits[local_id() * PACKS_PER_WORD - 1] >> (PACK_VOXELS - 1);
  const u32 starts = find_run_starts(before, after, &axes, first, voxels, changed, carry);
  add_to_footprint(&footprint, &shape, first, changed);

  // One sum counts both masks.
  u64 sums;
  group_scan_u64((u64)word_counts(starts) << 32 | word_counts(changed), &sums, scratch);
  const TileCounts sparse = tile_counts((u32)sums);
  const TileCounts runs = tile_counts((u32)(sums >> 32));
  if (sparse.changes != 0) masks[tile * MASK_WORDS + local_id()] = changed;
  if (local_id() != 0) return;

  TileCounts best = runs.changes < sparse.changes ? runs : sparse;
  const i32 tile_voxels = (i32)min(voxels - origin, (i64)TILE_VOXELS);
  if (best.words * 4 + best.changes * VOXEL_BYTES >= tile_voxels * VOXEL_BYTES) {
    best.words = 0;
    best.changes = (u16)tile_voxels;
  }
  counts[tile] = best;
  if (sparse.changes != 0) {
    footprint.changes = sparse.changes;
    footprints[tile] = footprint;
  }
}

KERNEL void delta_encode(i64 first_tile, IN(before), IN(after), IN(masks), IN(footprints), IN(dirty),
                         OUT(words), OUT(values), OUT(run_flags), AxisTable axes, i64 voxels) {
  OPEN(const u8, before);
  OPEN(const u8, after);
  OPEN(const u32, masks);
  OPEN(const Footprint, footprints);
  OPEN(const DirtyTile, dirty);
  OPEN(u32, words);
  OPEN(Voxel, values);
  OPEN(u8, run_flags);
  GROUP_SCRATCH;
  TILE_OFFSETS;
  const Tile tile = open_tile(dirty + first_tile + group_id());
  const i64 origin = tile.index * TILE_VOXELS;
  const i64 first = origin + local_id() * WORD_BITS;

  // The sizes show which form was chosen. Finding the runs again spares a second mask of the whole region.
  const bool has_runs = (u32)tile.changes < footprints[tile.index].changes;
  const GLOBAL u32* const mine = masks + tile.index * MASK_WORDS + local_id();
  u32 word = tile.words == 0 ? low_bits(voxels - first) : *mine;
  if (has_runs) {
    const u32 carry = local_id() == 0 ? 0 : mine[-1] >> (WORD_BITS - 1);
    word = find_run_starts(before, after, &axes, first, voxels, word, carry);
  }
  if (local_id() == 0) run_flags[first_tile + group_id()] = has_runs;
  store_positions(tile, word, words, offsets, scratch);

  // A run of zeros may start where the region ends.
  for (i32 value = local_id(); value < tile.changes; value += GROUP_SIZE) {
    const i64 position = origin + offsets[slot_of(value)];
    values[tile.first_change + value] = position < voxels ? xor_at(before, after, &axes, position) : 0;
  }
}
