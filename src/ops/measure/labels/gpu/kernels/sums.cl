// Sums many planes. A warp walks down a strip 32 pixels wide, and each lane adds up one plane. So all lanes
// see the same runs of labels: nothing diverges, nothing is reduced across lanes, and atomics are coalesced.

// Labels that a warp keeps sums for. A strip seldom crosses more in one line.
#define OPEN_SUMS 4
// The odd length keeps both the rows and the columns of a block in different banks.
#define BLOCK_PITCH (WARP_SIZE + 1)

typedef struct StripGeometry StripGeometry;

// The latest labels in this lane's plane, newest first. These are arrays of plain numbers because NVIDIA's
// OpenCL compiler keeps structs in memory if they are assigned whole.
typedef struct {
  Key key[OPEN_SUMS];
  f64 sum[OPEN_SUMS];
  u64 wrapped[OPEN_SUMS];
} OpenSums;

// Adds a run to its label's open sum, and returns whether there is one.
FUNCTION bool join_open_sum(OpenSums* open, Key key, f64 sum, u64 wrapped) {
  bool is_joined = false;
  UNROLL for (i32 i = 0; i < OPEN_SUMS; ++i) {
    const bool joins = !is_joined && open->key[i] == key;
    open->sum[i] += joins ? sum : 0;
    open->wrapped[i] += joins ? wrapped : 0;
    is_joined |= joins;
  }
  return is_joined;
}

// Posts the oldest sum to the ledger, and leaves the first place free.
FUNCTION void close_oldest(OpenSums* open, GLOBAL u64* ledger, const LedgerLayout* layout, IdTable id_table,
                           i64 plane) {
  const i32 oldest = OPEN_SUMS - 1;
  if (plane < layout->planes && (open->sum[oldest] != 0 || open->wrapped[oldest] != 0)) {
    const Record cell = cell_of(ledger, layout, row_of(id_table, open->key[oldest]), plane);
    if (WANTS_SUM) deposit(cell, layout->sum, open->sum[oldest]);
    if (!IS_FLOAT) atomic_add64(word_of(cell, layout->wrapped), open->wrapped[oldest]);
  }
  UNROLL for (i32 i = oldest; i > 0; --i) {
    open->key[i] = open->key[i - 1];
    open->sum[i] = open->sum[i - 1];
    open->wrapped[i] = open->wrapped[i - 1];
  }
}

// This lane's part of 32 pixels in 32 planes. Lanes spread along whichever axis is closer together in memory.
typedef struct {
  Key key;
  Held values[WARP_SIZE];
} Loaded;

FUNCTION void load_block(Loaded* loaded, const GLOBAL Key* keys, const GLOBAL T* values, i32 planes,
                         i32 pixels, const StripGeometry* strips) {
  if (pixels == 0) return;
  loaded->key = keys[min(lane_id(), pixels - 1) * strips->x_stride[KEYS]];
  const i64 lane_stride = IS_INTERLEAVED ? strips->plane_stride : strips->x_stride[VALUES];
  const i64 load_stride = IS_INTERLEAVED ? strips->x_stride[VALUES] : strips->plane_stride;
  const i32 loads = IS_INTERLEAVED ? pixels : planes;
  values += min(lane_id(), (IS_INTERLEAVED ? planes : pixels) - 1) * lane_stride;
  if (loads == WARP_SIZE) {
    UNROLL for (i32 i = 0; i < WARP_SIZE; ++i, values += load_stride) loaded->values[i] = *values;
  } else {
    UNROLL for (i32 i = 0; i < WARP_SIZE; ++i, values += load_stride) {
      if (i < loads) loaded->values[i] = *values;
    }
  }
}

KERNEL void sum_strips(Shuffle tiles, IN(keys), IN(values), StripGeometry strips, ID_TABLE, INOUT(ledger),
                       LedgerLayout layout) {
  GROUP_SCRATCH;
  SHARED Held blocks[GROUP_SIZE * BLOCK_PITCH];
  SHARED Key lines[GROUP_SIZE];
  OPEN(const Key, keys);
  OPEN(const T, values);
  OPEN_ID_TABLE;
  OPEN(u64, ledger);
  LOCAL Held* const block = blocks + warp_id() * WARP_SIZE * BLOCK_PITCH;
  LOCAL Key* const line = lines + warp_id() * WARP_SIZE;

  // Find this warp's strip.
  const i64 tile = own_tile(tiles);
  const i64 pixel_tile = tile / strips.plane_tiles;
  const i64 band = pixel_tile / strips.x_tiles;
  const i64 slice = band / strips.y_tiles;
  const i32 group_width = GROUP_SIZE / strips.plane_warps;
  const i32 x_step = strips.height == 1 ? group_width : 0;
  const i64 first_plane =
      ((tile - pixel_tile * strips.plane_tiles) * strips.plane_warps + warp_id() % strips.plane_warps) *
      WARP_SIZE;
  const i64 first_x = (pixel_tile - band * strips.x_tiles) * max(group_width, x_step * strips.steps) +
                      warp_id() / strips.plane_warps * WARP_SIZE;
  const i64 first_y = (band - slice * strips.y_tiles) * strips.steps;
  const i32 steps = strips.height == 1 ? strips.steps : (i32)min((i64)strips.steps, strips.height - first_y);
  const i32 planes = (i32)clamp(layout.planes - first_plane, (i64)0, (i64)WARP_SIZE);
  const Offsets start = axis_offsets(&strips.slices, slice);
  const GLOBAL Key* line_keys =
      keys + start.of[KEYS] + first_y * strips.y_stride[KEYS] + first_x * strips.x_stride[KEYS];
  const GLOBAL T* corner = values + start.of[VALUES] + first_y * strips.y_stride[VALUES] +
                           first_x * strips.x_stride[VALUES] + first_plane * strips.plane_stride;
  i32 pixels_left =
      planes == 0 ? 0 : (i32)clamp(strips.width - first_x, (i64)0, (i64)strips.steps * GROUP_SIZE);

  OpenSums open;
  UNROLL for (i32 i = 0; i < OPEN_SUMS; ++i) open.sum[i] = open.wrapped[i] = open.key[i] = 0;

  Loaded loaded = {0};
  load_block(&loaded, line_keys, corner, planes, clamp(pixels_left, 0, WARP_SIZE), &strips);
  NO_UNROLL for (i32 step = 0; step < steps; ++step) {
    // Turn the block so that it is [plane][pixel].
    const i32 pixels = clamp(pixels_left, 0, WARP_SIZE);
    line[lane_id()] = loaded.key;
    UNROLL for (i32 i = 0; i < WARP_SIZE; ++i)
        block[IS_INTERLEAVED ? lane_id() * BLOCK_PITCH + i : i * BLOCK_PITCH + lane_id()] =
            number_in(loaded.values[i]);
    sync_warp();
    const bool ends_run = lane_id() + 1 < pixels ? line[lane_id() + 1] != loaded.key : lane_id() < pixels;

    // The next block is on its way while this one is added up.
    line_keys += x_step * strips.x_stride[KEYS] + strips.y_stride[KEYS];
    corner += x_step * strips.x_stride[VALUES] + strips.y_stride[VALUES];
    pixels_left = step + 1 < steps ? pixels_left - x_step : 0;
    load_block(&loaded, line_keys, corner, planes, clamp(pixels_left, 0, WARP_SIZE), &strips);

    i32 pixel = 0;
    for (u32 ends = warp_ballot(ends_run, scratch); ends != 0; ends &= ends - 1) {
      const Key key = line[pixel];
      const i32 last = lowest_bit(ends);
      f64 sum = 0;
      u64 wrapped = 0;
      _Pragma("unroll 4") for (; pixel <= last; ++pixel) {
        const Held value = block[lane_id() * BLOCK_PITCH + pixel];
        if (WANTS_SUM) sum += OMITS_NAN && is_nan(value) ? 0 : (f64)value;
        if (!IS_FLOAT) wrapped += (u64)value;
      }
      if (join_open_sum(&open, key, sum, wrapped)) continue;
      close_oldest(&open, ledger, &layout, id_table, first_plane + lane_id());
      open.key[0] = key;
      open.sum[0] = sum;
      open.wrapped[0] = wrapped;
    }
    sync_warp();
  }
  NO_UNROLL for (i32 i = 0; i < OPEN_SUMS; ++i)
      close_oldest(&open, ledger, &layout, id_table, first_plane + lane_id());
}
