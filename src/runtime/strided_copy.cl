// Copies or fills units of UNIT_BYTES each. If IN_ROWS, a tile is part of a row of `count` units, and a table
// of axes says where the rows start; they have no gaps if IS_PLAIN. Otherwise the table places each of
// `count` units.

#if UNIT_BYTES == 1
typedef u8 Unit;
#elif UNIT_BYTES == 2
typedef u16 Unit;
#elif UNIT_BYTES == 4
typedef u32 Unit;
#elif UNIT_BYTES == 8
typedef u64 Unit;
#else
typedef Pack Unit;
#endif

DEFINE_PACK(Units, Unit);

#define TILE_UNITS (GROUP_SIZE * UNITS_PER_ITEM)

enum { SOURCE_BYTES, TARGET_BYTES };

KERNEL void strided_copy(i64 first_tile, IN(source), OUT(target), AxisTable axes, i64 count, i64 source_step,
                         i64 target_step, u32 fill_word) {
  OPEN(const u8, source);
  OPEN(u8, target);
  const u64 tile = first_tile + group_id();
  Units filler;
  UNROLL for (i32 i = 0; i < PACK_BYTES / 4; ++i) filler.word[i] = fill_word;

#if IN_ROWS
  const u64 row_tiles = (u64)(count + TILE_UNITS - 1) / TILE_UNITS;
  const u64 row = tile < row_tiles ? 0 : tile / row_tiles;
  const i64 first = (i64)(tile - row * row_tiles) * TILE_UNITS + local_id();
  const Offsets start = axis_offsets(&axes, row);
  const i64 from_step = IS_PLAIN ? UNIT_BYTES : source_step;
  const i64 to_step = IS_PLAIN ? UNIT_BYTES : target_step;
  const GLOBAL u8* const from = source + start.of[SOURCE_BYTES] + first * from_step;
  GLOBAL u8* const to = target + start.of[TARGET_BYTES] + first * to_step;

  // Load everything before the first store, so that the loads are in flight together.
  const i32 left = (i32)min(count - first, (i64)TILE_UNITS);
  Unit units[UNITS_PER_ITEM];
  UNROLL for (i32 i = 0; i < UNITS_PER_ITEM; ++i) {
    const i32 unit = i * GROUP_SIZE;
    units[i] = IS_FILL || unit >= left ? filler.item[0] : *(const GLOBAL Unit*)(from + unit * from_step);
  }
  UNROLL for (i32 i = 0; i < UNITS_PER_ITEM; ++i) {
    const i32 unit = i * GROUP_SIZE;
    if (unit < left) *(GLOBAL Unit*)(to + unit * to_step) = units[i];
  }
#else
  NO_UNROLL for (i32 i = 0; i < UNITS_PER_ITEM; ++i) {
    const i64 index = tile * TILE_UNITS + i * GROUP_SIZE + local_id();
    if (index >= count) break;
    const Offsets at = axis_offsets(&axes, index);
    *(GLOBAL Unit*)(target + at.of[TARGET_BYTES]) =
        IS_FILL ? filler.item[0] : *(const GLOBAL Unit*)(source + at.of[SOURCE_BYTES]);
  }
#endif
}
