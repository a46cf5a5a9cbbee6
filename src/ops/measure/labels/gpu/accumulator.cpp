#include "ops/measure/labels/gpu/accumulator.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "core/shape.hpp"

namespace voxpace::labels_detail {
namespace {

/// Numbers that are multiples of 2^low, and less than 2^high in magnitude.
struct Exponents {
  i32 low;
  i32 high;
};

template <class Real, class Limits = std::numeric_limits<Real>>
constexpr Exponents exponents_of{Limits::min_exponent - Limits::digits, Limits::max_exponent};

Exponents value_exponents(DType dtype, Range range) {
  // All the bits of a float64 well below float32's smallest.
  constexpr Exponents usual_float64{-256, exponents_of<f32>.high};
  if (dtype == DType::float64) return range == Range::full ? exponents_of<f64> : usual_float64;
  return dtype == DType::float32 ? exponents_of<f32> : Exponents{0, static_cast<i32>(8 * size_of(dtype))};
}

}  // namespace

AccumulatorFormat accumulator_format(const Layout& layout, const ColumnMask& mask, bool counts, Range range) {
  const PreparedLabels& labels = layout.labels;
  const DType dtype = layout.values.dtype();
  const auto [low, high] = value_exponents(dtype, range);
  AccumulatorFormat format{.rows = labels.has_ids() ? labels.count() : labels.device_table().slots(),
                           .planes = layout.planes,
                           .rank = layout.keys.rank(),
                           .highest = high};
  const i32 coordinate_bits = format.rank > 0 ? bit_width64(std::ranges::max(layout.keys.shape())) : 0;
  // The last word takes as much of each pixel's term as it has room for.
  const i32 last_digit_bits = 62 - bit_width64(layout.keys.size());
  i32 used = 0;
  const auto take = [&](bool is_kept, i32 words) {
    return is_kept ? std::exchange(used, used + words) : NO_WORD;
  };
  const auto take_fixed_point = [&](bool is_kept, Exponents terms, i32 fields = 1) {
    const auto digits =
        static_cast<i32>(1 + ceil_div(std::max(terms.high - terms.low - last_digit_bits, 0), DIGIT_BITS));
    return FixedPoint{take(is_kept, fields * digits), terms.low, is_kept ? digits : 0};
  };

  format.counts = take(counts, 1);
  format.infinities = take(mask.sum && is_float(dtype), 1);
  format.sum = take_fixed_point(mask.sum, {low, high});
  format.squares = take_fixed_point(mask.squares, {2 * low, 2 * high});
  format.moments = take_fixed_point(mask.moments, {low, high + coordinate_bits}, format.rank);
  format.cell_words = std::exchange(used, 0);
  format.coordinates = take(mask.coordinates, format.rank);
  format.products = take_fixed_point(mask.products, {0, 2 * coordinate_bits}, pair_of(0, format.rank));
  format.row_words = std::exchange(used, 0);
  format.bounds = take(mask.coordinates, format.rank);
  format.extremes = mask.extremes ? used : NO_WORD;
  format.limit_words = used + (mask.extremes ? 2 * format.planes : 0);
  return format;
}

i64 words_in(const AccumulatorFormat& format) {
  const i64 row_words =
      checked_product(format.cell_words, format.planes) + format.row_words + format.limit_words;
  // In whole packs, which are the quickest to fill.
  return round_up(ACCUMULATOR_HEADER_WORDS + checked_product(format.rows, row_words), 2);
}

}  // namespace voxpace::labels_detail
