// Shared by host code and kernels: the constants of a recursive filter, as Real, for POLES complex poles.
//
// The filter gives the sample k places away the weight Re Σ w² p^(k - 1), summed over the poles p. So the
// state Σ w p^j x[j], over the samples x[0], x[1], ... on one side of a place, adds Re Σ w p^i state to the
// result i places further on. With w on both sides, one table serves to make states and to use them.

enum { BLOCK = 16, HALF_BLOCK = BLOCK / 2 };

/// A number for each pole.
typedef struct {
  Real re[POLES], im[POLES];
} Factors;

/// For a run of samples.
typedef struct {
  /// The poles to the power of its length.
  Factors power;
  /// The state that it gives if all its samples are 1.
  Factors ones;
} RunTables;

/// How sums become results.
typedef struct {
  /// -1 for a first derivative, else 1.
  Real parity;
  /// What becomes of a constant 1.
  Real gain;
  /// How far a result may pass the range of the samples: 0 for smoothing, else infinity.
  Real overshoot;
} ResultTables;

/// For blocks of samples. The parts of a block that are even and odd about its middle do not mix, which
/// halves the work.
typedef struct {
  /// The even and odd parts of w p^i.
  Factors even[HALF_BLOCK], odd[HALF_BLOCK];
  /// What each part of a block's own samples adds to the even and odd parts of its results.
  Real own_even[HALF_BLOCK][HALF_BLOCK], own_odd[HALF_BLOCK][HALF_BLOCK];
  RunTables run;
  ResultTables results;
} BlockTables;

/// For the tail of a line: the samples after its last whole block.
typedef struct {
  Factors pole, weight;
  RunTables run;
  Real centre;
  ResultTables results;
} TailTables;

/// The state that enters at one end of a line is the sum of these, times the line's own states that leave at
/// the near and the far end, the samples there, and the level there.
typedef struct {
  Factors near_state, far_state, near_sample, far_sample, far_level;
  /// If the border is constant, `outside` stands for the near sample.
  Real is_constant, outside;
} BorderTables;
