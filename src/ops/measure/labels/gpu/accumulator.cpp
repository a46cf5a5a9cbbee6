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

Exponents value_exponents(DType dtype, Ledger::Range range) {
  // All 53 bits of a float64 as small as float32's normal numbers, and those of the rounding errors.
  constexpr Exponents usual_float64{-256, exponents_of<f32>.high};
  if (dtype == DType::float64) return range == Ledger::Range::full ? exponents_of<f64> : usual_float64;
  return dtype == DType::float32 ? exponents_of<f32> : Exponents{0, static_cast<i32>(8 * size_of(dtype))};
}

/// A word takes at most two digits for each pixel, and must not overflow.
i32 digit_bits_for(i64 pixels) {
  constexpr i32 widest = 32;
  const i32 spare = 61 - static_cast<i32>(std::bit_width(static_cast<u64>(pixels)));
  return std::min(widest, spare / 8 * 8);  // in a few sizes, as each is a kernel variant
}

}  // namespace

Ledger::Ledger(const Scene& scene, const Wanted& wanted, bool counts, Range range)
    : layout_{
          .rows = scene.labels.has_ids() ? scene.labels.count() : scene.labels.device_table().entries.size(),
          .planes = scene.planes,
          .rank = scene.keys.rank()},
      digit_bits_(digit_bits_for(scene.keys.size())) {
  i32 used = 0;
  const auto take = [&](bool is_kept, i32 words) {
    return is_kept ? std::exchange(used, used + words) : NO_WORD;
  };
  const auto take_windows = [&](bool is_kept, Exponents exponents, i32 windows = 1) {
    const i32 below =
        static_cast<i32>(ceil_div(-std::max(exponents.low, exponents_of<f64>.low), digit_bits_));
    const i32 above =
        static_cast<i32>(ceil_div(std::min(exponents.high + tile_bits, exponents_of<f64>.high), digit_bits_));
    return Window{take(is_kept, windows * (1 + below + above)), -below * digit_bits_, below + above};
  };

  const DType dtype = scene.values.dtype();
  const auto [low, high] = value_exponents(dtype, range);
  layout_.count = take(counts, 1);
  layout_.missing = take(counts && is_float(dtype), 1);
  layout_.extremes = take(wanted.extremes, 2);
  layout_.positions = take(wanted.positions, 3);
  layout_.wrapped = take(!is_float(dtype), 1);
  layout_.sum = take_windows(wanted.sum, {low, high + 1});
  layout_.squares = take_windows(wanted.deviation, {2 * low, 2 * (high + 1)});
  layout_.moments = take_windows(wanted.moments, {low, high + coordinate_bits}, layout_.rank);
  layout_.cell_words = std::exchange(used, 0);
  layout_.bounds = take(wanted.spans, 2);
  layout_.coordinates = take_windows(wanted.spans, {0, coordinate_bits});
  layout_.region_words = used;
}

i64 Ledger::words() const {
  const i64 row_words =
      checked_product(layout_.cell_words, layout_.planes) + i64{layout_.region_words} * layout_.rank;
  return LEDGER_HEADER_WORDS + checked_product(layout_.rows, row_words);
}

gpu::Kernel Ledger::kernel(const gpu::KernelSource& source, const char* name, int group_size) const {
  return {source, name, group_size, {{"DIGIT_BITS", digit_bits_}}};
}

gpu::Kernel with_types_of(const Scene& scene, const gpu::Kernel& kernel) {
  const DType dtype = scene.values.dtype();
  return scene.labels.with_key_type(kernel)
      .define({"T", dtype})
      .define({"Held", held_type(dtype)})
      .define({"HELD_BITS", 8 * size_of(held_type(dtype))})
      .define({"IS_SCALED", scene.is_scaled})
      .define({"IS_BOOLEAN", dtype == DType::boolean})
      .define({"IS_FLOAT", is_float(dtype)})
      .define({"IS_SIGNED", is_signed_integer(held_type(dtype))});
}

}  // namespace voxpace::labels_detail
