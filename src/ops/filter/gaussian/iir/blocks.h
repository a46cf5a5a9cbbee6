// Shared by host code and kernels: how samples become the states of states.h, and those become results. A
// line goes in whole blocks, and then a tail.

/// A result from its deviation, within `range`.
FUNCTION Value result_of(const TABLE ResultTables* tables, Value deviation, Value level, SampleRange range) {
  const Value result = mul_add(tables->gain, level, deviation);
  return lower(higher(result, range.low - splat(tables->overshoot)), range.high + splat(tables->overshoot));
}

// Whole blocks, as small matrix products. These take
// BLOCKS of them at once, at one level, so that each constant is fetched less often.

FUNCTION SampleRange range_of_blocks(const Value* samples) {
  SampleRange range = range_of(samples[0]);
  UNROLL for (i32 i = 1; i < BLOCKS * BLOCK; ++i) range = merge_ranges(range, range_of(samples[i]));
  return range;
}

/// The states that each block's own samples give. The halves of its `parts` receive their even and odd parts.
FUNCTION void sum_blocks(const TABLE BlockTables* tables, const Value* samples, Value* parts, States* sums) {
  const Value level = median(samples[0], samples[BLOCKS * HALF_BLOCK], samples[BLOCKS * BLOCK - 1]);
  State even[BLOCKS];
  State odd[BLOCKS];
  UNROLL for (i32 b = 0; b < BLOCKS; ++b) even[b] = odd[b] = flat_state(level);
  UNROLL for (i32 i = 0; i < HALF_BLOCK; ++i) {
    UNROLL for (i32 b = 0; b < BLOCKS; ++b) {
      const Value late = samples[b * BLOCK + BLOCK - 1 - i];
      const Value odd_part = samples[b * BLOCK + i] - late;
      parts[b * BLOCK + i] = mul_add(2, late - level, odd_part);
      parts[b * BLOCK + HALF_BLOCK + i] = odd_part;
    }
  }
  UNROLL for (i32 i = 0; i < HALF_BLOCK; ++i) {
    UNROLL for (i32 b = 0; b < BLOCKS; ++b) {
      even[b] = add_to_poles(&tables->even[i], parts[b * BLOCK + i], even[b]);
      odd[b] = add_to_poles(&tables->odd[i], parts[b * BLOCK + HALF_BLOCK + i], odd[b]);
    }
  }
  UNROLL for (i32 b = 0; b < BLOCKS; ++b) {
    sums[b].forward = combine(even[b], -1, &odd[b]);
    sums[b].backward = combine(even[b], 1, &odd[b]);
  }
}

/// A sum of squares that any non-finite sample takes out of range. A NaN shows only in a sum of the samples.
FUNCTION Value energy_of(SampleRange range, Value sum) {
  return range.low * range.low + range.high * range.high + (sum - sum);
}

/// What each block's own samples add to the even or the odd part of its deviations.
FUNCTION void start_half(const TABLE BlockTables* tables, Real parity, bool is_odd, const Value* parts,
                         Value* halves) {
  // A first derivative makes even results of the odd part, and odd results of the even part.
  const bool takes_odd = is_odd != (parity < 0);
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
}

/// Adds what the states that enter the blocks give.
FUNCTION void finish_half(const TABLE BlockTables* tables, Real parity, bool is_odd, const States* entering,
                          Value* halves) {
  State states[BLOCKS];
  UNROLL for (i32 b = 0; b < BLOCKS; ++b) {
    states[b] = combine(entering[b].forward, is_odd ? -parity : parity, &entering[b].backward);
  }
  UNROLL for (i32 i = 0; i < HALF_BLOCK; ++i) {
    UNROLL for (i32 b = 0; b < BLOCKS; ++b) {
      halves[b * HALF_BLOCK + i] =
          add_state(is_odd ? &tables->odd[i] : &tables->even[i], &states[b], halves[b * HALF_BLOCK + i]);
    }
  }
}

/// The blocks' results, from states at their level. `range` is that of all the samples that count for them.
/// `parity` is that of the tables, which a kernel knows when it is compiled.
FUNCTION void finish_blocks(const TABLE BlockTables* tables, Real parity, const Value* parts,
                            const States* entering, SampleRange range, Value* results) {
  Value even[BLOCKS * HALF_BLOCK];
  Value odd[BLOCKS * HALF_BLOCK];
  start_half(tables, parity, false, parts, even);
  start_half(tables, parity, true, parts, odd);
  finish_half(tables, parity, false, entering, even);
  finish_half(tables, parity, true, entering, odd);
  UNROLL for (i32 b = 0; b < BLOCKS; ++b) {
    UNROLL for (i32 i = 0; i < HALF_BLOCK; ++i) {
      results[b * BLOCK + i] = even[b * HALF_BLOCK + i] + odd[b * HALF_BLOCK + i];
      results[b * BLOCK + BLOCK - 1 - i] = even[b * HALF_BLOCK + i] - odd[b * HALF_BLOCK + i];
    }
  }
  UNROLL for (i32 i = 0; i < BLOCKS * BLOCK; ++i) {
    results[i] = result_of(&tables->results, results[i], entering[0].forward.level, range);
  }
}

// The tail

FUNCTION State pass_sample(const TABLE TailTables* tables, State state, Value sample) {
  return advance(&tables->pole, state, add_sample(&tables->weight, sample, flat_state(state.level)));
}

/// The states that a tail's own samples give. With too few to choose a level, it keeps the one before it.
FUNCTION States sum_tail(const TABLE TailTables* tables, const Value* samples, i32 count, Value level) {
  if (count >= 3) level = median(samples[0], samples[count / 2], samples[count - 1]);
  States sums = {flat_state(level), flat_state(level)};
  for (i32 i = 0; i < count; ++i) {
    sums.forward = pass_sample(tables, sums.forward, samples[i]);
    sums.backward = pass_sample(tables, sums.backward, samples[count - 1 - i]);
  }
  return sums;
}

/// A tail's results, from states at its level.
FUNCTION void finish_tail(const TABLE TailTables* tables, const Value* samples, i32 count, States states,
                          SampleRange range, Value* results) {
  for (i32 i = count - 1; i >= 0; --i) {
    results[i] = splat(tables->results.parity) * add_state(&tables->weight, &states.backward, splat(0));
    states.backward = pass_sample(tables, states.backward, samples[i]);
  }
  const Value level = states.forward.level;
  for (i32 i = 0; i < count; ++i) {
    const Value deviation =
        add_state(&tables->weight, &states.forward, mul_add(tables->centre, samples[i] - level, results[i]));
    results[i] = result_of(&tables->results, deviation, level, range);
    states.forward = pass_sample(tables, states.forward, samples[i]);
  }
}
