// Shared by host code and kernels. Strides are in elements, and pairs of them are for source and target.

// The recursion's units, from the smallest: a block has 16 samples; a work-item holds a chunk of two blocks;
// a piece is the chunks of one line in one work-group; and a tile is all the pieces of a group. A carry holds
// the states of a piece between launches. A run is the chunks, or the carries, that one work-item scans.
enum { CHUNK = 32, CARRIES_PER_RUN = 32 };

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

enum { FIR_2D_GROUP_SIZE = 256, LARGEST_FIR_2D_RADIUS = 16 };

typedef struct {
  struct AxisTable planes;
  Border down, across;
  i64 down_stride[2], across_stride[2];
  /// The tiles along the axis that consecutive tiles step along, and along the other.
  Divisor fast_tiles, slow_tiles;
  /// Whether consecutive tiles lie under each other rather than side by side.
  i32 goes_down_first;
  i32 stores_packs;
  i32 checks_samples;
} Fir2dGeometry;

typedef struct {
  /// All elements. The third operand is the position along the line.
  struct AxisTable elements;
  i64 element_count;
  Border line;
  i64 stride;
  i32 radius;
  i32 checks_samples;
} FirLineGeometry;
