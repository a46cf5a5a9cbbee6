// Shared by host code and kernels: how a line goes on past its ends, for up to its own length.
// Index is a signed type that holds any position on a line, times its stride.

typedef struct {
  i64 length;
  /// Position p repeats sample `before + slope * p` if p < 0, and `after + slope * p` if p >= length.
  i64 before, after;
  i32 slope;
  /// If so, the samples outside are to be replaced by one value.
  i32 is_constant;
} Border;

FUNCTION bool is_inside(const Border* line, Index position) {
  return position >= 0 && position < (Index)line->length;
}

/// The sample that a position repeats.
FUNCTION Index repeated(const Border* line, Index position) {
  const Index outside = (Index)(position < 0 ? line->before : line->after) + line->slope * position;
  return is_inside(line, position) ? position : outside;
}

/// The same, but further out than the border holds, it is still some sample of the line.
FUNCTION Index extended(const Border* line, Index position) {
  return min(max(repeated(line, position), (Index)0), (Index)line->length - 1);
}

FUNCTION bool is_constant_at(const Border* line, Index position) {
  return line->is_constant != 0 && !is_inside(line, position);
}
