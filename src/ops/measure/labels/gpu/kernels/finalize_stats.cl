// Turns an accumulator into records, with a work-item for each cell.

// A difference of so few bits is what the truncations below may have left of 0.
#define NOISE_BITS 8

// The magnitude, with all the bits of a mantissa. The operations below take such numbers, and truncate.
FUNCTION WideFloat normalised(WideFloat number) {
  const Wide magnitude = wide_magnitude(number.mantissa);
  const i32 shift = MANTISSA_BITS - wide_bit_width(magnitude);
  return wide_float(shifted_left(magnitude, shift), number.exponent - shift);
}

FUNCTION WideFloat product_of(WideFloat a, WideFloat b) {
  const Wide crossed = wide_of(
      high_product64(a.mantissa.high, b.mantissa.low) + high_product64(a.mantissa.low, b.mantissa.high), 0);
  return wide_float(wide_sum(wide_product(wide_of(a.mantissa.high, 0), b.mantissa.high), crossed),
                    a.exponent + b.exponent + 128);
}

FUNCTION WideFloat quotient_of(WideFloat a, u32 divisor) {
  const u64 middle = a.mantissa.high % divisor << 32 | a.mantissa.low >> 32;
  const u64 last = middle % divisor << 32 | (u32)a.mantissa.low;
  return wide_float(wide_of(middle / divisor << 32 | last / divisor, a.mantissa.high / divisor), a.exponent);
}

FUNCTION WideFloat difference_of(WideFloat a, WideFloat b) {
  const i32 exponent = max(a.exponent, b.exponent);
  return wide_float(wide_sum(shifted_right(a.mantissa, exponent - a.exponent),
                             wide_negation(shifted_right(b.mantissa, exponent - b.exponent))),
                    exponent);
}

// Of the values times 2^scale.
FUNCTION void shift_to_mean(GLOBAL struct ShiftedSums* shifted, WideFloat signed_sum, WideFloat squares,
                            u32 count, i32 scale) {
  const u64 sign = (u64)is_negative(signed_sum.mantissa) << 63;
  const WideFloat n = normalised(wide_float(widened(count), 0));
  WideFloat sum = normalised(signed_sum);
  sum.exponent += scale;
  squares.exponent += 2 * scale;
  const WideFloat mean = rounded_to_53_bits(quotient_of(sum, count));
  shifted->shift = nearest_float64(mean) ^ sign;
  shifted->first = nearest_float64(difference_of(sum, product_of(normalised(mean), n))) ^ sign;
  // The two may agree in most of their bits.
  const WideFloat spread = difference_of(product_of(normalised(squares), n), product_of(sum, sum));
  const bool is_noise = is_negative(spread.mantissa) || wide_bit_width(spread.mantissa) <= NOISE_BITS;
  shifted->second = is_noise ? 0 : nearest_float64(quotient_of(normalised(spread), count));
}

// `targets` gives each row of the accumulator its row in the results, if it has one. Without it, they are the
// same. `ordered_mask` has the bits that ordered_bits can.
KERNEL void finalize_stats(i64 first_tile, INOUT(accumulator), AccumulatorFormat format, IN(targets),
                           i32 has_targets, u64 ordered_mask, i32 may_be_huge, OUT(cells), OUT(positions),
                           i32 has_positions, OUT(moments), OUT(coordinates), OUT(products)) {
  OPEN(u64, accumulator);
  OPEN(const i32, targets);
  OPEN(struct CellStats, cells);
  OPEN(struct Positions, positions);
  OPEN(Float64, moments);
  OPEN(struct CoordinateStats, coordinates);
  OPEN(Wide, products);
  const i64 item = (first_tile + group_id()) * GROUP_SIZE + local_id();
  const i64 row = format.planes == 1 ? item : item / format.planes;
  const i64 plane = item - row * format.planes;
  if (row >= format.rows) return;
  const i64 target = has_targets ? targets[row] : row;
  if (target < 0) return;
  const i64 index = target * format.planes + plane;

  // The cell
  const Record cell = cell_of(accumulator, &format, row, plane);
  const u64 counts = *word_of(cell, format.counts);
  const u32 missing = (u32)(counts >> 32);
  const u32 valid = (u32)counts - missing;
  const u64 infinities = word_or_zero(cell, format.infinities);
  const GLOBAL u64* const limits = limits_of(accumulator, &format, row);
  const bool has_extremes = format.extremes != NO_WORD;
  const u64 least = ~(has_extremes ? extremes_in(limits, &format, plane)[0] : 0) & ordered_mask;
  const u64 greatest = has_extremes ? extremes_in(limits, &format, plane)[1] : 0;
  const WideFloat sum = total_of(cell, format.sum);
  const struct CellStats stats = {
      (u32)counts,
      valid,
      infinities != 0 ? non_finite_float(infinities, 64, 52) : nearest_float64(sum),
      sum.mantissa.low,
      {0, 0, infinities != 0 ? FLOAT64_NAN : 0},
      least,
      greatest};
  cells[index] = stats;
  if (valid > 0 && infinities == 0 && (format.squares.word != NO_WORD || may_be_huge)) {
    shift_to_mean(&cells[index].shifted, sum, total_of(cell, format.squares), valid,
                  may_be_huge && is_huge(least, greatest) ? HUGE_SCALE_EXPONENT : 0);
  }
  NO_UNROLL for (i32 axis = 0; format.moments.word != NO_WORD && axis < format.rank; ++axis) {
    moments[index * format.rank + axis] =
        infinities != 0 ? FLOAT64_NAN : nearest_float64(total_of(cell, nth_field(&format.moments, axis)));
  }
  // find_positions lowers the low halves of those that exist.
  if (has_positions) {
    positions[index].least = positions[index].greatest = valid > 0 ? (u64)~0u : ~(u64)0;
    positions[index].nan = missing > 0 ? (u64)~0u : ~(u64)0;
  }

  // The row
  if (plane != 0 || format.coordinates == NO_WORD) return;
  const Record record = row_record_of(accumulator, &format, row);
  NO_UNROLL for (i32 axis = 0; axis < format.rank; ++axis) {
    const u64 bounds = limits[format.bounds + axis];
    const struct CoordinateStats on_axis = {
        {*word_of(record, format.coordinates + axis), 0}, ~(u32)bounds, (i64)(bounds >> 32)};
    coordinates[target * format.rank + axis] = on_axis;
  }
  const i32 pairs = format.products.word == NO_WORD ? 0 : pair_of(0, format.rank);
  NO_UNROLL for (i32 pair = 0; pair < pairs; ++pair) {
    products[target * pairs + pair] = total_of(record, nth_field(&format.products, pair)).mantissa;
  }
}
