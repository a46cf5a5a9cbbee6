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
#if HWY_TARGET != HWY_SCALAR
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
