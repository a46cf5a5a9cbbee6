#include "ops/filter/gaussian/cpu/resample.hpp"

#include <hwy/cache_control.h>

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/filter/gaussian/cpu/resample.cpp"
#include <hwy/foreach_target.h>  // before highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace voxpace::gaussian_detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <class Real>
struct RowPiece {
  using Rows = RowResampling<Real>;
  using D = hn::ScalableTag<Real>;
  using Integers = hn::RebindToSigned<D>;
  using Value = hn::Vec<D>;
  static constexpr i64 lanes = sizeof(Value) / sizeof(Real);
  /// How far ahead of the work the fine row is asked for.
  static constexpr i64 prefetch_distance = 4 * KiB / sizeof(Real);

  /// Some positions of a row, which are copied only if they must be.
  static const Real* read(const Rows& rows, i64 row, i64 first, i64 count, Real* copy) {
    const Border& border = rows.pass.border;
    const i64 inside = std::clamp<i64>(-first, 0, count);
    const i64 end = std::clamp(border.length - first, inside, count);
    if (inside == 0 && end == count) {
      if (const Real* in_place = rows.from.in_place(row + first, 1)) return in_place;
    }
    if (inside < end) rows.from.read(row + first + inside, 1, end - inside, copy + inside);
    const auto extend = [&](i64 i) {
      const i64 once = repeated(&border, first + i);
      const i64 position = is_inside(&border, once) ? once : repeated_anywhere(&border, first + i);
      if (border.is_constant != 0) {
        copy[i] = static_cast<Real>(rows.pass.outside);
      } else if (const Real* sample = rows.from.in_place(row + position, 1)) {
        copy[i] = *sample;
      } else {
        rows.from.read(row + position, 1, 1, copy + i);
      }
    };
    for (i64 i = 0; i < inside; ++i) extend(i);
    for (i64 i = end; i < count; ++i) extend(i);
    return copy;
  }

  /// The weighted steps of so many results, each summed to an equal share of the lanes. Those of one result
  /// fill `vectors`.
  template <i64 results, i64 vectors>
  static HWY_INLINE Value partial_sums(const Value* weights, const Real* steps, i64 factor) {
    if constexpr (results == 1) {
      Value sum = weights[0] * hn::LoadU(D(), steps);
      for (i64 v = 1; v < vectors; ++v) sum = hn::MulAdd(weights[v], hn::LoadU(D(), steps + v * lanes), sum);
      return sum;
    } else {
      const Value low = partial_sums<results / 2, vectors>(weights, steps, factor);
      const Value high = partial_sums<results / 2, vectors>(weights, steps + results / 2 * factor, factor);
#if HWY_TARGET == HWY_SCALAR
      return low + high;
#else
      return hn::ConcatEven(D(), high, low) + hn::ConcatOdd(D(), high, low);
#endif
    }
  }

  /// Returns the sum of the results' squares. This takes a spline of so many vectors, and passes longer ones
  /// on.
  template <i64 vectors = 1>
  static Real reduce(const Rows& rows, const Real* samples, const Real* steps, i64 count,
                     const Real* upcoming, Real* results) {
    constexpr i64 longest =
        i64{LARGEST_FACTOR} * (sizeof(Real) == 4 ? FLOAT32_SPLINE_CELLS : FLOAT64_SPLINE_CELLS);
    if constexpr (vectors * lanes < longest) {
      constexpr i64 more = vectors * lanes < Rows::unit ? Rows::unit / lanes : vectors + Rows::unit / lanes;
      if (rows.steps > vectors * lanes) return reduce<more>(rows, samples, steps, count, upcoming, results);
    }
    const i64 factor = rows.pass.band.down;
    samples += rows.nearest[0];
    steps += rows.nearest[0] + rows.first_step;
    for (i64 x = 0; x < round_up(count, lanes); ++x) results[x] = samples[x * factor];
    Value weights[vectors];
    for (i64 v = 0; v < vectors; ++v) weights[v] = hn::LoadU(D(), rows.weights.data() + v * lanes);
    Value energy = hn::Zero(D());
    for (i64 x = 0; x < count; x += lanes) {
      for (i64 i = 0; i < lanes * factor && upcoming != nullptr; i += Rows::unit)
        hwy::Prefetch(upcoming + x * factor + i);
      const Value result =
          hn::LoadU(D(), results + x) + partial_sums<lanes, vectors>(weights, steps + x * factor, factor);
      hn::StoreU(result, D(), results + x);
      energy = hn::MulAdd(result, result, energy);
    }
    return hn::GetLane(hn::SumOfLanes(D(), energy));
  }

  /// The lanes look up their few coarse samples in one vector.
  static HWY_NOINLINE void expand(const Rows& rows, const Real* samples, const Real* steps, i64 count,
                                  const Real* upcoming, Real* results) {
    const i64 period = std::ssize(rows.nearest);
    const i64 step_count = rows.steps;
    const Real* weights = rows.weights.data();
    const auto* places = rows.nearest.data();
    steps += rows.first_step;
    for (i64 x = 0, phase = 0, cell = 0; x < count; x += lanes) {
      if (upcoming != nullptr) hwy::Prefetch(upcoming + x);
      const i64 first = cell + places[phase];
      const auto own =
          hn::IndicesFromVec(D(), hn::LoadU(Integers(), places + phase) - hn::Set(Integers(), places[phase]));
      Value sum = hn::Zero(D());
      for (i64 i = 0; i < step_count; ++i) {
        sum = hn::MulAdd(hn::LoadU(D(), weights + i * period + phase),
                         hn::TableLookupLanes(hn::LoadU(D(), steps + first + i), own), sum);
      }
      hn::StoreU(hn::TableLookupLanes(hn::LoadU(D(), samples + first), own) + sum, D(), results + x);
      phase += lanes;
      if (phase < period) continue;
      phase = 0;
      cell += Rows::unit;
    }
  }

  static bool filter(const Rows& rows, const Offsets& start, i64 first_result, Real* memory) {
    const i64 count = std::min(rows.piece_length(), rows.pass.line.extent - first_result);
    const i64 first = rows.start_of(first_result);
    const i64 window = rows.window_of(count);
    Real* steps = memory + rows.piece_length();
    const Real* samples = read(rows, start[source], first, window, steps + window);
    for (i64 x = 0; x + lanes < window; x += lanes)
      hn::StoreU(hn::LoadU(D(), samples + x + 1) - hn::LoadU(D(), samples + x), D(), steps + x);

    Real* in_place = rows.to.in_place(start[target] + first_result, 1);
    Real* results = in_place != nullptr && count % lanes == 0 ? in_place : memory;
    Real energy = 0;
    if (rows.pass.band.down > 1) {
      const i64 next = std::clamp<i64>(first + count * rows.pass.band.down, 0, rows.pass.border.length);
      energy = reduce(rows, samples, steps, count, rows.from.in_place(start[source] + next, 1), results);
    } else {
      expand(rows, samples, steps, count, in_place != nullptr ? in_place + prefetch_distance : nullptr,
             results);
    }
    if (results != in_place) rows.to.write(start[target] + first_result, 1, count, results);
    return suggests_nonfinite(energy);
  }
};

bool resample_f32_piece(const RowResampling<f32>& rows, const Offsets& start, i64 first_result, f32* memory) {
  return RowPiece<f32>::filter(rows, start, first_result, memory);
}

bool resample_f64_piece(const RowResampling<f64>& rows, const Offsets& start, i64 first_result, f64* memory) {
  return RowPiece<f64>::filter(rows, start, first_result, memory);
}

}  // namespace voxpace::gaussian_detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxpace::gaussian_detail {

template <class Real>
RowResampling<Real>::RowResampling(const BandPass& of_pass) : pass(of_pass), from(pass.from), to(pass.to) {
  const Band& band = pass.band;
  const i64 period = unit * band.up;
  for (i64 x = 0; x < period; ++x)
    nearest.push_back(static_cast<Integer>(lead + x / band.up * band.down + band.nearest_of(x % band.up)));

  // Find the steps that any result weighs.
  i64 end_step = 0;
  for (i64 phase = 0; phase < band.up; ++phase) {
    const i64 origin = band.nearest_of(phase);
    for (i64 step = 0; step < band.steps; ++step) {
      if (band.weight_of(phase, step) == 0) continue;
      first_step = std::min(first_step, step - origin);
      end_step = std::max(end_step, step - origin + 1);
    }
  }
  steps = end_step - first_step;

  if (band.up == 1) {
    for (i64 step = 0; step < round_up(steps, unit); ++step)
      weights.push_back(static_cast<Real>(band.weight_of(0, band.nearest_of(0) + first_step + step)));
    return;
  }
  for (i64 step = first_step; step < end_step; ++step) {
    for (i64 x = 0; x < period; ++x)
      weights.push_back(static_cast<Real>(band.weight_of(x % band.up, band.nearest_of(x % band.up) + step)));
  }
}

template struct RowResampling<f32>;
template struct RowResampling<f64>;

HWY_EXPORT(resample_f32_piece);
HWY_EXPORT(resample_f64_piece);

bool resample_piece(const RowResampling<f32>& rows, const Offsets& start, i64 first_result, f32* memory) {
  return HWY_DYNAMIC_DISPATCH(resample_f32_piece)(rows, start, first_result, memory);
}

bool resample_piece(const RowResampling<f64>& rows, const Offsets& start, i64 first_result, f64* memory) {
  return HWY_DYNAMIC_DISPATCH(resample_f64_piece)(rows, start, first_result, memory);
}

}  // namespace voxpace::gaussian_detail
#endif
