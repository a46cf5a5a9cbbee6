// How kernels receive and address arrays.

// A kernel may define this to trade registers for work-groups per compute unit, where the API allows it.
#ifndef MIN_RESIDENT_GROUPS
#define MIN_RESIDENT_GROUPS 0
#endif

#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")

// A View arrives as a buffer and a byte offset, because OpenCL has no pointer into a buffer.
// IN and OUT promise that the array overlaps no other that is written; INOUT promises nothing.
#define IN(name) const GLOBAL u8 *RESTRICT name##_buffer, i64 name##_offset
#define OUT(name) GLOBAL u8 *RESTRICT name##_buffer, i64 name##_offset
#define INOUT(name) GLOBAL u8 *name##_buffer, i64 name##_offset

// Declares `name` as a pointer to the array's first element.
#define OPEN(type, name) GLOBAL type* const name = (GLOBAL type*)(name##_buffer + name##_offset)

// The widest load or store. Its address must be a multiple of its size.
#define PACK_BYTES 16
typedef uint4 Pack;

// Declares a union that reads one Pack as words or as elements.
#define DEFINE_PACK(name, type)           \
  typedef union {                         \
    Pack pack;                            \
    u32 word[PACK_BYTES / 4];             \
    type item[PACK_BYTES / sizeof(type)]; \
  } name

#define load_pack(pointer) (*(const GLOBAL Pack*)(pointer))
#define store_pack(pointer, value) (*(GLOBAL Pack*)(pointer) = (value))

// Bytes from `pointer` up to the next address that a Pack may have.
#define bytes_to_pack_boundary(pointer) ((i32)(0 - (u64)(pointer)) & (PACK_BYTES - 1))

// The tile of this work-group in a shuffled pass.
typedef struct Shuffle Shuffle;
#define own_tile(tiles) shuffled_tile(tiles, (tiles).first + group_id())

typedef struct AxisTable AxisTable;

typedef struct {
  i64 of[AXIS_TABLE_OPERANDS];
} Offsets;

// Each operand's offset at a flat index into a table of axes. Every axis but the slowest costs a division.
FUNCTION Offsets axis_offsets(const AxisTable* axes, i64 index) {
  Offsets sum = {{0, 0, 0}};
  // Unrolled, because a table indexed at run time would be copied out of the parameters.
  UNROLL for (i32 axis = 0; axis < AXIS_TABLE_RANK; ++axis) {
    if (axis >= axes->rank) break;
    const i64 slower = axis + 1 == axes->rank ? 0 : (i64)((u64)index / (u64)axes->extent[axis]);
    const i64 coordinate = index - slower * axes->extent[axis];
    UNROLL for (i32 operand = 0; operand < AXIS_TABLE_OPERANDS; ++operand) {
      sum.of[operand] += coordinate * axes->stride[axis][operand];
    }
    index = slower;
  }
  return sum;
}
