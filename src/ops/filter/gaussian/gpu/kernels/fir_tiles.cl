// What the kernels of direct filters share. A tile has RUN rows, and a column for each work-item.
//
// The rows of all the planes lie end to end, each with its halos, so that narrow planes fill tiles too.

#define FOR_EACH(i, count) UNROLL for (i32 i = 0; i < (count); ++i)

// Gives `count` results from their windows, whose samples are `spacing` apart. It weighs the steps between
// those, from the first to the last: see Band. Counts must be constants for loops to unroll, so this is a
// macro.
#define FILTER_SAMPLES(weights, gain, radius, count, spacing, samples, results)                 \
  Real steps[count + (2 * radius - 1) * spacing];                                               \
  FOR_EACH(i, count + (2 * radius - 1) * spacing) steps[i] = samples[i + spacing] - samples[i]; \
  FOR_EACH(i, count) {                                                                          \
    Real sum = 0;                                                                               \
    FOR_EACH(k, 2 * radius) sum += (weights)[k] * steps[i + k * spacing];                       \
    results[i] = gain * samples[i + radius * spacing] + sum;                                    \
  }

// Stands for a row beyond a constant border.
#define OUTSIDE (-1)

// Where a column of a tile lies. `x` counts from the start of the halo.
typedef struct {
  Index plane, top, x;
} Place;

// Tiles go across a stripe and then down it, so that the rows that they share are still in the cache.
FUNCTION Place place_in(const Fir2dGeometry* geometry, Index tile, i32 column) {
  const Index row_of_tiles = quotient(tile, geometry->tiles_per_stripe);
  const Index stripe = quotient(row_of_tiles, geometry->tiles_down);
  const Index tiles_left = tile + (stripe - row_of_tiles) * (Index)geometry->tiles_per_stripe.value;
  const Index columns_left = tiles_left * geometry->tile_width + column;
  const Index plane = quotient(columns_left, geometry->padded_row);
  const Place place = {
      plane, (Index)geometry->first_row + (row_of_tiles - stripe * (Index)geometry->tiles_down.value) * RUN,
      (Index)geometry->first_column + columns_left - plane * (Index)geometry->padded_row.value};
  return place;
}

FUNCTION Offsets plane_at(const Fir2dGeometry* geometry, Index plane) {
  return offsets_at(&geometry->planes, min(plane, (Index)geometry->plane_count - 1));
}

// The row that a position reads, or OUTSIDE.
FUNCTION Index row_down(const Fir2dGeometry* geometry, Index y) {
  return HAS_CONSTANT_BORDER && is_constant_at(&geometry->down, y) ? OUTSIDE : extended(&geometry->down, y);
}

// The element of a row that a column reads, or OUTSIDE.
FUNCTION Index element_across(const Fir2dGeometry* geometry, Index x, i32 radius) {
  const Index pixel = x / CHANNELS - radius;
  return HAS_CONSTANT_BORDER && is_constant_at(&geometry->across, pixel)
             ? OUTSIDE
             : extended(&geometry->across, pixel) * CHANNELS + x % CHANNELS;
}

// Where a work-item's run across starts, in its row. A run is of one channel.
FUNCTION i32 start_of_run() {
  const i32 run = local_id() / RUN;
  return run / CHANNELS * CHANNELS * RUN + run % CHANNELS;
}

// Where the results of a column of a tile go. It has no rows if it lies in a halo or past the last plane.
typedef struct {
  i64 offset, flat_index;
  i32 rows;
} Destination;

FUNCTION Destination destination_of(const Fir2dGeometry* geometry, Place place, i32 column) {
  const Offsets plane = plane_at(geometry, place.plane);
  const bool has_results = place.plane < (Index)geometry->plane_count && column < geometry->tile_width &&
                           place.x < (Index)geometry->end_column;
  const Destination destination = {
      plane.of[1] + place.top * geometry->down_stride[1] + place.x * geometry->across_stride[1],
      plane.of[2] + place.top * geometry->down_stride[2] + place.x * geometry->across_stride[2],
      has_results ? (i32)min((Index)geometry->end_row - place.top, (Index)RUN) : 0};
  return destination;
}
