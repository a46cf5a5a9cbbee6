// Shared by host code and kernels: how a line goes on past its ends.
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

/// The sample that a position repeats, if it is less than a length from the line.
FUNCTION Index repeated(const Border* line, Index position) {
  const Index outside = (Index)(position < 0 ? line->before : line->after) + line->slope * position;
  return is_inside(line, position) ? position : outside;
}

/// The same, but further out than the border holds, it is still some sample of the line.
FUNCTION Index extended(const Border* line, Index position) {
  return min(max(repeated(line, position), (Index)0), (Index)line->length - 1);
}

/// The sample that any position repeats, however far out. Outside the line, that costs a division.
FUNCTION Index repeated_anywhere(const Border* line, Index position) {
  if (line->slope == 0 || is_inside(line, position)) return repeated(line, position);
  const Index period = max((Index)(line->slope > 0 ? line->length : line->after - line->before), (Index)1);
  const Index phase = position % period;
  return repeated(line, phase < 0 ? phase + period : phase);
}

FUNCTION bool is_constant_at(const Border* line, Index position) {
  return line->is_constant != 0 && !is_inside(line, position);
}
