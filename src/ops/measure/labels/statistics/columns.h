// Shared by host code and kernels: turns records into the columns of a table. All columns lie in one array of
// 64-bit words. A row's or cell's `source` is its index among the records, or ABSENT.

enum { ABSENT = -1, NO_COLUMN = -1, MOST_DIRECTIONS = 7 };

/// See Statistics.
struct Records {
  const GLOBAL struct CellStats* cells;
  const GLOBAL struct Positions* positions;
  const GLOBAL f64* moments;
  const GLOBAL u64* ranked;
  const GLOBAL struct CoordinateStats* coordinates;
  const GLOBAL struct Wide* products;
  const GLOBAL u64* exits;
  /// Of the quantiles.
  const GLOBAL f64* fractions;
};

struct TableFormat {
  i64 rows;
  /// At least 1.
  i64 planes;
  /// The word at which each column starts, or NO_COLUMN.
  i64 count, volume, centroid, bbox, touches_border, diameter, axis_lengths, eccentricity, orientation,
      surface;
  i64 valid, sum, mean, variance, standard_deviation, least, greatest, median, quantiles, argmin, argmax;
  i64 center_of_mass;

  /// Of one image, if they are stacked.
  i64 shape[MOST_AXES];
  i64 pixels;
  f64 spacing[MOST_AXES];
  f64 pixel_volume;
  /// The volume of a ball of diameter 1.
  f64 ball_volume;
  /// The surface that an exit in each direction stands for.
  f64 exit_weights[MOST_DIRECTIONS];
  f64 huge_scale;
  i32 rank;
  i32 is_stacked;
  i32 quantile_count;
  i32 fraction_count;
  /// Whether there are extremes, their positions or quantiles.
  i32 has_order;
  i32 propagates_nan;
  i32 may_be_huge;
  /// Of the promoted type of the values.
  i32 is_float, is_signed, value_bits;
};

FUNCTION f64 wide_to_float(struct Wide a) {
  const struct Wide magnitude = wide_magnitude(a);
  return (is_negative(a) ? -1 : 1) * ((f64)magnitude.high * 0x1p64 + (f64)magnitude.low);
}

/// Integers are added twice: modulo 2^64, which is exact, and in float64, which tells whether that wrapped.
FUNCTION f64 unwrapped(u64 wrapped, bool is_unsigned) {
  return is_unsigned ? (f64)wrapped : (f64)(i64)wrapped;
}

FUNCTION bool has_overflowed(u64 wrapped, f64 float_sum, bool is_unsigned) {
  return fabs(float_sum - unwrapped(wrapped, is_unsigned)) > 0x1p62;
}

/// A product that the compiler cannot fuse with an addition, so that it rounds as on any other device.
FUNCTION f64 rounded_product(f64 a, f64 b) {
#ifdef KERNEL
  return fma(a, b, 0.0);
#else
  const volatile f64 product = a * b;  // MinGW's fma is not exact
  return product + 0.0;
#endif
}

FUNCTION void put(GLOBAL u64* table, i64 column, i64 index, u64 bits) {
  if (column != NO_COLUMN) table[column + index] = bits;
}

FUNCTION void put_float(GLOBAL u64* table, i64 column, i64 index, f64 number) {
  put(table, column, index, f64_bits(number));
}

/// Where the image of a row's label starts in a stack.
FUNCTION i64 image_origin(const struct TableFormat* format, const struct Records* records, i64 source,
                          i32 axis) {
  if (format->is_stacked == 0 || axis > 0) return 0;
  const i64 start = records->coordinates[source * format->rank].start;
  return start - start % format->shape[0];
}

FUNCTION u64 position_in_image(const struct TableFormat* format, u64 position) {
  return format->is_stacked != 0 ? position % (u64)format->pixels : position;
}

#if WANTS_SHAPE

/// Of the coordinates on two axes, a <= b. The exact sums are first moved to a pixel at the centroid, so the
/// result does not depend on where the label lies.
FUNCTION f64 covariance_of(const GLOBAL struct CoordinateStats* coordinates, struct Wide products, i64 count,
                           i32 a, i32 b) {
  const i64 centre_a = (i64)(wide_to_float(coordinates[a].sum) / (f64)count);
  const i64 centre_b = (i64)(wide_to_float(coordinates[b].sum) / (f64)count);
  const i64 sum_a = (i64)(coordinates[a].sum.low - (u64)count * (u64)centre_a);
  const i64 sum_b = (i64)(coordinates[b].sum.low - (u64)count * (u64)centre_b);
  const struct Wide excess =
      wide_sum(wide_product(coordinates[b].sum, centre_a), wide_product(widened(sum_a), centre_b));
  const f64 centred = wide_to_float(wide_sum(products, wide_negation(excess)));
  return (rounded_product(centred, (f64)count) - rounded_product((f64)sum_a, (f64)sum_b)) / (f64)count /
         (f64)count;
}

/// One of Jacobi's rotations, which zeroes an element of a symmetric matrix. Returns whether it was needed.
FUNCTION bool zero_by_rotation(f64 matrix[MOST_AXES][MOST_AXES], i32 rank, i32 a, i32 b) {
  const f64 element = matrix[a][b];
  if (fabs(element) <= 0x1p-60 * (fabs(matrix[a][a]) + fabs(matrix[b][b]))) return false;
  const f64 ratio = (matrix[b][b] - matrix[a][a]) / (2 * element);
  const f64 tangent = (ratio < 0 ? -1 : 1) / (fabs(ratio) + sqrt(ratio * ratio + 1));
  const f64 cosine = 1 / sqrt(tangent * tangent + 1);
  matrix[a][a] -= tangent * element;
  matrix[b][b] += tangent * element;
  matrix[a][b] = matrix[b][a] = 0;
  for (i32 other = 0; other < rank; ++other) {
    if (other == a || other == b) continue;
    const f64 with_a = matrix[other][a];
    const f64 with_b = matrix[other][b];
    matrix[other][a] = matrix[a][other] = cosine * (with_a - tangent * with_b);
    matrix[other][b] = matrix[b][other] = cosine * (with_b + tangent * with_a);
  }
  return true;
}

/// Of a covariance matrix, descending.
FUNCTION void find_eigenvalues(f64 matrix[MOST_AXES][MOST_AXES], i32 rank, f64* eigenvalues) {
  const i32 most_sweeps = 16;
  bool has_changed = true;
  for (i32 sweep = 0; has_changed && sweep < most_sweeps; ++sweep) {
    has_changed = false;
    for (i32 b = 1; b < rank; ++b) {
      for (i32 a = 0; a < b; ++a) has_changed = zero_by_rotation(matrix, rank, a, b) || has_changed;
    }
  }
  for (i32 axis = 0; axis < rank; ++axis) {
    const f64 eigenvalue = fmax(matrix[axis][axis], 0.0);
    i32 place = axis;
    for (; place > 0 && eigenvalues[place - 1] < eigenvalue; --place)
      eigenvalues[place] = eigenvalues[place - 1];
    eigenvalues[place] = eigenvalue;
  }
}

/// The angle from axis 0 to the longest axis of an ellipse. Ties go as in scikit-image.
FUNCTION f64 orientation_of(f64 matrix[MOST_AXES][MOST_AXES]) {
  const f64 eighth_of_a_turn = 0.78539816339744831;
  if (matrix[0][0] == matrix[1][1]) return matrix[0][1] > 0 ? eighth_of_a_turn : -eighth_of_a_turn;
  return atan2(2 * matrix[0][1], matrix[0][0] - matrix[1][1]) / 2;
}

/// The columns of the ellipsoid that has the label's second moments.
FUNCTION void write_ellipsoid(const struct TableFormat* format, const struct Records* records,
                              GLOBAL u64* table, i64 row, i64 source, i64 count) {
  const i32 rank = format->rank;
  f64 orientation = NAN;
  f64 eigenvalues[MOST_AXES] = {NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN};
  if (source != ABSENT) {
    f64 matrix[MOST_AXES][MOST_AXES];
    for (i32 b = 0; b < rank; ++b) {
      for (i32 a = 0; a <= b; ++a) {
        matrix[a][b] = matrix[b][a] =
            covariance_of(records->coordinates + source * rank,
                          records->products[source * pair_of(0, rank) + pair_of(a, b)], count, a, b) *
            (format->spacing[a] * format->spacing[b]);
      }
    }
    if (rank == 2) orientation = orientation_of(matrix);
    find_eigenvalues(matrix, rank, eigenvalues);
  }
  for (i32 axis = 0; axis < rank; ++axis)
    put_float(table, format->axis_lengths, row * rank + axis, 2 * sqrt((rank + 2) * eigenvalues[axis]));
  put_float(table, format->eccentricity, row,
            eigenvalues[0] == 0 ? 0 : sqrt(1 - eigenvalues[1] / eigenvalues[0]));
  put_float(table, format->orientation, row, orientation);
}

FUNCTION void write_shape(const struct TableFormat* format, const struct Records* records, GLOBAL u64* table,
                          i64 row, i64 source, i64 count) {
  if (format->diameter != NO_COLUMN) {
    put_float(table, format->diameter, row,
              pow((f64)count * format->pixel_volume / format->ball_volume, 1.0 / format->rank));
  }
  if (format->axis_lengths != NO_COLUMN || format->eccentricity != NO_COLUMN ||
      format->orientation != NO_COLUMN)
    write_ellipsoid(format, records, table, row, source, count);
  if (format->surface != NO_COLUMN) {
    const i32 directions = (1 << format->rank) - 1;
    f64 surface = 0;
    for (i32 i = 0; source != ABSENT && i < directions; ++i)
      surface += format->exit_weights[i] * (f64)records->exits[source * directions + i];
    put_float(table, format->surface, row, surface);
  }
}

#endif

/// The columns that do not depend on the values.
FUNCTION void write_row(const struct TableFormat* format, const struct Records* records, GLOBAL u64* table,
                        i64 row, i64 source) {
  const i64 count = source == ABSENT ? 0 : records->cells[source * format->planes].count;
  put(table, format->count, row, (u64)count);
  put_float(table, format->volume, row, (f64)count * format->pixel_volume);
#if WANTS_SHAPE
  write_shape(format, records, table, row, source, count);
#endif
  if (format->centroid == NO_COLUMN && format->bbox == NO_COLUMN && format->touches_border == NO_COLUMN)
    return;

  const i32 rank = format->rank;
  bool touches_border = false;
  for (i32 axis = 0; axis < rank; ++axis) {
    f64 centroid = NAN;
    i64 start = 0;
    i64 stop = 0;
    if (source != ABSENT) {
      const GLOBAL struct CoordinateStats* const on_axis = records->coordinates + source * rank + axis;
      const i64 origin = image_origin(format, records, source, axis);
      centroid = wide_to_float(wide_sum(on_axis->sum, widened(-count * origin))) / (f64)count *
                 format->spacing[axis];
      start = on_axis->start - origin;
      stop = on_axis->stop - origin;
      touches_border = touches_border || start == 0 || stop == format->shape[axis];
    }
    put_float(table, format->centroid, row * rank + axis, centroid);
    put(table, format->bbox, 2 * row * rank + axis, (u64)start);
    put(table, format->bbox, (2 * row + 1) * rank + axis, (u64)stop);
  }
  if (format->touches_border != NO_COLUMN)
    ((GLOBAL u8*)(table + format->touches_border))[row] = touches_border ? 1 : 0;
}

/// The inverse of ordered_bits, as a 64-bit number's bits.
FUNCTION u64 bits_of_value(const struct TableFormat* format, u64 ordered) {
  const u64 sign = (u64)1 << (format->value_bits - 1);
  if (format->is_float == 0) return format->is_signed != 0 ? ordered - sign : ordered;
  const u64 bits = (ordered & sign) == 0 ? ~ordered : ordered ^ sign;
  return format->value_bits == 64 ? bits : f64_bits((f64)f32_from_bits((u32)bits));
}

FUNCTION bool is_uint64(const struct TableFormat* format) {
  return format->is_float == 0 && format->is_signed == 0 && format->value_bits == 64;
}

FUNCTION f64 value_of(const struct TableFormat* format, u64 ordered) {
  const u64 bits = bits_of_value(format, ordered);
  return format->is_float != 0 ? f64_from_bits(bits) : unwrapped(bits, is_uint64(format));
}

/// 64-bit integers keep their type, as float64 cannot hold them.
FUNCTION u64 extreme_of(const struct TableFormat* format, u64 ordered, bool is_defined) {
  if (format->is_float == 0 && format->value_bits == 64)
    return is_defined ? bits_of_value(format, ordered) : 0;
  return f64_bits(is_defined ? value_of(format, ordered) : (f64)NAN);
}

/// The mean of the two values on its sides, rounded once.
FUNCTION f64 median_of(const struct TableFormat* format, const GLOBAL u64* sides) {
  const u64 gap = sides[1] - sides[0];
  if (format->is_float == 0) return value_of(format, sides[0] + gap / 2) + 0.5 * (f64)(gap % 2);
  const f64 lower = value_of(format, sides[0]);
  const f64 upper = value_of(format, sides[1]);
  return isfinite(lower + upper) ? (lower + upper) / 2 : lower / 2 + upper / 2;
}

/// NumPy's linear rule, which starts from the nearer side.
FUNCTION f64 quantile_of(const struct TableFormat* format, const GLOBAL u64* sides, f64 fraction, i64 count) {
  const f64 lower = value_of(format, sides[0]);
  const f64 upper = value_of(format, sides[1]);
  if (sides[0] == sides[1]) return lower;
  const f64 place = rounded_product(fraction, (f64)(count - 1));
  const f64 weight = place - floor(place);
  const f64 gap = format->is_float != 0 ? upper - lower : (f64)(sides[1] - sides[0]);
  if (!isfinite(gap)) return rounded_product(lower, 1 - weight) + rounded_product(upper, weight);
  return weight < 0.5 ? lower + rounded_product(gap, weight) : upper - rounded_product(gap, 1 - weight);
}

/// The columns from the order of a cell's values. Those are `defined` if there are some, and no NaN
/// propagates.
FUNCTION void write_order(const struct TableFormat* format, const struct Records* records, GLOBAL u64* table,
                          i64 index, i64 source, bool is_defined, bool has_nan) {
  const GLOBAL struct CellStats* const cell = records->cells + (is_defined ? source : 0);
  if (format->least != NO_COLUMN || format->greatest != NO_COLUMN) {
    put(table, format->least, index, extreme_of(format, is_defined ? cell->least : 0, is_defined));
    put(table, format->greatest, index, extreme_of(format, is_defined ? cell->greatest : 0, is_defined));
  }
  if (format->argmin != NO_COLUMN || format->argmax != NO_COLUMN) {
    const GLOBAL struct Positions* const found = records->positions + (source == ABSENT ? 0 : source);
    const u64 otherwise = has_nan ? position_in_image(format, found->nan) : ~(u64)0;
    put(table, format->argmin, index, is_defined ? position_in_image(format, found->least) : otherwise);
    put(table, format->argmax, index, is_defined ? position_in_image(format, found->greatest) : otherwise);
  }
  for (i32 i = 0; i < format->fraction_count; ++i) {
    const bool is_median = i == format->quantile_count;
    f64 found = NAN;
    if (is_defined) {
      const GLOBAL u64* const sides = records->ranked + (source * format->fraction_count + i) * SIDES;
      found = is_median ? median_of(format, sides)
                        : quantile_of(format, sides, records->fractions[i], cell->valid);
    }
    put_float(table, is_median ? format->median : format->quantiles,
              is_median ? index : index * format->quantile_count + i, found);
  }
}

/// `sum` is that of a cell whose values are defined, and otherwise NaN.
FUNCTION void write_moments(const struct TableFormat* format, const struct Records* records,
                            GLOBAL u64* table, i64 index, i64 source, bool is_defined, f64 sum) {
  f64 mean = NAN;
  f64 variance = NAN;
  f64 scale = 1;
  if (is_defined) {
    const GLOBAL struct CellStats* const cell = records->cells + source;
    if (format->may_be_huge != 0 && is_huge(cell->least, cell->greatest)) scale = 1 / format->huge_scale;
    // The mean of finite values is finite, even where their sum is not.
    mean = scale != 1 && !isfinite(sum) ? cell->shifted.shift * scale : sum / (f64)cell->valid;
    if (format->variance != NO_COLUMN || format->standard_deviation != NO_COLUMN)
      variance = (cell->shifted.second < 0 ? 0 : cell->shifted.second) / (f64)cell->valid;
  }
  put_float(table, format->mean, index, mean);
  put_float(table, format->variance, index, variance * scale * scale);
  if (format->standard_deviation != NO_COLUMN)
    put_float(table, format->standard_deviation, index, sqrt(variance) * scale);
  for (i32 axis = 0; format->center_of_mass != NO_COLUMN && axis < format->rank; ++axis) {
    f64 centre = NAN;
    if (is_defined && sum != 0) {
      centre = records->moments[source * format->rank + axis] / sum -
               (f64)image_origin(format, records, source / format->planes, axis);
    }
    put_float(table, format->center_of_mass, index * format->rank + axis, centre * format->spacing[axis]);
  }
}

/// The columns of the values. Returns false if `sum` is one of them, and overflows.
FUNCTION bool write_cell(const struct TableFormat* format, const struct Records* records, GLOBAL u64* table,
                         i64 index, i64 source) {
  i64 valid = 0;
  bool has_nan = false;
  u64 wrapped = 0;
  f64 sum = 0;
  if (source != ABSENT) {
    const GLOBAL struct CellStats* const cell = records->cells + source;
    valid = cell->valid;
    has_nan = format->propagates_nan != 0 && valid < cell->count;
    wrapped = cell->wrapped;
    sum = has_nan ? (f64)NAN : cell->sum;
  }
  const bool is_exact = format->is_float == 0 && !has_overflowed(wrapped, sum, is_uint64(format));
  if (is_exact) sum = unwrapped(wrapped, is_uint64(format));
  put(table, format->valid, index, (u64)valid);
  put(table, format->sum, index, format->is_float != 0 ? f64_bits(sum) : wrapped);
  write_moments(format, records, table, index, source, valid > 0 && !has_nan, sum);
  if (format->has_order != 0)
    write_order(format, records, table, index, source, valid > 0 && !has_nan, has_nan);
  return format->sum == NO_COLUMN || format->is_float != 0 || is_exact;
}
