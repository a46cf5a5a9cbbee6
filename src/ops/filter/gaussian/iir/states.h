// Shared by host code and kernels: the states of the recursion, on the constants of tables.h.
//
// A Value is a sample of one line in a kernel, and of a vector of lines on the CPU. Beside its operators it
// has these, where r is a Real: splat(r), mul_add(r, v, sum), mul_sub(r, v, sum), lower(a, b) and higher(a,
// b). TABLE is the address space of the tables.

/// All that a result needs to know of the samples on one side of it. It sums their deviations from `level`,
/// which is a sample nearby. A flat ground at any height then gives 0, with no rounding.
typedef struct State {
  Value re[POLES], im[POLES];
  Value level;
#ifdef HWY_NAMESPACE
  // A compiler's own copy goes through memory in narrow moves, which stall the vector loads that follow.
  State() = default;
  State(const State& other) { *this = other; }
  State& operator=(const State& other) {  // NOLINT(cert-oop54-cpp)
    UNROLL for (i32 k = 0; k < POLES; ++k) {
      re[k] = other.re[k];
      im[k] = other.im[k];
    }
    level = other.level;
    return *this;
  }
#endif
} State;

/// The states that enter a run of samples, or those that leave it.
typedef struct {
  State forward, backward;
} States;

typedef struct {
  Value low, high;
} SampleRange;

FUNCTION SampleRange range_of(Value sample) {
  const SampleRange range = {sample, sample};
  return range;
}

FUNCTION SampleRange merge_ranges(SampleRange a, SampleRange b) {
  const SampleRange both = {lower(a.low, b.low), higher(a.high, b.high)};
  return both;
}

FUNCTION Value median(Value a, Value b, Value c) { return higher(lower(a, b), lower(higher(a, b), c)); }

// Arithmetic

FUNCTION State flat_state(Value level) {
  State state;
  UNROLL for (i32 k = 0; k < POLES; ++k) state.re[k] = state.im[k] = splat(0);
  state.level = level;
  return state;
}

/// power × state + sum, for states at one level: what leaves a run, from what enters it and its own sum.
FUNCTION State advance(const TABLE Factors* power, State state, State sum) {
  UNROLL for (i32 k = 0; k < POLES; ++k) {
    sum.re[k] = mul_add(power->re[k], state.re[k], mul_sub(power->im[k], state.im[k], sum.re[k]));
    sum.im[k] = mul_add(power->re[k], state.im[k], mul_add(power->im[k], state.re[k], sum.im[k]));
  }
  return sum;
}

/// weight × value + sum.
FUNCTION State add_to_poles(const TABLE Factors* weight, Value value, State sum) {
  UNROLL for (i32 k = 0; k < POLES; ++k) {
    sum.re[k] = mul_add(weight->re[k], value, sum.re[k]);
    sum.im[k] = mul_add(weight->im[k], value, sum.im[k]);
  }
  return sum;
}

FUNCTION State add_sample(const TABLE Factors* weight, Value sample, State sum) {
  return add_to_poles(weight, sample - sum.level, sum);
}

/// The same state at another level. `ones` is for the samples that it sums.
FUNCTION State at_level(const TABLE Factors* ones, State state, Value level) {
  const Value old_level = state.level;
  state.level = level;
  return add_sample(ones, old_level, state);
}

/// Extends the sum of some samples by a run's own sum, and keeps its level.
FUNCTION State append_run(const TABLE RunTables* run, State total, State own) {
  return advance(&run->power, total, at_level(&run->ones, own, total.level));
}

/// Re Σ weight × state, + sum.
FUNCTION Value add_state(const TABLE Factors* weight, const State* state, Value sum) {
  UNROLL for (i32 k = 0; k < POLES; ++k) {
    sum = mul_add(weight->re[k], state->re[k], mul_sub(weight->im[k], state->im[k], sum));
  }
  return sum;
}

/// a + sign × b.
FUNCTION State combine(State a, Real sign, const State* b) {
  UNROLL for (i32 k = 0; k < POLES; ++k) {
    a.re[k] = mul_add(sign, b->re[k], a.re[k]);
    a.im[k] = mul_add(sign, b->im[k], a.im[k]);
  }
  return a;
}

// Borders

/// The state that enters at one end, from the sums of all the line's samples, and its end samples.
FUNCTION State cross_border(const TABLE BorderTables* tables, State near_state, State far_state,
                            Value near_sample, Value far_sample) {
  State sum = add_sample(&tables->far_level, far_state.level, flat_state(near_state.level));
  sum = add_sample(&tables->far_sample, far_sample, sum);
  sum =
      add_sample(&tables->near_sample, tables->is_constant != 0 ? splat(tables->outside) : near_sample, sum);
  return advance(&tables->near_state, near_state, advance(&tables->far_state, far_state, sum));
}

FUNCTION States cross_borders(const TABLE BorderTables* tables, const States* sums, Value first, Value last) {
  const States entering = {cross_border(tables, sums->backward, sums->forward, first, last),
                           cross_border(tables, sums->forward, sums->backward, last, first)};
  return entering;
}

FUNCTION SampleRange with_border(const TABLE BorderTables* tables, SampleRange range) {
  return tables->is_constant != 0 ? merge_ranges(range, range_of(splat(tables->outside))) : range;
}
