// Reads and writes the voxels that a delta (history/delta.hpp) changes.

#define VOXELS_IN_FLIGHT (IS_DENSE ? 8 : 1)

// Which voxels of a tile have a value, and how many values come before each word.
typedef struct {
  u32 mask[MASK_WORDS];
  u16 earlier[MASK_WORDS];
} ValueIndex;

FUNCTION void index_values(Tile tile, const GLOBAL u32* words, LOCAL ValueIndex* index, Scratch scratch) {
  u32 word = 0;
  if (tile.words == 0) {
    word = low_bits(tile.changes - local_id() * WORD_BITS);
  } else if (!is_list(tile)) {
    word = stored_word(tile, words);
  }
  index->mask[local_id()] = word;
  sync_group();
  NO_UNROLL for (i32 value = local_id(); value < (is_list(tile) ? tile.changes : 0); value += GROUP_SIZE) {
    const u16 offset = listed_offset(tile, words, value);
    atomic_or32(&index->mask[offset / WORD_BITS], 1u << offset % WORD_BITS);
  }
  sync_group();
  u32 all;
  index->earlier[local_id()] = (u16)group_scan_u32(popcount32(index->mask[local_id()]), &all, scratch);
  sync_group();
}

// The XOR of a voxel's old and new value. `values` are the tile's own.
FUNCTION Voxel delta_at(const LOCAL ValueIndex* index, const GLOBAL Voxel* values, bool has_runs, u32 voxel) {
  const u32 up_to_mine = index->mask[voxel / WORD_BITS] << (WORD_BITS - 1 - voxel % WORD_BITS);
  const i32 count = index->earlier[voxel / WORD_BITS] + popcount32(up_to_mine);
  const bool has_value = has_runs ? count != 0 : up_to_mine >> (WORD_BITS - 1) != 0;
  return has_value ? values[count - 1] : 0;
}

// Counts the voxels of each tile at which the volume differs from the snapshot.
KERNEL void delta_check(i64 first_tile, IN(snapshot), IN(volume), IN(dirty), IN(words), IN(values),
                        IN(run_flags), OUT(mismatches), AxisTable axes) {
  OPEN(const u8, snapshot);
  OPEN(const u8, volume);
  OPEN(const DirtyTile, dirty);
  OPEN(const u32, words);
  OPEN(const Voxel, values);
  OPEN(const u8, run_flags);
  OPEN(u16, mismatches);
  GROUP_SCRATCH;
  SHARED ValueIndex index;
  const i64 entry = first_tile + group_id();
  const Tile tile = open_tile(dirty + entry);
  const bool has_runs = run_flags[entry];
  index_values(tile, words, &index, scratch);

  u32 mine = 0;
  for (i32 voxel = local_id(); voxel < TILE_VOXELS; voxel += GROUP_SIZE) {
    if (delta_at(&index, values + tile.first_change, has_runs, voxel) == 0) continue;
    mine += xor_at(snapshot, volume, &axes, tile.index * TILE_VOXELS + voxel) != 0;
  }
  const u32 all = group_sum_u32(mine, scratch);
  if (local_id() == 0) mismatches[entry] = (u16)all;
}

// XORs the snapshot with the delta, and if `has_volume`, gives the volume the same values. A tile that is
// done is stamped with the ticket, so that a roll back can XOR just those again.
KERNEL void delta_apply(i64 first_tile, OUT(snapshot), OUT(volume), IN(dirty), IN(words), IN(values),
                        IN(run_flags), OUT(stamps), AxisTable axes, u64 ticket, i32 is_roll_back,
                        i32 has_volume) {
  OPEN(u8, snapshot);
  OPEN(u8, volume);
  OPEN(const DirtyTile, dirty);
  OPEN(const u32, words);
  OPEN(const Voxel, values);
  OPEN(const u8, run_flags);
  OPEN(u64, stamps);
  GROUP_SCRATCH;
  SHARED ValueIndex index;
  SHARED i32 is_due;
  const i64 entry = first_tile + group_id();
  const Tile tile = open_tile(dirty + entry);
  const bool has_runs = run_flags[entry];
  if (local_id() == 0) {
    is_due = !is_roll_back || stamps[entry] == ticket;
    stamps[entry] = is_roll_back ? 0 : ticket;
  }
  index_values(tile, words, &index, scratch);
  if (!is_due) return;

  // Several voxels are loaded before one is stored, so the loads overlap.
  NO_UNROLL for (i32 first = local_id(); first < TILE_VOXELS; first += VOXELS_IN_FLIGHT * GROUP_SIZE) {
    const i64 position = tile.index * TILE_VOXELS + first;
    Voxel delta[VOXELS_IN_FLIGHT], was[VOXELS_IN_FLIGHT];
    Offsets at[VOXELS_IN_FLIGHT];
    UNROLL for (i32 i = 0; i < VOXELS_IN_FLIGHT; ++i) {
      delta[i] = delta_at(&index, values + tile.first_change, has_runs, first + i * GROUP_SIZE);
    }
    UNROLL for (i32 i = 0; i < VOXELS_IN_FLIGHT; ++i) {
      if (IS_DENSE || delta[i] != 0) at[i] = locate(&axes, position + i * GROUP_SIZE);
      was[i] = delta[i] != 0 ? read_voxel(snapshot, at[i].of[FIRST_ARRAY]) : 0;
    }
    UNROLL for (i32 i = 0; i < VOXELS_IN_FLIGHT; ++i) {
      if (delta[i] == 0) continue;
      voxel_at(snapshot, at[i].of[FIRST_ARRAY]) = was[i] ^ delta[i];
      if (has_volume) voxel_at(volume, at[i].of[SECOND_ARRAY]) = was[i] ^ delta[i];
    }
  }
}
