// Shared by host code and kernels: the arithmetic of the recursion, on the constants of tables.h.
//
// A Value is a sample of one line in a kernel, and of a vector of lines on the CPU. Beside its operators it
// has splat(r), mul_add(r, v, sum), mul_sub(r, v, sum), lower(a, b) and at_least(r, v, lowest), where r is a
// Real. The last raises v to r unless `lowest` is negative. TABLE is the address space of the tables.

/// All that a result needs to know of the samples on one side of it.
typedef struct {
  Value re[POLES], im[POLES];
  /// The least of those samples and 0. The fit ripples, so a result is raised to 0 if no sample is below.
  Value lowest;
} State;

/// The states that enter a run of samples, or those that leave it.
typedef struct {
  State forward, backward;
} States;

FUNCTION State no_state() {
  State state;
  UNROLL for (i32 k = 0; k < POLES; ++k) state.re[k] = state.im[k] = splat(0);
  state.lowest = splat(0);
  return state;
}

/// power × state + sum: what leaves a run of samples, from what enters it and what its own samples give.
FUNCTION State advance(const TABLE Factors* power, State state, State sum) {
  UNROLL for (i32 k = 0; k < POLES; ++k) {
    sum.re[k] = mul_add(power->re[k], state.re[k], mul_sub(power->im[k], state.im[k], sum.re[k]));
    sum.im[k] = mul_add(power->re[k], state.im[k], mul_add(power->im[k], state.re[k], sum.im[k]));
  }
  sum.lowest = lower(sum.lowest, state.lowest);
  return sum;
}

/// weight × sample + sum.
FUNCTION State add_sample(const TABLE Factors* weight, Value sample, State sum) {
  UNROLL for (i32 k = 0; k < POLES; ++k) {
    sum.re[k] = mul_add(weight->re[k], sample, sum.re[k]);
    sum.im[k] = mul_add(weight->im[k], sample, sum.im[k]);
  }
  return sum;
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

// Whole blocks: about 25 operations a sample for three poles, where the plain recursions take 36. These take
// BLOCKS of them at once, so that each constant is fetched less often.

/// The states that each block's own samples give. The halves of its `parts` receive their even and odd parts.
FUNCTION void sum_blocks(const TABLE BlockTables* tables, const Value* samples, Value* parts, States* sums) {
  State even[BLOCKS];
  State odd[BLOCKS];
  UNROLL for (i32 b = 0; b < BLOCKS; ++b) even[b] = odd[b] = no_state();
  UNROLL for (i32 i = 0; i < HALF_BLOCK; ++i) {
    UNROLL for (i32 b = 0; b < BLOCKS; ++b) {
      const Value early = samples[b * BLOCK + i];
      const Value late = samples[b * BLOCK + BLOCK - 1 - i];
      parts[b * BLOCK + i] = early + late;
      parts[b * BLOCK + HALF_BLOCK + i] = early - late;
      even[b].lowest = lower(even[b].lowest, lower(early, late));
      even[b] = add_sample(&tables->even[i], early + late, even[b]);
      odd[b] = add_sample(&tables->odd[i], early - late, odd[b]);
    }
  }
  UNROLL for (i32 b = 0; b < BLOCKS; ++b) {
    sums[b].forward = combine(even[b], -1, &odd[b]);
    sums[b].backward = combine(even[b], 1, &odd[b]);
  }
}

/// The even or the odd part of each block's results, from the states that enter it and its own `parts`.
FUNCTION void half_of_results(const TABLE BlockTables* tables, bool is_odd, const Value* parts,
                              const States* entering, Value* halves) {
  // A first derivative makes even results of the odd part, and odd results of the even part.
  const bool takes_odd = is_odd != (tables->parity < 0);
  UNROLL for (i32 i = 0; i < BLOCKS * HALF_BLOCK; ++i) halves[i] = splat(0);
  UNROLL for (i32 j = 0; j < HALF_BLOCK; ++j) {
    Value part[BLOCKS];
    UNROLL for (i32 b = 0; b < BLOCKS; ++b) part[b] =
        takes_odd ? parts[b * BLOCK + HALF_BLOCK + j] : parts[b * BLOCK + j];
    UNROLL for (i32 i = 0; i < HALF_BLOCK; ++i) {
      const Real weight = is_odd ? tables->own_odd[j][i] : tables->own_even[j][i];
      UNROLL for (i32 b = 0; b < BLOCKS; ++b) halves[b * HALF_BLOCK + i] =
          mul_add(weight, part[b], halves[b * HALF_BLOCK + i]);
    }
  }
  State states[BLOCKS];
  UNROLL for (i32 b = 0; b < BLOCKS; ++b) {
    states[b] =
        combine(entering[b].forward, is_odd ? -tables->parity : tables->parity, &entering[b].backward);
  }
  UNROLL for (i32 i = 0; i < HALF_BLOCK; ++i) {
    UNROLL for (i32 b = 0; b < BLOCKS; ++b) {
      halves[b * HALF_BLOCK + i] =
          add_state(is_odd ? &tables->odd[i] : &tables->even[i], &states[b], halves[b * HALF_BLOCK + i]);
    }
  }
}

/// The blocks' results. `lowest` is the least of all the samples that count for them.
FUNCTION void finish_blocks(const TABLE BlockTables* tables, const Value* parts, const States* entering,
                            Value lowest, Value* results) {
  Value even[BLOCKS * HALF_BLOCK];
  Value odd[BLOCKS * HALF_BLOCK];
  half_of_results(tables, false, parts, entering, even);
  half_of_results(tables, true, parts, entering, odd);
  UNROLL for (i32 b = 0; b < BLOCKS; ++b) {
    UNROLL for (i32 i = 0; i < HALF_BLOCK; ++i) {
      const i32 at = b * HALF_BLOCK + i;
      results[b * BLOCK + i] = at_least(tables->least, even[at] + odd[at], lowest);
      results[b * BLOCK + BLOCK - 1 - i] = at_least(tables->least, even[at] - odd[at], lowest);
    }
  }
}

// The ends of a line

/// The state that enters at one end, from the states that all the line's samples give, and its end samples.
FUNCTION State cross_border(const TABLE EndTables* tables, State near_state, State far_state,
                            Value near_sample, Value far_sample) {
  State sum = add_sample(&tables->outside, splat(1), no_state());
  sum.lowest = splat(tables->outside_value < 0 ? -1 : 0);
  sum = add_sample(&tables->near_sample, near_sample, add_sample(&tables->far_sample, far_sample, sum));
  return advance(&tables->near_state, near_state, advance(&tables->far_state, far_state, sum));
}

FUNCTION States cross_borders(const TABLE EndTables* tables, const States* sums, Value first, Value last) {
  const States entering = {cross_border(tables, sums->backward, sums->forward, first, last),
                           cross_border(tables, sums->forward, sums->backward, last, first)};
  return entering;
}

FUNCTION State pass_sample(const TABLE EndTables* tables, State state, Value sample) {
  State own = add_sample(&tables->weight, sample, no_state());
  own.lowest = sample;
  return advance(&tables->pole, state, own);
}

/// Takes a state backward through the few samples that end a line, and starts their results.
FUNCTION State tail_backward(const TABLE EndTables* tables, State state, const Value* samples, i32 count,
                             Value* results) {
  for (i32 i = count - 1; i >= 0; --i) {
    results[i] = splat(tables->parity) * add_state(&tables->weight, &state, splat(0));
    state = pass_sample(tables, state, samples[i]);
  }
  return state;
}

/// Takes a state forward through them, and completes their results. `lowest` comes from tail_backward.
FUNCTION State tail_forward(const TABLE EndTables* tables, State state, const Value* samples, i32 count,
                            Value lowest, Value* results) {
  lowest = lower(lowest, state.lowest);
  for (i32 i = 0; i < count; ++i) {
    const Value sum = add_state(&tables->weight, &state, mul_add(tables->centre, samples[i], results[i]));
    results[i] = at_least(tables->least, sum, lowest);
    state = pass_sample(tables, state, samples[i]);
  }
  return state;
}
