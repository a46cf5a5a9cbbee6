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
  /// How many it has in all.
  u64 count;
};

/// Each 2^shift of a bracket's values share a bin.
FUNCTION i32 shift_of(u64 width, i32 bin_bits) { return bit_width64(width >> bin_bits); }

/// The rank of the value on one side of a quantile. `fraction` is the bits of a float64, and its product with
/// the last rank is rounded as that type would.
FUNCTION i64 rank_of_quantile(u64 fraction, i64 count, i32 side) {
  const u64 leading_bit = (u64)1 << 52;
  const i32 exponent = (i32)(fraction >> 52 & 0x7ff);
  const u64 mantissa = (fraction & (leading_bit - 1)) + (exponent != 0 ? leading_bit : 0);
  const struct Wide product = wide_product(wide_of(mantissa, 0), count - 1);
  const i32 dropped = wide_bit_width(product) - 53;
  const u64 place = rounded_shift(product, dropped);
  const i32 point = 1075 - exponent - dropped;
  if (point >= 64) return side == 1 && place != 0 ? 1 : 0;
  return (i64)((place + (side == 1 ? ((u64)1 << point) - 1 : 0)) >> point);
}

FUNCTION void open_brackets(GLOBAL struct Bracket* pair, const GLOBAL struct CellStats* cell, u64 fraction,
                            bool is_skipped) {
  const bool is_known = cell->valid <= SIDES || is_skipped;
  for (i32 side = 0; side < SIDES; ++side) {
    const i64 rank = cell->valid > 0 ? rank_of_quantile(fraction, cell->valid, side) : 0;
    pair[side].low = is_known && rank > 0 ? cell->greatest : cell->least;
    pair[side].width = is_known ? 0 : cell->greatest - cell->least;
    pair[side].rank = (u64)rank;
    pair[side].count = (u64)cell->valid;
  }
}

/// `bins` are the pair's two histograms.
FUNCTION void narrow_brackets(GLOBAL struct Bracket* pair, const GLOBAL BinCount* bins, i32 bin_bits) {
  // Backwards, so that the first is unchanged when the second is compared with it.
  for (i32 side = SIDES - 1; side >= 0; --side) {
    GLOBAL struct Bracket* const bracket = pair + side;
    const GLOBAL BinCount* const histogram = bins + (bracket->low == pair->low ? 0 : side << bin_bits);
    const i32 shift = shift_of(bracket->width, bin_bits);
    const u32 last_bin = (u32)(bracket->width >> shift);
    const BinCount rank = (BinCount)bracket->rank;
    // With no early end, a GPU can have many of the loads under way at once.
    BinCount so_far = 0;
    BinCount before = 0;
    u32 bin = 0;
    for (u32 each = 0; each < last_bin; ++each) {
      so_far += histogram[each];
      before = so_far <= rank ? so_far : before;
      bin += so_far <= rank ? 1 : 0;
    }
    bracket->low += (u64)bin << shift;
    bracket->width = bin == last_bin ? bracket->width - ((u64)bin << shift) : ((u64)1 << shift) - 1;
    bracket->rank = rank - before;
    bracket->count = histogram[bin];
  }
}
