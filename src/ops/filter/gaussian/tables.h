// Shared by host code and kernels: the constants of a recursive filter, as Real, for POLES complex poles.
//
// The filter gives the sample k places away the weight Re Σ w² p^(k - 1), summed over the poles p. So the
// state Σ w p^j x[j], over the samples x[0], x[1], ... on one side of a place, adds Re Σ w p^i state to the
// result i places further on. With w on both sides, one table serves to make states and to use them.

enum { BLOCK = 16, HALF_BLOCK = BLOCK / 2 };

/// A complex number for each pole.
typedef struct {
  Real re[POLES], im[POLES];
} Factors;

/// For blocks of samples. The parts of a block that are even and odd about its middle do not mix, which
/// halves the work.
typedef struct {
  /// The even and odd parts of w p^i.
  Factors even[HALF_BLOCK], odd[HALF_BLOCK];
  /// What each part of a block's own samples adds to the even and odd parts of its results.
  Real own_even[HALF_BLOCK][HALF_BLOCK], own_odd[HALF_BLOCK][HALF_BLOCK];
  /// p^BLOCK
  Factors power;
  /// -1 for a first derivative, else 1.
  Real parity;
  /// The least result of samples that are not negative: 0 for smoothing, else minus infinity.
  Real least;
} BlockTables;

/// For the ends of a line: its borders, and the samples after its last whole block.
typedef struct {
  Factors pole, weight;
  /// The state that enters at one end is `outside`, plus these times the line's own states leaving at the
  /// near and the far end, and times the samples there.
  Factors near_state, far_state, near_sample, far_sample, outside;
  /// The value beyond a constant border; 0 for other borders.
  Real outside_value;
  Real centre, parity, least;
} EndTables;
