// Shared by host code and kernels: each kernel's constants, as Real.

typedef struct {
  BlockTables blocks;
  BorderTables borders;
  /// What changes the level of a chunk's sum: the state of a chunk of ones for SUMS_ONLY, else of endless
  /// ones.
  Factors ones;
  /// The poles to the power of the samples in a chunk, a run of chunks, and a line's last run.
  Factors chunk_power, run_power, last_run_power;
} IirTables;

typedef struct {
  BorderTables borders;
  TailTables tail;
  Factors all_ones;
  /// For the samples behind one carry, and behind the last of a line.
  RunTables runs[2];
} PropagationTables;

/// A direct filter, as LineFilter::step_weights gives it, padded to a radius that the kernel takes.
typedef struct {
  Real steps[2 * LARGEST_FIR_2D_RADIUS];
  Real gain;
  i32 radius;
} SmallFilter;

typedef struct {
  SmallFilter down, across;
  /// The value beyond constant borders, before and after the filter down.
  Real outside_down, outside_across;
} Fir2dTables;

typedef struct {
  Real down[2 * LARGEST_MEANS_RADIUS], across[2 * LARGEST_MEANS_RADIUS];
  /// How far a seed is seen.
  i32 down_reach, across_reach;
  /// Beyond constant borders.
  Real outside_weight;
  u32 outside_state;
} MeansTables;

enum {
  SPLINE_CELLS = sizeof(Real) == 4 ? FLOAT32_SPLINE_CELLS : FLOAT64_SPLINE_CELLS,
  REDUCED_ROWS = sizeof(Real) == 4 ? 27 : 12,
  /// What a tile that expands holds of the coarse grid.
  COARSE_TILE_REALS = 31 * 1024 / sizeof(Real)
};

/// The weights of steps. Those down are by the step's place in its cell, and then by the cell.
typedef struct {
  Real down[LARGEST_FACTOR][SPLINE_CELLS];
  Real across[(i32)LARGEST_FACTOR * SPLINE_CELLS];
  Real outside;
} ReduceTables;

/// The weights of steps, by a result's place in its cell. From the `turn` on, it is nearer the next sample.
typedef struct {
  Real down[LARGEST_FACTOR][SPLINE_CELLS], across[LARGEST_FACTOR][SPLINE_CELLS];
  i32 down_turn, across_turn;
} ExpandTables;
