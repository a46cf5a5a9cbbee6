// Medians of small windows, each through its own selection network in registers; see network.hpp.
//
// A tile is TILE_WIDTH results wide and lies in the last two axes. It reads one sheet of samples for each
// offset of the window along the other axes. Keys of 8 and 16 bits go two to a Word: one from the upper half
// of the tile, and one from the same place in the lower half. Nothing depends on alignment.
//
// TAPS lists a window's places in local memory, and NETWORK is a series of ORDER(low, high).

#define BANDS (GROUP_SIZE / TILE_WIDTH)
#define LANE_HEIGHT (BANDS * RUN)
#define SHEET_ROWS (LANE_HEIGHT + HALO_Y)
#define ROWS (SHEETS * SHEET_ROWS)
#define PITCH (TILE_WIDTH + HALO_X)
#define COLUMN_LOADS ((ROWS + BANDS - 1) / BANDS)
#define LOADS (COLUMN_LOADS + (ROWS * HALO_X + GROUP_SIZE - 1) / GROUP_SIZE)
#define LANE_BITS 16

// Hopper compares both lanes in one instruction. Elsewhere the network runs once for each.
#if LANES == 2 && NVIDIA_ARCH >= 90
#define PASSES 1
FUNCTION Word lesser(Word a, Word b) {
  asm("min.u16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
}
FUNCTION Word greater(Word a, Word b) {
  asm("max.u16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
}
#else
#define PASSES LANES
#define lesser min
#define greater max
#endif

// With unrolled passes, the rows of a run share their comparisons. Large networks compile slowly so.
#if IS_GPU && COUNT <= 27
#define PASS_UNROLLING UNROLL
#else
#define PASS_UNROLLING NO_UNROLL
#endif

#define ORDER(low, high)                     \
  {                                          \
    const Word first = wire[low];            \
    wire[low] = lesser(first, wire[high]);   \
    wire[high] = greater(first, wire[high]); \
  }

FUNCTION Word medians_at(const LOCAL Word* corner) {
  const i32 taps[COUNT] = {TAPS};
  Word medians = 0;
  PASS_UNROLLING for (i32 pass = 0; pass < PASSES; ++pass) {
    Word wire[COUNT];
    UNROLL for (i32 i = 0; i < COUNT; ++i) {
      wire[i] = PASSES == 1 ? corner[taps[i]] : ((const LOCAL u16*)(corner + taps[i]))[pass];
    }
    NETWORK
    medians |= wire[COUNT / 2] << pass * LANE_BITS;
  }
  return medians;
}

FUNCTION bool holds(const LOCAL Word* corner, Word key) {
  const i32 taps[COUNT] = {TAPS};
  bool is_found = false;
  UNROLL for (i32 i = 0; i < COUNT; ++i) is_found |= corner[taps[i]] == key;
  return is_found;
}

// The offset of a sheet of the windows in one image.
FUNCTION i64 sheet_offset(const WindowAxes* axes, i64 image, i32 sheet) {
  i64 offset = 0;
  UNROLL for (i32 a = RANK - 3; a >= 0; --a) {
    const WindowAxis* axis = &axes->axis[a];
    const i32 window = (i32)axis->window;
    offset += source_offset(axis, a == 0 ? image + sheet : image % axis->length + sheet % window);
    image /= axis->length;
    sheet /= window;
  }
  return offset;
}

typedef struct {
  u32 row, column;
} Place;

// A work-item loads its own column, and then its share of the halo on the right. The last of each may lie
// below the tile.
FUNCTION Place place_of_load(i32 load) {
  const u32 item = (u32)local_id() % GROUP_SIZE;
  Place place = {load * BANDS + item / TILE_WIDTH, item % TILE_WIDTH};
#if HALO_X > 0
  if (load >= COLUMN_LOADS) {
    const u32 in_halo = (load - COLUMN_LOADS) * GROUP_SIZE + item;
    place.row = in_halo / HALO_X;
    place.column = TILE_WIDTH + in_halo % HALO_X;
  }
#endif
  return place;
}

FUNCTION i64 in_bytes(i64 offset) { return offset < 0 ? BEYOND_BORDER : offset * (i64)sizeof(Key); }

FUNCTION Word load_keys(const GLOBAL u8* input, const LOCAL i64* rows, i64 column, const KeyCode* code) {
  Word keys = 0;
  UNROLL for (i32 lane = 0; lane < LANES; ++lane) {
    const bool is_fill = HAS_CONSTANT_BORDER && column + rows[lane] < 0;
    const Key key =
        is_fill ? (Key)code->fill : to_key(*(const GLOBAL Key*)(input + column + rows[lane]), code);
    keys += (Word)key << lane * LANE_BITS;
  }
  return keys;
}

KERNEL void median_by_network(i64 first_tile, IN(input), OUT(out), WindowAxes axes, KeyCode code) {
  OPEN(const u8, input);
  OPEN(Key, out);
  SHARED Word keys[ROWS * PITCH];
  SHARED i64 row_offsets[ROWS * LANES];
  SHARED i64 column_offsets[PITCH];
  SHARED u32 has_nan;
  // As a constant, this spares unsigned types any conversion.
  const KeyRule order = KEY_RULE;
  code.order = order;

  const i64 width = axes.axis[RANK - 1].length;
  const i64 height = axes.axis[RANK - 2].length;
  const u64 tiles_across = (u64)(width + TILE_WIDTH - 1) / TILE_WIDTH;
  const u64 tiles_down = (u64)(height + LANES * LANE_HEIGHT - 1) / (LANES * LANE_HEIGHT);
  const u64 tile = first_tile + group_id();
  const u64 strip = tile / tiles_across;
  const i64 image = RANK == 2 ? 0 : strip / tiles_down;
  const i64 left = (tile - strip * tiles_across) * TILE_WIDTH;
  const i64 top = (strip - image * tiles_down) * (LANES * LANE_HEIGHT);

  // Find where each row and column comes from. That is all there is to borders.
  NO_UNROLL for (i32 i = local_id(); i < ROWS * LANES; i += GROUP_SIZE) {
    const i32 row = i / LANES;
    const i64 y = top + i % LANES * LANE_HEIGHT + row % SHEET_ROWS;
    row_offsets[i] =
        in_bytes(sheet_offset(&axes, image, row / SHEET_ROWS) + source_offset(&axes.axis[RANK - 2], y));
  }
  NO_UNROLL for (i32 i = local_id(); i < PITCH; i += GROUP_SIZE) {
    column_offsets[i] = in_bytes(source_offset(&axes.axis[RANK - 1], left + i));
  }
  if (local_id() == 0) has_nan = 0;
  sync_group();

  // All the loads come before the stores to local memory, so that they overlap.
  Word loaded[LOADS];
  UNROLL for (i32 i = 0; i < LOADS; ++i) {
    const Place place = place_of_load(i);
    loaded[i] = place.row < ROWS
                    ? load_keys(input, row_offsets + place.row * LANES, column_offsets[place.column], &code)
                    : 0;
  }
  Word highest = 0;
  UNROLL for (i32 i = 0; i < LOADS; ++i) {
    const Place place = place_of_load(i);
    if (place.row < ROWS) keys[place.row * PITCH + place.column] = loaded[i];
    highest = max(highest, loaded[i]);
  }
  if (IS_FLOAT && highest == (Word)code.nan) atomic_or32(&has_nan, 1u);
  sync_group();

  // Each work-item goes down a run of its column.
  const i32 x = local_id() % TILE_WIDTH;
  const i32 band = local_id() / TILE_WIDTH;
  const i64 y = top + band * RUN;
  const i32 rows_left = left + x < width ? (i32)min(height - y, (i64)(LANES * LANE_HEIGHT)) : 0;
  const LOCAL Word* corner = keys + band * RUN * PITCH + x;
  GLOBAL Key* target = out + (image * height + y) * width + left + x;
  RUN_UNROLLING for (i32 row = 0; row < RUN; ++row) {
    if (row >= rows_left) break;
    const Word medians = medians_at(corner + row * PITCH);
    UNROLL for (i32 lane = 0; lane < LANES; ++lane) {
      const Key median = from_key((Key)(medians >> lane * LANE_BITS), &code);
      if (row + lane * LANE_HEIGHT < rows_left) target[(row + lane * LANE_HEIGHT) * width] = median;
    }
  }

  if (!IS_FLOAT || has_nan == 0) return;
  NO_UNROLL for (i32 row = 0; row < min(rows_left, RUN); ++row) {
    if (holds(corner + row * PITCH, (Word)code.nan)) target[row * width] = from_key((Key)code.nan, &code);
  }
}
