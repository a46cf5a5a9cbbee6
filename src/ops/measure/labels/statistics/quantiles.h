// Shared by host code and kernels: exact quantiles without a sorted copy of the data. The values on a
// quantile's two sides start bracketed by the cell's extremes, and each read narrows their brackets to one
// bin of a histogram. NaN lies outside all brackets.
//
// A pair of brackets is either apart or the same, and then the first has the histogram of both.

/// The range of ordered_bits in which a value is known to lie: `low` and up to `width` above it. A width
/// of 0 leaves nothing to count.
struct Bracket {
  u64 low;
  u64 width;
  /// How many values in the bracket come before that one.
  u64 rank;
};

/// Each 2^shift of a bracket's values share a bin.
FUNCTION i32 shift_of(u64 width, i32 bin_bits) {
  const u64 rest = width >> bin_bits;
  return rest >> 32 != 0 ? 64 - leading_zeros32((u32)(rest >> 32)) : 32 - leading_zeros32((u32)rest);
}

FUNCTION void open_brackets(GLOBAL struct Bracket* pair, const GLOBAL struct CellStats* cell, f64 fraction) {
  const bool is_known = cell->valid <= SIDES;
  for (i32 side = 0; side < SIDES; ++side) {
    const i64 rank = rank_of_quantile(fraction, cell->valid, side);
    pair[side].low = is_known && rank > 0 ? cell->greatest : cell->least;
    pair[side].width = is_known ? 0 : cell->greatest - cell->least;
    pair[side].rank = (u64)rank;
  }
}

/// `bins` are the pair's two histograms.
FUNCTION void narrow_brackets(GLOBAL struct Bracket* pair, const GLOBAL u64* bins, i32 bin_bits) {
  // Backwards, so that the first is unchanged when the second is compared with it.
  for (i32 side = SIDES - 1; side >= 0; --side) {
    GLOBAL struct Bracket* const bracket = pair + side;
    const GLOBAL u64* const histogram = bins + (bracket->low == pair->low ? 0 : side << bin_bits);
    const i32 shift = shift_of(bracket->width, bin_bits);
    const u64 last_bin = bracket->width >> shift;
    u64 rank = bracket->rank;
    u64 bin = 0;
    for (; bin < last_bin && rank >= histogram[bin]; ++bin) rank -= histogram[bin];
    bracket->low += bin << shift;
    bracket->width = bin == last_bin ? bracket->width - (bin << shift) : ((u64)1 << shift) - 1;
    bracket->rank = rank;
  }
}
