// Sums many planes. A warp walks down a strip 32 pixels wide, and each lane adds up one plane. So all lanes
// see the same runs of labels: nothing diverges, nothing is reduced across lanes, and atomics are coalesced.

// Labels that a warp keeps sums for. A strip seldom crosses more in one line.
#define CACHED_SUMS 4
// The odd length keeps both the rows and the columns of a block in different banks.
#define BLOCK_PITCH (WARP_SIZE + 1)

typedef struct SumsGeometry SumsGeometry;

// The latest labels in this lane's plane, newest first. These are arrays of plain numbers because NVIDIA's
// OpenCL compiler keeps structs in memory if they are assigned whole.
typedef struct {
  Key key[CACHED_SUMS];
  f64 sum[CACHED_SUMS];
  u64 wrapped[CACHED_SUMS];
} SumCache;

// Adds a run to its label's cached sum, and returns whether there is one.
FUNCTION bool add_to_cache(SumCache* cache, Key key, f64 sum, u64 wrapped) {
  bool is_cached = false;
  UNROLL for (i32 i = 0; i < CACHED_SUMS; ++i) {
    const bool matches = !is_cached && cache->key[i] == key;
    if (matches) cache->sum[i] += sum;
    if (matches) cache->wrapped[i] += wrapped;
    is_cached |= matches;
  }
  return is_cached;
}

// Adds the oldest sum to the accumulator, and leaves the first place free.
FUNCTION void evict_oldest(SumCache* cache, GLOBAL u64* accumulator, const AccumulatorFormat* format,
                           IdTable id_table, i64 plane) {
  const i32 oldest = CACHED_SUMS - 1;
  if (plane < format->planes && (cache->sum[oldest] != 0 || cache->wrapped[oldest] != 0)) {
    const Record cell = cell_of(accumulator, format, row_of(id_table, cache->key[oldest]), plane);
    if (WANTS_SUM) add_exactly(cell, format->sum, cache->sum[oldest]);
    if (!IS_FLOAT) atomic_add64(word_of(cell, format->wrapped), cache->wrapped[oldest]);
  }
  UNROLL for (i32 i = oldest; i > 0; --i) {
    cache->key[i] = cache->key[i - 1];
    cache->sum[i] = cache->sum[i - 1];
    cache->wrapped[i] = cache->wrapped[i - 1];
  }
}

// This lane's part of 32 pixels in 32 planes. Lanes spread along whichever axis is closer together in memory.
typedef struct {
  Key key;
  Promoted values[WARP_SIZE];
} Loaded;

FUNCTION void load_block(Loaded* loaded, const GLOBAL Key* keys, const GLOBAL T* values, i32 planes,
                         i32 pixels, const SumsGeometry* geometry) {
  if (pixels == 0) return;
  loaded->key = keys[min(lane_id(), pixels - 1) * geometry->x_stride[KEYS]];
  const i64 lane_stride = IS_INTERLEAVED ? geometry->plane_stride : geometry->x_stride[VALUES];
  const i64 load_stride = IS_INTERLEAVED ? geometry->x_stride[VALUES] : geometry->plane_stride;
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

KERNEL void accumulate_sums(Shuffle tiles, IN(keys), IN(values), SumsGeometry geometry, ID_TABLE,
                            INOUT(accumulator), AccumulatorFormat format) {
  GROUP_SCRATCH;
  SHARED Promoted blocks[GROUP_SIZE * BLOCK_PITCH];
  SHARED Key lines[GROUP_SIZE];
  OPEN(const Key, keys);
  OPEN(const T, values);
  OPEN_ID_TABLE;
  OPEN(u64, accumulator);
  LOCAL Promoted* const block = blocks + warp_id() * WARP_SIZE * BLOCK_PITCH;
  LOCAL Key* const line = lines + warp_id() * WARP_SIZE;

  // Find this warp's strip.
  const i64 tile = own_tile(tiles);
  const i64 pixel_tile = tile / geometry.plane_tiles;
  const i64 band = pixel_tile / geometry.x_tiles;
  const i64 slice = band / geometry.y_tiles;
  const i32 group_width = GROUP_SIZE / geometry.plane_warps;
  const i32 x_step = geometry.height == 1 ? group_width : 0;
  const i64 first_plane =
      ((tile - pixel_tile * geometry.plane_tiles) * geometry.plane_warps + warp_id() % geometry.plane_warps) *
      WARP_SIZE;
  const i64 first_x = (pixel_tile - band * geometry.x_tiles) * max(group_width, x_step * geometry.steps) +
                      warp_id() / geometry.plane_warps * WARP_SIZE;
  const i64 first_y = (band - slice * geometry.y_tiles) * geometry.steps;
  const i32 steps =
      geometry.height == 1 ? geometry.steps : (i32)min((i64)geometry.steps, geometry.height - first_y);
  const i32 planes = (i32)clamp(format.planes - first_plane, (i64)0, (i64)WARP_SIZE);
  const Offsets start = axis_offsets(&geometry.slices, slice);
  const GLOBAL Key* line_keys =
      keys + start.of[KEYS] + first_y * geometry.y_stride[KEYS] + first_x * geometry.x_stride[KEYS];
  const GLOBAL T* corner = values + start.of[VALUES] + first_y * geometry.y_stride[VALUES] +
                           first_x * geometry.x_stride[VALUES] + first_plane * geometry.plane_stride;
  i32 pixels_left =
      planes == 0 ? 0 : (i32)clamp(geometry.width - first_x, (i64)0, (i64)geometry.steps * GROUP_SIZE);

  SumCache cache;
  UNROLL for (i32 i = 0; i < CACHED_SUMS; ++i) cache.sum[i] = cache.wrapped[i] = cache.key[i] = 0;

  Loaded loaded = {0};
  load_block(&loaded, line_keys, corner, planes, clamp(pixels_left, 0, WARP_SIZE), &geometry);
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
    line_keys += x_step * geometry.x_stride[KEYS] + geometry.y_stride[KEYS];
    corner += x_step * geometry.x_stride[VALUES] + geometry.y_stride[VALUES];
    pixels_left = step + 1 < steps ? pixels_left - x_step : 0;
    load_block(&loaded, line_keys, corner, planes, clamp(pixels_left, 0, WARP_SIZE), &geometry);

    i32 pixel = 0;
    for (u32 ends = warp_ballot(ends_run, scratch); ends != 0; ends &= ends - 1) {
      const Key key = line[pixel];
      const i32 last = lowest_bit(ends);
      f64 sum = 0;
      u64 wrapped = 0;
      _Pragma("unroll 4") for (; pixel <= last; ++pixel) {
        const Promoted value = block[lane_id() * BLOCK_PITCH + pixel];
        if (WANTS_SUM) sum += OMITS_NAN && is_nan(value) ? 0 : (f64)value;
        if (!IS_FLOAT) wrapped += (u64)value;
      }
      if (add_to_cache(&cache, key, sum, wrapped)) continue;
      evict_oldest(&cache, accumulator, &format, id_table, first_plane + lane_id());
      cache.key[0] = key;
      cache.sum[0] = sum;
      cache.wrapped[0] = wrapped;
    }
    sync_warp();
  }
  NO_UNROLL for (i32 i = 0; i < CACHED_SUMS; ++i)
      evict_oldest(&cache, accumulator, &format, id_table, first_plane + lane_id());
}
