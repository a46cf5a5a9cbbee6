// Shared by host code and kernels. Strides and offsets are in elements.

/// The weights of the samples, or of the steps between them, from 0 to a radius ahead.
typedef struct {
  Real smooth[LARGEST_FUSED_RADIUS + 1];
  Real slope[LARGEST_FUSED_RADIUS + 1];
  Real smooth_steps[LARGEST_FUSED_RADIUS + 1];
  Real curvature_steps[LARGEST_FUSED_RADIUS + 1];
} Weights;

/// The array is taken as (stacks, depth, lines). This pass gives the planes from `first` on, `depth` of them.
typedef struct {
  Border deep;
  i64 lines;
  i64 first, depth;
  i64 first_stack;
  i64 tiles_deep, tiles_per_plane;
  /// From the results of one order to those of the next.
  i64 order_stride;
} DepthGeometry;

typedef struct {
  Weights deep;
  Real outside;
} DepthTables;

/// The operands of the table of tiles: where a tile's plane starts in each array, and its number there.
enum { SOURCE_PLANE, TARGET_PLANE, TILE_IN_PLANE };

typedef struct {
  struct AxisTable tiles;
  i64 tiles_across;
  Border down, across;
  i64 down_stride, across_stride;
  /// From the source for one order in depth to the next, and from one result to the next.
  i64 order_stride, result_stride;
  i64 target_start;
  i32 stores_packs;
  i32 checks_results;
} PlaneGeometry;

typedef struct {
  Weights down, across;
  Real outside;
} PlaneTables;
