// Shared by host code and kernels: each kernel's constants, as Real.

typedef struct {
  BlockTables blocks;
  EndTables ends;
  /// The poles to the power of the samples in a chunk, a run of chunks, and a line's last run.
  Factors chunk_power, run_power, last_run_power;
} PieceTables;

typedef struct {
  EndTables ends;
  /// The poles to the power of the samples behind one carry, and behind the last of a line.
  Factors power[2];
} ChainTables;

typedef struct {
  Real down[2 * LARGEST_PLANE_RADIUS + 1], across[2 * LARGEST_PLANE_RADIUS + 1];
  /// The value beyond constant borders, before and after the filter down.
  Real outside_down, outside_across;
} PlaneTables;
