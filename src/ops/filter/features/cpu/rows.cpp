#include "ops/filter/features/cpu/rows.hpp"

#include <algorithm>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/filter/features/cpu/rows.cpp"
#include <hwy/foreach_target.h>  // before highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace voxpace::features_detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <class Real>
struct Rows {
  using D = hn::ScalableTag<Real>;
  using Value = hn::Vec<D>;
  static constexpr i64 lanes = sizeof(Value) / sizeof(Real);

  // What formulas.h asks of a Value.
  static constexpr auto LARGEST_DIVISOR = static_cast<Real>(sizeof(Real) == 4 ? 0x1p120 : 0x1p1016);
  static constexpr Real ROOT_3 = std::numbers::sqrt3_v<Real>;
#define FUNCTION static HWY_INLINE
#define UNROLL
  FUNCTION Value splat(Real value) { return hn::Set(D(), value); }
  FUNCTION Value magnitude(Value value) { return hn::Abs(value); }
  FUNCTION Value with_sign_of(Value value, Value sign) { return hn::CopySign(value, sign); }
  FUNCTION Value lower(Value a, Value b) { return hn::Min(a, b); }
  FUNCTION Value higher(Value a, Value b) { return hn::Max(a, b); }
  FUNCTION Value reciprocal(Value value) { return splat(1) / value; }
  FUNCTION Value root(Value value) { return hn::Sqrt(value); }
#include "ops/filter/features/formulas.h"
#undef UNROLL
#undef FUNCTION

  /// Only differences of samples are weighed, so a flat ground of any height comes through exactly.
  template <bool smooths, bool has_slope, bool has_curvature, i64 vectors>
  static HWY_INLINE void filter_vectors(const RowFilter<Real>& filter, const Real* samples, i64 x,
                                        const OrderRows<Real>& results) {
    const i64* offsets = filter.offsets.data() + filter.radius;
    Value own[vectors];
    Value sums[vectors][ORDERS];
    for (i64 v = 0; v < vectors; ++v) {
      own[v] = hn::LoadU(D(), samples + x + v * lanes);
      sums[v][0] = sums[v][1] = sums[v][2] = splat(0);
    }
    for (i64 k = has_slope || has_curvature ? filter.radius : filter.smoothing_radius; k > 0; --k) {
      for (i64 v = 0; v < vectors; ++v) {
        const Value ahead = hn::LoadU(D(), samples + offsets[k] + x + v * lanes);
        const Value back = hn::LoadU(D(), samples + offsets[-k] + x + v * lanes);
        const Value bend = (ahead - own[v]) + (back - own[v]);
        if (smooths) sums[v][0] = hn::MulAdd(splat(filter.taps[0][k]), bend, sums[v][0]);
        if (has_slope) sums[v][1] = hn::MulAdd(splat(filter.taps[1][k]), ahead - back, sums[v][1]);
        if (has_curvature) sums[v][2] = hn::MulAdd(splat(filter.taps[2][k]), bend, sums[v][2]);
      }
    }
    for (i64 v = 0; v < vectors; ++v) {
      if (smooths) hn::StoreU(own[v] + sums[v][0], D(), results[0] + x + v * lanes);
      if (has_slope) hn::StoreU(sums[v][1], D(), results[1] + x + v * lanes);
      if (has_curvature) hn::StoreU(sums[v][2], D(), results[2] + x + v * lanes);
    }
  }

  template <bool... orders>
  static HWY_NOINLINE void filter(const RowFilter<Real>& taps, const Real* samples, i64 count,
                                  const OrderRows<Real>& results) {
    static_assert(row_unit % lanes == 0);
    // As many at once as stay in registers.
    constexpr i64 vectors = HWY_TARGET == HWY_AVX3 || (int{orders} + ...) == 1 ? 4 : 2;
    i64 x = 0;
    for (; x + (vectors - 1) * lanes < count; x += vectors * lanes)
      filter_vectors<orders..., vectors>(taps, samples, x, results);
    for (; x < count; x += lanes) filter_vectors<orders..., 1>(taps, samples, x, results);
  }

  template <Feature feature, int rank>
  static HWY_NOINLINE bool combine_all(const FeatureRows<Real>& rows, i64 count) {
    Value spoilt = splat(0);
    for (i64 x = 0; x < count; x += lanes) {
      const i64 left = count - x;
      Value derivatives[MOST_DERIVATIVES];
      for (int d = 0; d < derivative_count(feature, rank); ++d) {
        derivatives[d] = HWY_LIKELY(left >= lanes) ? hn::LoadU(D(), rows.derivatives[d] + x)
                                                   : load_part(rows.derivatives[d] + x, left);
      }
      Value results[3];
      combine(feature, rank, derivatives, results);
      spoilt = hn::MulAdd(splat(0), results[0], spoilt);
      for (int k = 0; k < result_count(feature, rank); ++k) {
        HWY_LIKELY(left >= lanes) ? hn::StoreU(results[k], D(), rows.results[k] + x)
                                  : store_part(results[k], rows.results[k] + x, left);
      }
    }
    return hn::AllTrue(D(), hn::IsFinite(spoilt));
  }

  static HWY_INLINE Value load_part(const Real* values, i64 count) {
    if (!HWY_MEM_OPS_MIGHT_FAULT)
      return hn::MaskedLoad(hn::FirstN(D(), static_cast<std::size_t>(count)), D(), values);
    HWY_ALIGN Real whole[lanes] = {};
    std::copy_n(values, count, whole);
    return hn::Load(D(), whole);
  }

  static HWY_INLINE void store_part(Value vector, Real* values, i64 count) {
    if (!HWY_MEM_OPS_MIGHT_FAULT)
      return hn::BlendedStore(vector, hn::FirstN(D(), static_cast<std::size_t>(count)), D(), values);
    HWY_ALIGN Real whole[lanes];
    hn::Store(vector, D(), whole);
    std::copy_n(whole, count, values);
  }

  static void filter_any(const RowFilter<Real>& taps, const Real* samples, i64 count,
                         const OrderRows<Real>& results) {
    const bool smooths = results[0] != nullptr;
    const bool has_slope = results[1] != nullptr;
    const bool has_curvature = results[2] != nullptr;
    constexpr std::array with_smoothing{filter<true, false, false>, filter<true, true, false>,
                                        filter<true, false, true>, filter<true, true, true>};
    // No pass wants both derivatives without smoothing.
    const auto alone = has_slope ? filter<false, true, false> : filter<false, false, true>;
    (smooths ? with_smoothing[int{has_slope} + 2 * int{has_curvature}] : alone)(taps, samples, count,
                                                                                results);
  }

  static bool combine_any(const FeatureRows<Real>& rows, i64 count) {
    using Loop = bool (*)(const FeatureRows<Real>&, i64);
    constexpr Loop loops[3][3] = {
        {combine_all<GRADIENT_MAGNITUDE, 1>, combine_all<GRADIENT_MAGNITUDE, 2>,
         combine_all<GRADIENT_MAGNITUDE, 3>},
        {combine_all<LAPLACE, 1>, combine_all<LAPLACE, 2>, combine_all<LAPLACE, 3>},
        {nullptr, combine_all<HESSIAN_EIGENVALUES, 2>, combine_all<HESSIAN_EIGENVALUES, 3>}};
    return loops[rows.feature][rows.rank - 1](rows, count);
  }
};

AllRowLoops row_loops() {
  return {{Rows<f32>::filter_any, Rows<f32>::combine_any}, {Rows<f64>::filter_any, Rows<f64>::combine_any}};
}

}  // namespace voxpace::features_detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxpace::features_detail {

HWY_EXPORT(row_loops);

AllRowLoops fastest_row_loops() { return HWY_DYNAMIC_DISPATCH(row_loops)(); }

}  // namespace voxpace::features_detail
#endif
