// Shared by host code and kernels.

enum {
  GAUSSFIT_GROUP_SIZE = 256,
  /// The consecutive points, and offsets, of a line that one work-item of the search owns.
  GAUSSFIT_SEGMENT = 16,
};

/// Some lines of an array: those from `first` on, or those in a list. Strides are in elements.
typedef struct {
  struct AxisTable axes;
  i64 time_stride;
  i64 first;
  i64 count;
  i32 is_listed;
} LineRange;

/// Scaling sums down would round subnormal powers, so it is done only for the lines that overflow without.
enum {
  COADD_CANNOT_OVERFLOW,
  /// Flags the lines that overflow.
  COADD_TRY,
  /// Does the flagged lines again, scaled.
  COADD_RETRY
};

/// One round of co-adding, which turns the `addends` rows of each point into `sums` rows.
typedef struct {
  i64 addends;
  i64 sums;
  /// Of the output, for all points together.
  i64 rows;
  i32 fan_in;
  i32 rows_per_item;
  i32 attempt;
  /// For COADD_RETRY, a power of two that keeps a sum finite.
  f32 scale;
} CoaddRound;

/// What the groups of a search share. The list of fits follows it in memory.
typedef struct {
  /// The highest rank so far.
  u64 best_rank;
  /// Fits that were appended to the list, whether or not it had room.
  u32 fits;
  u32 skipped_lines;
  /// The first line with a negative power, or all ones.
  u32 negative_line;
  /// Whether the search met powers too large for it to co-add.
  u32 may_overflow;
} Counters;
