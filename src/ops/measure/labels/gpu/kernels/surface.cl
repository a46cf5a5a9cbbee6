// Counts each label's exits; see surface.hpp. A work-item walks along z, and notes in a bit mask for each
// neighbour where that has another label. It then counts the bits of each run, and a group gathers its
// labels' counts in local memory.
//
// Here a direction is numbered by its own axes: 1 for x, 2 for y and 4 for z. Two counts share a word.

#define LOCAL_BITS 7
#define COUNT_WORDS 4

// The neighbouring lines along z, of which all three nearest pixels count.
#define LINES (HAS_Y ? 4 : 1)
#define FOR_EACH_LINE UNROLL for (i32 line = 0; line < LINES; ++line)
#define dx_of(line) ((line) == 0 ? -1 : (line) - 2)
#define dy_of(line) ((line) == 0 ? 0 : -1)

enum { X, Y, Z };
enum { BEHIND, BESIDE, AHEAD };

typedef struct SurfaceGeometry SurfaceGeometry;

// Keys that stand for one label become one.
FUNCTION Entry plain_key(const SurfaceGeometry* geometry, Key key) {
  if (!HAS_ALIASES) return key;
  return key == (Key)geometry->other_zero ? 0 : min((Entry)key, (Entry)geometry->greatest_key);
}

// Bit i is for step i.
typedef struct {
  u32 run_starts;
  u32 of_line[LINES][3];
} Exits;

// Where there is no neighbour, some pixel is read in its place, and its exits are put right afterwards.
FUNCTION void find_exits(Exits* exits, const SurfaceGeometry* geometry, const GLOBAL Key* own, i64 x, i64 y,
                         i64 z, i32 steps) {
  const i64 stride = geometry->stride[Z];
  const bool has_behind = z > geometry->first[Z];
  const i32 steps_with_ahead = (i32)min(geometry->last[Z] - z, (i64)SURFACE_STEPS);
  Entry key = plain_key(geometry, *own);
  Entry last_key = plain_key(geometry, own[has_behind ? -stride : 0]);
  exits->run_starts = has_behind ? 0 : 1;
  const GLOBAL Key* others[LINES];
  Entry near[LINES][3];
  FOR_EACH_LINE {
    const bool exists = x + dx_of(line) >= geometry->first[X] && x + dx_of(line) <= geometry->last[X] &&
                        y + dy_of(line) >= geometry->first[Y];
    others[line] = own + (exists ? dx_of(line) * geometry->stride[X] + dy_of(line) * geometry->stride[Y] : 0);
    near[line][BESIDE] = plain_key(geometry, others[line][has_behind ? -stride : 0]);
    near[line][AHEAD] = plain_key(geometry, *others[line]);
    exits->of_line[line][BESIDE] = exists ? 0 : ~0u;
    exits->of_line[line][BEHIND] = exists ? exits->run_starts : ~0u;
    exits->of_line[line][AHEAD] = !exists ? ~0u : steps_with_ahead < steps ? 1u << steps_with_ahead : 0;
  }

  NO_UNROLL for (i32 first = 0; first < steps; first += SURFACE_UNROLLED_STEPS) {
    UNROLL for (i32 i = 0; i < SURFACE_UNROLLED_STEPS; ++i) {
      const u32 bit = 1u << (first + i);
      const i64 onward = first + i < steps_with_ahead ? stride : 0;
      FOR_EACH_LINE {
        others[line] += onward;
        near[line][BEHIND] = near[line][BESIDE];
        near[line][BESIDE] = near[line][AHEAD];
        near[line][AHEAD] = plain_key(geometry, *others[line]);
        UNROLL for (i32 dz = BEHIND; dz <= AHEAD; ++dz) {
          if (near[line][dz] != key) exits->of_line[line][dz] |= bit;
        }
      }
      if (last_key != key) exits->run_starts |= bit;
      last_key = key;
      own += onward;
      key = plain_key(geometry, *own);
    }
  }
}

FUNCTION void count_run(const Exits* exits, u32 run, u32* counts) {
  UNROLL for (i32 word = 0; word < COUNT_WORDS; ++word) counts[word] = 0;
  counts[0] = popcount32(exits->run_starts & run) << 16;
  FOR_EACH_LINE {
    const u32* const masks = exits->of_line[line];
    counts[(dx_of(line) != 0 ? 1 : 0) + (dy_of(line) != 0 ? 2 : 0)] +=
        popcount32(masks[BESIDE] & run) +
        ((popcount32(masks[BEHIND] & run) + popcount32(masks[AHEAD] & run)) << 16);
  }
}

// Adds a word of counts: those of one direction within a slice, and of the same with z.
FUNCTION void add_exits(GLOBAL u64* exits, const SurfaceGeometry* geometry, i64 row, i32 word, u32 counts) {
  const i32 axes = (word & 1 ? geometry->axis_bit[X] : 0) | (word & 2 ? geometry->axis_bit[Y] : 0);
  GLOBAL u64* const of_row = exits + row * geometry->directions - 1;
  if ((counts & 0xffff) != 0) add_to_u64(of_row + axes, counts & 0xffff);
  if (counts >> 16 != 0 && geometry->axis_bit[Z] != 0)
    add_to_u64(of_row + (axes | geometry->axis_bit[Z]), counts >> 16);
}

KERNEL void count_exits(Shuffle tiles, IN(keys), SurfaceGeometry geometry, ID_TABLE, INOUT(exits)) {
  SHARED u32 slot_rows[1 << LOCAL_BITS];
  SHARED u32 slot_counts[COUNT_WORDS << LOCAL_BITS];
  OPEN(const Key, keys);
  OPEN_ID_TABLE;
  OPEN(u64, exits);
  for (i32 i = local_id(); i < COUNT_WORDS << LOCAL_BITS; i += GROUP_SIZE) slot_counts[i] = 0;
  if (local_id() < 1 << LOCAL_BITS) slot_rows[local_id()] = 0;
  sync_group();

  // Find this work-item's line. An image has fewer than 2^32 pixels.
  const u32 tile = (u32)own_tile(tiles);
  const u32 slice_size = (u32)(geometry.extent[X] * geometry.extent[Y]);
  const u32 tiles_per_layer = (slice_size - 1) / GROUP_SIZE + 1;
  const u32 place = tile % tiles_per_layer * GROUP_SIZE + local_id();
  const i64 y = place / (u32)geometry.extent[X];
  const i64 x = place - y * geometry.extent[X];
  const i64 z = (i64)(tile / tiles_per_layer) * SURFACE_STEPS;
  const i32 steps = (i32)min(geometry.extent[Z] - z, (i64)SURFACE_STEPS);

  if (place < slice_size) {
    const GLOBAL Key* const own =
        keys + x * geometry.stride[X] + y * geometry.stride[Y] + z * geometry.stride[Z];
    Exits found;
    find_exits(&found, &geometry, own, x, y, z, steps);
    NO_UNROLL for (u32 left = ~0u >> (32 - steps); left != 0;) {
      const u32 first = left & (0 - left);
      const u32 later_starts = found.run_starts & (left - first);
      const u32 run = left & ((later_starts & (0 - later_starts)) - 1);
      left -= run;
      u32 counts[COUNT_WORDS];
      count_run(&found, run, counts);
      if ((counts[0] | counts[1] | counts[2] | counts[3]) == 0) continue;
      const i32 row = row_of(id_table, own[highest_bit(first) * geometry.stride[Z]]);
      const i32 slot = slot_for(slot_rows, LOCAL_BITS, row);
      UNROLL for (i32 word = 0; word < (HAS_Y ? COUNT_WORDS : 2); ++word) {
        if (slot == NO_SLOT) {
          add_exits(exits, &geometry, row, word, counts[word]);
        } else {
          atomic_add32(slot_counts + slot * COUNT_WORDS + word, counts[word]);
        }
      }
    }
  }
  sync_group();

  for (i32 i = local_id(); i < COUNT_WORDS << LOCAL_BITS; i += GROUP_SIZE)
    add_exits(exits, &geometry, (i64)slot_rows[i / COUNT_WORDS] - 1, i % COUNT_WORDS, slot_counts[i]);
}
