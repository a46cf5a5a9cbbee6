// Copies or fills `count` units of UNIT_BYTES each, laid out as a table of axes says, or densely if IS_PLAIN.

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

enum { SOURCE_BYTES, TARGET_BYTES };

KERNEL void strided_copy(i64 first_tile, IN(source), OUT(target), AxisTable axes, i64 count, u32 fill_word) {
  OPEN(const u8, source);
  OPEN(u8, target);
  const i64 first = (first_tile + group_id()) * (GROUP_SIZE * UNITS_PER_ITEM) + local_id();
  Units filler;
  UNROLL for (i32 i = 0; i < PACK_BYTES / 4; ++i) filler.word[i] = fill_word;

#if IS_PLAIN
  // Load everything before the first store, so that the loads are in flight together.
  Unit units[UNITS_PER_ITEM];
  UNROLL for (i32 i = 0; i < UNITS_PER_ITEM; ++i) {
    const i64 index = first + i * GROUP_SIZE;
    units[i] = IS_FILL || index >= count ? filler.item[0] : ((const GLOBAL Unit*)source)[index];
  }
  UNROLL for (i32 i = 0; i < UNITS_PER_ITEM; ++i) {
    const i64 index = first + i * GROUP_SIZE;
    if (index < count) ((GLOBAL Unit*)target)[index] = units[i];
  }
#else
  NO_UNROLL for (i32 i = 0; i < UNITS_PER_ITEM; ++i) {
    const i64 index = first + i * GROUP_SIZE;
    if (index >= count) break;
    const Offsets at = axis_offsets(&axes, index);
    *(GLOBAL Unit*)(target + at.of[TARGET_BYTES]) =
        IS_FILL ? filler.item[0] : *(const GLOBAL Unit*)(source + at.of[SOURCE_BYTES]);
  }
#endif
}
