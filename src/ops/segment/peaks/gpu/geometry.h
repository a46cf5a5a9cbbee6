// Shared by host code and kernels: how cells and windows are cut, so that no work-item has many samples.

/// The most entries of one cell that a work-item merges.
enum { ENTRIES_PER_MERGE = 32 };

/// Along one axis. A piece is a box within a cell, and the last ones may be short or empty.
typedef struct {
  i64 cells, cell_length;
  i64 pieces_per_cell, piece_length;
} AxisPieces;

typedef struct {
  AxisPieces axis[MOST_SEARCH_AXES];
  i64 per_cell, count;
} Pieces;

/// A window is cut into runs along one axis. Unless there is no other, that is not the last, so that
/// neighbouring work-items read neighbouring samples.
typedef struct {
  i64 runs_along[MOST_SEARCH_AXES];
  i64 runs, runs_per_tile;
  i64 cells, cell_tiles;
  /// The axis that runs go along, and its number.
  SearchAxis along;
  i32 axis;
  i32 run_length;
} Windows;
