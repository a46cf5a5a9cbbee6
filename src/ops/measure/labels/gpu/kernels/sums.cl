// Sums many planes. A warp walks down a strip 32 pixels wide, and each lane adds up one plane. So all lanes
// see the same runs of labels: nothing diverges, nothing is reduced across lanes, and atomics are coalesced.

// Labels that a warp keeps sums for. A strip seldom crosses more in one line.
#define CACHED_SUMS 4
// The odd length keeps both the rows and the columns of a block in different banks.
#define BLOCK_PITCH (WARP_SIZE + 1)

#define FOR_EACH_CACHED UNROLL for (i32 i = 0; i < CACHED_SUMS; ++i)

typedef struct SumsGeometry SumsGeometry;

// Without indexing, which would move the keys to memory.
FUNCTION Key exchange_key(Key* keys, i32 place, Key key) {
  Key old = 0;
  FOR_EACH_CACHED {
    old = i == place ? keys[i] : old;
    keys[i] = i == place ? key : keys[i];
  }
  return old;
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
  SHARED Sum cached_sums[CACHED_SUMS * GROUP_SIZE];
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

  // The sums of the latest labels in this lane's plane.
  const Destination destination = {accumulator, &format, id_table, first_plane + lane_id()};
  LOCAL Sum* const my_sums = cached_sums + local_id();
  Key cached_keys[CACHED_SUMS];
  i32 oldest = 0;
  FOR_EACH_CACHED {
    cached_keys[i] = 0;
    my_sums[i * GROUP_SIZE] = sum_of(0);
  }

  Loaded loaded = {0};
  load_block(&loaded, line_keys, corner, planes, clamp(pixels_left, 0, WARP_SIZE), &geometry);
  NO_UNROLL for (i32 step = 0; step < steps; ++step) {
    // Turn the block so that it is [plane][pixel].
    const i32 pixels = clamp(pixels_left, 0, WARP_SIZE);
    line[lane_id()] = loaded.key;
    UNROLL for (i32 i = 0; i < WARP_SIZE; ++i) {
      block[IS_INTERLEAVED ? lane_id() * BLOCK_PITCH + i : i * BLOCK_PITCH + lane_id()] =
          number_in(loaded.values[i]);
    }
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
      Sum sum = sum_of_run(&destination, key, block + lane_id() * BLOCK_PITCH, pixel, last);
      pixel = last + 1;

      i32 place = -1;
      FOR_EACH_CACHED place = cached_keys[i] == key ? i : place;
      if (place >= 0) {
        sum = add_sums(my_sums[place * GROUP_SIZE], sum);
      } else {
        place = oldest;
        oldest = (oldest + 1) % CACHED_SUMS;
        accumulate(&destination, exchange_key(cached_keys, place, key), my_sums[place * GROUP_SIZE], 0);
      }
      my_sums[place * GROUP_SIZE] = sum;
    }
    sync_warp();
  }
  NO_UNROLL for (i32 place = 0; place < CACHED_SUMS; ++place) {
    accumulate(&destination, exchange_key(cached_keys, place, 0), my_sums[place * GROUP_SIZE], 0);
  }
}
