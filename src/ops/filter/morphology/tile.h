// Shared by host code and kernels: how a pass is cut into tiles.
//
// A pass sees its array as a stack of images with three axes. A tile's core and its halo are loaded into one
// flat buffer, where a step along any axis is a fixed number of samples. Rows of the buffer start at whole
// packs of the array's rows.

enum { Z, Y, X, TILE_AXES };
enum { MOST_OUTER_AXES = 5 };

/// Stands for a row or a column beyond a constant border.
#define OUTSIDE (-1)

typedef struct {
  /// Along X the border counts pixels of `channels` samples. Everything else counts samples.
  Border border[TILE_AXES];
  i64 width, row_stride;
  i64 tiles[TILE_AXES];
  i32 core[TILE_AXES];
  i32 channels;
  /// The buffer's rows in a plane, and samples in a row.
  i32 height, pitch;
} Tiling;

/// A core, as far as it is inside the array.
typedef struct {
  i64 image;
  i64 origin[TILE_AXES];
  i32 extent[TILE_AXES];
} Tile;

/// A box of offsets: the first, and how far the others go beyond it.
typedef struct {
  i64 start[TILE_AXES];
  i64 span[TILE_AXES];
} Bounds;

/// A part of a stencil that is small enough for the buffer's halo.
typedef struct {
  Bounds bounds;
  /// Its offsets along the axes that count images, the fastest first.
  i64 outer_offset[MOST_OUTER_AXES];
  i32 first_tap, end_tap;
  /// If so, it is the one offset 0, and reads what the pass before left in the result.
  i64 reads_result;
} Fragment;

/// A run of samples in the buffer, from `offset` to `offset + span` past a result's own place.
/// A fragment's taps are sorted by span.
typedef struct {
  i32 offset, span;
} Tap;

/// The tile at this place in the grid of tiles along an axis.
FUNCTION void place_tile(Tile* tile, const Tiling* tiling, i32 axis, i64 length, u64* index) {
  const u64 slower = *index < (u64)tiling->tiles[axis] ? 0 : *index / (u64)tiling->tiles[axis];
  tile->origin[axis] = (i64)(*index - slower * (u64)tiling->tiles[axis]) * tiling->core[axis];
  tile->extent[axis] = (i32)min(length - tile->origin[axis], (i64)tiling->core[axis]);
  *index = slower;
}

FUNCTION Tile tile_at(const Tiling* tiling, u64 index) {
  Tile tile;
  place_tile(&tile, tiling, X, tiling->width, &index);
  place_tile(&tile, tiling, Y, tiling->border[Y].length, &index);
  place_tile(&tile, tiling, Z, tiling->border[Z].length, &index);
  tile.image = (i64)index;
  return tile;
}

/// The samples of the buffer from a core's first to its last.
FUNCTION i32 flat_length(const Tiling* tiling, const Tile* tile) {
  return ((tile->extent[Z] - 1) * tiling->height + tile->extent[Y] - 1) * tiling->pitch + tile->extent[X];
}

/// The same distance in the buffer as these along the axes.
FUNCTION i32 flat_distance(const Tiling* tiling, i64 z, i64 y, i64 x) {
  return ((i32)z * tiling->height + (i32)y) * tiling->pitch + (i32)x;
}

/// The first sample of a row of the array.
FUNCTION i64 row_start(const Tiling* tiling, i64 image, i64 z, i64 y) {
  return ((image * tiling->border[Z].length + z) * tiling->border[Y].length + y) * tiling->row_stride;
}

/// The same for the row that any place repeats.
FUNCTION i64 source_row(const Tiling* tiling, i64 image, i64 z, i64 y) {
  const Border* planes = &tiling->border[Z];
  const Border* rows = &tiling->border[Y];
  if (image < 0) return OUTSIDE;
  if ((u64)z >= (u64)planes->length || (u64)y >= (u64)rows->length) {
    if (is_constant_at(planes, z) || is_constant_at(rows, y)) return OUTSIDE;
    z = repeated_anywhere(planes, z);
    y = repeated_anywhere(rows, y);
  }
  return row_start(tiling, image, z, y);
}

FUNCTION i64 source_column(const Tiling* tiling, i64 x) {
  if (x >= 0 && x < tiling->width) return x;
  if (tiling->border[X].is_constant != 0) return OUTSIDE;
  const i64 pixel = (x < 0 ? x + 1 - tiling->channels : x) / tiling->channels;
  return x + (repeated_anywhere(&tiling->border[X], pixel) - pixel) * tiling->channels;
}

/// The image that a fragment reads for the results of another.
FUNCTION i64 source_image(const GLOBAL Border* axes, i32 rank, const GLOBAL Fragment* fragment, i64 image) {
  i64 source = image;
  i64 stride = 1;
  for (i32 i = 0; i < rank; ++i) {
    const Border axis = axes[i];
    const i64 own = image / stride % axis.length;
    if (is_constant_at(&axis, own + fragment->outer_offset[i])) return OUTSIDE;
    source += (repeated_anywhere(&axis, own + fragment->outer_offset[i]) - own) * stride;
    stride *= axis.length;
  }
  return source;
}
