// Shared by host code and kernels: what the path for bad samples does to one element of type Real.
// REAL_MAX is its largest finite value, and NO_DATA_SCALE a power of two near the root of that.

/// A sample's marks say what it is. Once widened, they say what lies in a result's window.
enum {
  MARK_PLUS_INFINITY = 1,
  MARK_MINUS_INFINITY = 2,
  MARK_NAN = MARK_PLUS_INFINITY | MARK_MINUS_INFINITY,
  MARK_FINITE = 4,
  MARK_NO_DATA = 8
};

/// The arrays that are filtered apart.
enum { PART_ORDINARY, PART_NO_DATA, PART_WEIGHT };

/// What some samples hold: all their marks, and the range of the finite ones.
typedef struct {
  Real low, high;
  Real marks;
} Survey;

/// One step of widening the marks along an axis, by `distance` each way.
typedef struct {
  i64 length, stride, distance;
  i32 wraps;
  /// The marks that spread, and those beyond the ends.
  u16 spreading, outside;
} Widening;

typedef struct {
  /// The range that finite results are held to.
  Real low, high;
  i32 omits;
  i32 only_smooths;
} Joining;

FUNCTION u32 marks_of(Real x) {
  if (x != x) return MARK_NAN;
  if (x > REAL_MAX) return MARK_PLUS_INFINITY;
  if (x < -REAL_MAX) return MARK_MINUS_INFINITY;
  return x >= (Real)1e20f || x <= (Real)-1e20f ? MARK_FINITE | MARK_NO_DATA : MARK_FINITE;
}

FUNCTION Survey survey_of(Real x) {
  const u32 marks = marks_of(x);
  const bool is_finite = (marks & MARK_FINITE) != 0;
  const Survey survey = {is_finite ? x : REAL_MAX, is_finite ? x : -REAL_MAX, (Real)marks};
  return survey;
}

FUNCTION Survey merge_surveys(Survey a, Survey b) {
  const Survey both = {a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high,
                       (Real)((u32)a.marks | (u32)b.marks)};
  return both;
}

FUNCTION Real part_of(Real x, i32 part) {
  const u32 marks = marks_of(x);
  if (part == PART_ORDINARY) return marks == MARK_FINITE ? x : 0;
  if (part == PART_NO_DATA) return (marks & MARK_NO_DATA) != 0 ? x / NO_DATA_SCALE : 0;
  return (marks & MARK_FINITE) != 0 ? 1 : 0;
}

/// The marks of a dense array's element, with those of its two neighbours at the step's distance.
FUNCTION u8 widened(const GLOBAL u8* marks, i64 index, const Widening* step) {
  const i64 position = (i64)((u64)index / (u64)step->stride % (u64)step->length);
  u32 nearby = 0;
  for (i32 side = -1; side <= 1; side += 2) {
    i64 other = position + side * step->distance;
    if (other < 0 || other >= step->length) {
      nearby |= step->outside;
      const i64 end = side < 0 ? 0 : step->length - 1;
      other = step->wraps != 0 ? other - side * step->length : end;
    }
    nearby |= marks[index + (other - position) * step->stride];
  }
  return (u8)(marks[index] | (nearby & step->spreading));
}

/// The result, from the filtered parts and the widened marks.
FUNCTION Real joined(Real ordinary, Real no_data, Real weight, u32 marks, const Joining* how) {
  const u32 infinities = marks & MARK_NAN;
  if (how->omits != 0 ? (marks & MARK_FINITE) == 0 : infinities == MARK_NAN) return NAN;
  if (how->omits == 0 && infinities != 0) {
    if (how->only_smooths == 0) return NAN;
    return infinities == MARK_PLUS_INFINITY ? INFINITY : -INFINITY;
  }
  Real value = (marks & MARK_NO_DATA) != 0 ? ordinary + no_data * NO_DATA_SCALE : ordinary;
  // The filter's ripple can outweigh a few samples in the corners of the window.
  if (weight > 0) value /= weight;
  if (value < how->low) return how->low;
  return value > how->high ? how->high : value;
}
