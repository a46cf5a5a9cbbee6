// Shared by host code and kernels: what finds the row and column of a place in a tile's buffer.

/// For `quotient`, whose dividend times its divisor is below 2^31.
FUNCTION u32 reciprocal_of(i32 divisor) { return 0x7fffffffu / (u32)divisor + 1; }

typedef struct {
  i32 row_packs;
  u32 per_row_packs, per_height;
  /// Whether the rows of the input and the result start at whole packs.
  i32 is_aligned;
} Access;
