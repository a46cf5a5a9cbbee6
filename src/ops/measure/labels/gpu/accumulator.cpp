#include "ops/measure/labels/gpu/accumulator.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "core/shape.hpp"
#include "ops/measure/labels/values.hpp"

namespace voxpace::labels_detail {
namespace {

/// Numbers that are multiples of 2^low, and less than 2^high in magnitude.
struct Exponents {
  i32 low;
  i32 high;
};

template <class Real, class Limits = std::numeric_limits<Real>>
constexpr Exponents exponents_of{Limits::min_exponent - Limits::digits, Limits::max_exponent};

/// Room for the sum over one tile.
constexpr i32 tile_bits = 16;
/// Room for a coordinate.
constexpr i32 coordinate_bits = 40;

Exponents value_exponents(DType dtype, Range range) {
  // All 53 bits of a float64 as small as float32's normal numbers, and those of the rounding errors.
  constexpr Exponents usual_float64{-256, exponents_of<f32>.high};
  if (dtype == DType::float64) return range == Range::full ? exponents_of<f64> : usual_float64;
  return dtype == DType::float32 ? exponents_of<f32> : Exponents{0, static_cast<i32>(8 * size_of(dtype))};
}

/// A word takes at most two digits for each pixel, and must not overflow.
i32 digit_bits_for(i64 pixels) {
  constexpr i32 widest = 32;
  const i32 spare = 61 - static_cast<i32>(std::bit_width(static_cast<u64>(pixels)));
  return std::min(widest, spare / 8 * 8);  // in a few sizes, as each is a kernel variant
}

}  // namespace

AccumulatorFormat accumulator_format(const Layout& layout, const ColumnMask& mask, bool counts, Range range) {
  const PreparedLabels& labels = layout.labels;
  AccumulatorFormat format{.rows = labels.has_ids() ? labels.count() : labels.device_table().slots(),
                           .planes = layout.planes,
                           .rank = layout.keys.rank()};
  const i64 pixels = layout.keys.size();
  const i32 digit_bits = digit_bits_for(pixels);
  i32 used = 0;
  const auto take = [&](bool is_kept, i32 words) {
    return is_kept ? std::exchange(used, used + words) : NO_WORD;
  };
  const auto take_fixed_point = [&](bool is_kept, Exponents exponents, i32 fields = 1) {
    const i32 below = static_cast<i32>(ceil_div(-std::max(exponents.low, exponents_of<f64>.low), digit_bits));
    const i32 above =
        static_cast<i32>(ceil_div(std::min(exponents.high + tile_bits, exponents_of<f64>.high), digit_bits));
    return FixedPoint{take(is_kept, fields * (1 + below + above)), -below * digit_bits, below + above};
  };

  const DType dtype = layout.values.dtype();
  const auto [low, high] = value_exponents(dtype, range);
  format.count = take(counts, 1);
  format.missing = take(counts && is_float(dtype), 1);
  format.extremes = take(mask.extremes, 2);
  format.positions = take(mask.positions, 3);
  format.wrapped = take(mask.sum && !is_float(dtype), 1);
  format.sum =
      take_fixed_point(mask.sum && (is_float(dtype) || may_overflow(dtype, pixels)), {low, high + 1});
  format.squares = take_fixed_point(mask.squares, {2 * low, 2 * (high + 1)});
  format.moments = take_fixed_point(mask.moments, {low, high + coordinate_bits}, format.rank);
  format.cell_words = std::exchange(used, 0);
  format.coordinates = take(mask.coordinates, AXIS_WORDS * format.rank);
  format.products = take(mask.products, 2 * pair_of(0, format.rank));
  format.row_words = used;
  const auto longest = static_cast<f64>(format.rank > 0 ? std::ranges::max(layout.keys.shape()) : 0);
  format.may_carry = i32{static_cast<f64>(pixels) * longest * (mask.products ? longest : 1) > 0x1p63};
  return format;
}

i64 words_in(const AccumulatorFormat& format) {
  const i64 row_words = checked_product(format.cell_words, format.planes) + format.row_words;
  // In whole packs, which are the quickest to fill.
  return round_up(ACCUMULATOR_HEADER_WORDS + checked_product(format.rows, row_words), 2);
}

Accumulator::Accumulator(Job& job, const Layout& layout, const AccumulatorFormat& chosen_format)
    : format(chosen_format),
      words(job.allocate_zeros(DType::uint64, {words_in(format)})),
      digit_bits(digit_bits_for(layout.keys.size())) {}

}  // namespace voxpace::labels_detail
