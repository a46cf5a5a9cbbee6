// Compiled once for each Highway target, so the guard toggles.
#if defined(VOXPACE_GAUSSIAN_TRANSPOSE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef VOXPACE_GAUSSIAN_TRANSPOSE_INL
#undef VOXPACE_GAUSSIAN_TRANSPOSE_INL
#else
#define VOXPACE_GAUSSIAN_TRANSPOSE_INL
#endif

#include <hwy/highway.h>

#include "core/numbers.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxpace::gaussian_detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Transposes a square with the side of a vector.
template <class Real>
HWY_INLINE void transpose(const Real* from, i64 from_stride, Real* to, i64 to_stride) {
  using D = hn::ScalableTag<Real>;
  using Value = hn::Vec<D>;
  constexpr i64 lanes = sizeof(Value) / sizeof(Real);
  Value rows[lanes];
#pragma GCC unroll 16
  for (i64 i = 0; i < lanes; ++i) rows[i] = hn::LoadU(D(), from + i * from_stride);
#if HWY_TARGET == HWY_AVX2
  // Only whole halves move quickly between the halves of a vector, so the four quarters are each transposed
  // first.
  constexpr i64 half = lanes / 2;
#pragma GCC unroll 2
  for (i64 round = 1; round < half; round *= 2) {
    Value mixed[lanes];
    for (i64 i = 0; i < lanes; i += 2) {
      const i64 upper_row = i / half * half + i % half / 2;
      mixed[i] = hn::InterleaveLower(D(), rows[upper_row], rows[upper_row + half / 2]);
      mixed[i + 1] = hn::InterleaveUpper(D(), rows[upper_row], rows[upper_row + half / 2]);
    }
    for (i64 i = 0; i < lanes; ++i) rows[i] = mixed[i];
  }
  for (i64 i = 0; i < half; ++i) {
    const Value upper = rows[i];
    rows[i] = hn::ConcatLowerLower(D(), rows[half + i], upper);
    rows[half + i] = hn::ConcatUpperUpper(D(), rows[half + i], upper);
  }
#elif HWY_TARGET != HWY_SCALAR
#pragma GCC unroll 4
  for (i64 round = 1; round < lanes; round *= 2) {
    Value dealt[lanes];
    for (i64 i = 0; i < lanes / 2; ++i) {
      dealt[i] = hn::ConcatEven(D(), rows[2 * i + 1], rows[2 * i]);
      dealt[lanes / 2 + i] = hn::ConcatOdd(D(), rows[2 * i + 1], rows[2 * i]);
    }
    for (i64 i = 0; i < lanes; ++i) rows[i] = dealt[i];
  }
#endif
#pragma GCC unroll 16
  for (i64 i = 0; i < lanes; ++i) hn::StoreU(rows[i], D(), to + i * to_stride);
}

}  // namespace voxpace::gaussian_detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
