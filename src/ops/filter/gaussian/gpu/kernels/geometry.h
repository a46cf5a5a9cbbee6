// Shared by host code and kernels. Strides are in elements, and come in the order of Operand.

// The recursion's units, from the smallest: a block has 16 samples; a work-item holds a chunk of two blocks;
// a piece is the chunks of one line in one work-group; and a tile is all the pieces of a group. A carry holds
// the states of a piece between launches. A run is the chunks, or the carries, that one work-item scans.
enum { CHUNK = 32, CARRIES_PER_RUN = 32 };

/// With more zones flagged, it is better to start again than to patch them.
enum { MOST_PATCHED_ZONES = 16 };

/// A number to divide by, with the multiplier and shift that do so for dividends below 2^31.
typedef struct {
  i64 value;
  u32 multiplier, shift;
} Divisor;

/// Where the states that enter a piece come from.
enum {
  /// The piece is a whole line of whole chunks.
  FROM_BORDER,
  /// It overlaps its neighbours at each end, where its results are dropped.
  FROM_HALO,
  /// An earlier launch has summed every piece, and carry propagation has joined those sums.
  FROM_CARRY
};

typedef struct {
  struct AxisTable lines;
  /// Pieces are in the order (outer line, place along the line, inner line).
  Divisor inner_lines, pieces_per_line;
  /// The work-items that lie side by side: the chunks of a piece along rows, or else the pieces of a tile.
  Divisor across;
  /// The pieces of this launch, each of which has a carry.
  i64 first_piece, piece_count;
  Border line;
  i64 stride[2];
  /// The samples of a line that pieces give results for.
  i64 covered;
  /// The results of one piece.
  i32 kept;
  i32 halo;
  i32 chunks_per_piece, pieces_per_tile;
  /// A piece is scanned in runs of chunks.
  Divisor runs_per_piece;
  i32 chunks_per_run;
  i32 chunks_in_reach, runs_in_reach;
  i32 entry;
  /// With SUMS_ONLY, it clears the flag instead, for the launches that follow.
  i32 checks_samples;
} IirGeometry;

/// What a work-item of carry propagation does with its run of up to CARRIES_PER_RUN carries.
enum {
  /// Joins them into one carry of the tier above.
  UP_SWEEP,
  /// The run is a whole line. Each carry becomes the states that enter its piece.
  WHOLE_LINE,
  /// The same, from the states in the tier above.
  DOWN_SWEEP
};

typedef struct {
  struct AxisTable lines;
  i64 first_line;
  i64 length;
  i64 stride[2];
  /// Carries and runs are each in the order (outer line, place along the line, inner line).
  i64 inner_lines;
  i64 carries_per_line, carry_count;
  i64 runs_per_line, run_count;
  /// The samples after the last piece.
  i32 tail;
  /// How many of a run's carries count for the states that leave it.
  i32 carries_in_reach;
  i32 phase;
  i32 checks_samples;
} PropagationGeometry;

/// The steps that a direct filter's loop takes at once, where its radius has no code of its own.
enum { STEPS_PER_TURN = 8 };
enum { LARGEST_FIR_2D_RADIUS = 96 };

/// Each narrow radius has its weights in a place of its own. If they were shared, NVIDIA's compiler would
/// load them again for every few products.
#define FIRST_NARROW_STEP(radius) ((radius) * (radius))

typedef struct {
  struct AxisTable planes;
  i64 plane_count;
  /// That across counts pixels of CHANNELS elements.
  Border down, across;
  i64 down_stride[3], across_stride[3];
  /// The results to give, in elements.
  i64 first_row, end_row, first_column, end_column;
  /// A row with its halos.
  Divisor padded_row;
  Divisor tiles_per_stripe, tiles_down;
  /// The results across a tile.
  i32 tile_width;
  /// Whether tiles heed the flag, and how many may flag their samples before all give up.
  i32 may_give_up, patience;
  i32 unused;
  /// Whether the arrays are of Source and Target, or else of Real.
  i32 reads_source, writes_target;
  i32 checks_samples, zone_shift;
} Fir2dGeometry;

/// The sums of means.cl are divided by MEANS_SCALE.
enum { LARGEST_MEANS_RADIUS = 16, MEANS_SCALE = 4 };
/// The bits of a mean's state: whether it is inside the mask, and which seeds its window holds. The seeds are
/// those of SplitOptions.
enum { COUNTS = 1, SEES_PLUS = 2, SEES_MINUS = 4 };

typedef struct {
  /// All elements. The third operand is the position along the line.
  struct AxisTable elements;
  i64 element_count;
  Border line;
  i64 stride;
  i32 radius;
  i32 checks_samples;
} FirLineGeometry;

// A work-item of a band pass gives a block of results for each of as many lines as a pack has Reals.
enum {
  BAND_GROUP_SIZE = 256,
  BAND_WARPS = BAND_GROUP_SIZE / 32,
  BAND_TILE_PACKS = 1792,
  MOST_BAND_TEAMS = 32
};

typedef struct {
  /// The lines: their fastest axis, and the others.
  struct AxisTable outer;
  Divisor inner;
  i64 inner_stride[3];
  i64 line_count;

  Border line;
  i64 stride[3];
  /// The results to give. Only a ColumnTiling may start after the first block.
  i64 first_block, results;

  /// As in Band and BandPass.
  i64 first;
  Divisor up;
  i32 down, steps, rows_per_block;

  /// Whether the arrays are of Source and Target, or else of Real.
  i32 reads_source, writes_target;
  i32 checks_samples, zone_shift;
  i32 unused;
} BandGeometry;

/// Where lines lie side by side, a warp takes one block of a bundle of them. Warps go down a stack of blocks,
/// then across the bundles of a stripe, then down the stripe, so that what they share stays in the caches.
typedef struct {
  Divisor blocks_per_stack, bundles_per_stripe, stacks_per_line;
} ColumnTiling;

/// Elsewhere, a tile copies pieces of lines to local memory. A team of work-items shares as many pieces as
/// each has lines.
typedef struct {
  Divisor pieces_per_line, teams;
  /// The samples that a piece reads, and the results that it gives.
  Divisor window, kept;
  i64 piece_count;
  i32 blocks_per_piece, pitch;
} RowTiling;

typedef struct {
  struct AxisTable planes;
  /// Of the source. That across counts pixels of CHANNELS elements.
  Border down, across;
  i64 down_stride[3], across_stride[3];
  /// The results to give, in elements.
  i64 rows, first_column, end_column;
  /// The position at which the first result's window starts.
  i64 first_down, first_across;
  Divisor tiles_down, tiles_across;
  Divisor across_factor;
  /// The coarse elements across a tile.
  Divisor tile_width;
  i32 down_factor;
  /// To reduce: the steps of a window across, and the place of its nearest sample.
  i32 across_steps, across_nearest;
  /// The cells down a tile.
  i32 tile_cells;
  /// Whether the array on the fine grid is of Source or Target, or else of Real.
  i32 converts;
  /// As in Fir2dGeometry.
  i32 may_give_up, checks_samples, zone_shift;
} ResampleGeometry;
