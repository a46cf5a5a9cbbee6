// Counts each label's exits; see surface.hpp. A work-item walks along z with the keys around it in registers,
// and a group gathers its labels' counts in local memory.
//
// Here a direction is numbered by its own axes: 1 for x, 2 for y and 4 for z, less one. A run's counts are
// the bytes of two words, and a group's are the halves of four.

#define LOCAL_BITS 7
#define LOCAL_PROBES 4
#define LOCAL_WORDS 4
#define OWN_DIRECTIONS 7

enum { X, Y, Z };

typedef struct SurfaceGeometry SurfaceGeometry;

// Keys that stand for one label become one.
FUNCTION Entry plain_key(const SurfaceGeometry* geometry, Key key) {
  if (!HAS_ALIASES) return key;
  return key == (Key)geometry->other_zero ? 0 : min((Entry)key, (Entry)geometry->greatest_key);
}

FUNCTION void add_exits(GLOBAL u64* exits, const SurfaceGeometry* geometry, i64 row, i32 own, u32 count) {
  i32 axes = 0;
  UNROLL for (i32 axis = 0; axis < SURFACE_AXES; ++axis) {
    if (((own + 1) >> axis & 1) == 0) continue;
    if (geometry->axis_bit[axis] == 0) return;
    axes |= geometry->axis_bit[axis];
  }
  if (count != 0) atomic_add64(exits + row * geometry->directions + axes - 1, (u64)count);
}

// Returns whether the group had room for the label.
FUNCTION bool gather_run(LOCAL Entry* entries, LOCAL u32* counts, Key key, const u32* run) {
  const Entry entry = entry_of(key);
  NO_UNROLL for (u32 probe = 0; probe < LOCAL_PROBES && entry != 0; ++probe) {
    const u32 slot =
        ((((u32)key ^ (u32)((u64)key >> 32)) * 0x9e3779b9u >> (32 - LOCAL_BITS)) + probe) % (1 << LOCAL_BITS);
    const Entry held = claim_entry(entries + slot, (Entry)0, entry);
    if (held != 0 && held != entry) continue;
    UNROLL for (i32 word = 0; word < LOCAL_WORDS; ++word) {
      atomic_add32(counts + slot * LOCAL_WORDS + word, run[word / 2] >> 8 * (word % 2) & 0x00ff00ff);
    }
    return true;
  }
  return false;
}

// `outside` is no label's key.
KERNEL void count_exits(Shuffle tiles, IN(keys), SurfaceGeometry geometry, u32 outside, ID_TABLE,
                        INOUT(exits)) {
  SHARED Entry entries[1 << LOCAL_BITS];
  SHARED u32 counts[LOCAL_WORDS << LOCAL_BITS];
  OPEN(const Key, keys);
  OPEN_ID_TABLE;
  OPEN(u64, exits);
  for (i32 i = local_id(); i < LOCAL_WORDS << LOCAL_BITS; i += GROUP_SIZE) counts[i] = 0;
  if (local_id() < 1 << LOCAL_BITS) entries[local_id()] = 0;
  sync_group();

  // Find this work-item's line.
  const u64 tile = own_tile(tiles);
  const u64 tiles_per_layer = (geometry.extent[X] * geometry.extent[Y] - 1) / GROUP_SIZE + 1;
  const u64 place = tile % tiles_per_layer * GROUP_SIZE + local_id();
  const i64 y = place / (u64)geometry.extent[X];
  const i64 x = place - y * geometry.extent[X];
  const i64 z = tile / tiles_per_layer * SURFACE_STEPS;
  const i32 steps = y < geometry.extent[Y] ? (i32)min(geometry.extent[Z] - z, (i64)SURFACE_STEPS) : 0;
  const bool has_x[3] = {x > geometry.first[X], true, x < geometry.last[X]};
  const bool has_y[3] = {y > geometry.first[Y], true, y < geometry.last[Y]};

  // [dy + 1][dx + 1], in the last slice and in this one. The first step only loads.
  Entry before[3][3];
  Entry here[3][3];
  Key key = 0;
  u32 run[2] = {0, 0};
  UNROLL for (i32 i = 0; i < 9; ++i) here[i / 3][i % 3] = outside;
  const i32 first_step = z > geometry.first[Z] && steps > 0 ? -1 : 0;
  const GLOBAL Key* centre =
      keys + x * geometry.stride[X] + y * geometry.stride[Y] + (z + first_step) * geometry.stride[Z];
  NO_UNROLL for (i32 step = first_step; step <= steps; ++step, centre += geometry.stride[Z]) {
    UNROLL for (i32 i = HAS_Y ? 0 : 3; i < (HAS_Y ? 9 : 6); ++i) {
      before[i / 3][i % 3] = here[i / 3][i % 3];
      if (step < steps && has_y[i / 3] && has_x[i % 3])
        here[i / 3][i % 3] =
            plain_key(&geometry, centre[(i / 3 - 1) * geometry.stride[Y] + (i % 3 - 1) * geometry.stride[X]]);
    }
    if (step < 0) continue;

    // End the run.
    if ((run[0] | run[1]) != 0 && (step == steps || here[1][1] != before[1][1])) {
      if (!gather_run(entries, counts, key, run)) {
        const i32 row = row_of(id_table, key);
        NO_UNROLL for (i32 own = 0; own < OWN_DIRECTIONS; ++own)
            add_exits(exits, &geometry, row, own, (own < 4 ? run[0] : run[1]) >> 8 * (own % 4) & 0xff);
      }
      run[0] = run[1] = 0;
    }

    // Compare with all of the last slice, and with what comes first in this one.
    key = HAS_ALIASES && step < steps ? *centre : (Key)here[1][1];
    UNROLL for (i32 i = HAS_Y ? 0 : 3; i < (HAS_Y ? 9 : 6); ++i) {
      const i32 axes = (i % 3 != 1 ? 1 : 0) + (i / 3 != 1 ? 2 : 0);
      if (before[i / 3][i % 3] != here[1][1]) run[(axes + 3) / 4] += 1u << 8 * ((axes + 3) % 4);
      if (i < 4 && here[i / 3][i % 3] != here[1][1]) run[0] += 1u << 8 * (axes - 1);
    }
  }
  sync_group();

  for (i32 i = local_id(); i < 8 << LOCAL_BITS; i += GROUP_SIZE) {
    const i32 slot = i / 8;
    const i32 own = i % 8;
    if (own == OWN_DIRECTIONS || entries[slot] == 0) continue;
    add_exits(exits, &geometry, row_of(id_table, (Key)(entries[slot] - 1)), own,
              counts[slot * LOCAL_WORDS + own / 4 * 2 + own % 2] >> 8 * (own & 2) & 0xffff);
  }
}
