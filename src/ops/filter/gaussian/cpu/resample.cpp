#include "ops/filter/gaussian/cpu/resample.hpp"

#include <hwy/cache_control.h>

#include <algorithm>
#include <array>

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
  static constexpr i64 together = Rows::together;
  /// How far ahead of the work the fine row is asked for.
  static constexpr i64 prefetch_distance = 8 * KiB / sizeof(Real);

  /// Whole vectors go straight to an array of Real, and the other results wait in a buffer.
  struct Results {
    Real* in_place;
    i64 in_place_count;
    Real* buffer;

    HWY_INLINE void store(Value value, i64 x) const {
      hn::StoreU(value, D(), (x < in_place_count ? in_place : buffer) + x);
    }
  };

  /// Copies some positions beyond an end of a row. They repeat it in runs, forwards or backwards.
  static void extend(const Rows& rows, i64 row, i64 first, i64 count, Real* copy) {
    const Border& border = rows.pass.border;
    if (border.slope == 0 && count > 0) {
      auto value = static_cast<Real>(rows.pass.outside);
      if (border.is_constant == 0) rows.from.read(row + repeated(&border, first), 1, 1, &value);
      std::fill_n(copy, count, value);
      return;
    }
    for (i64 done = 0, run = 0; done < count; done += run) {
      const i64 start = repeated_anywhere(&border, first + done);
      const i64 next = repeated_anywhere(&border, first + done + 1);
      const bool is_backwards = next == start - 1 && border.slope < 0;
      run = 1;
      if (is_backwards) run = std::min(count - done, start + 1);
      if (next == start + 1) run = std::min(count - done, border.length - start);
      const Real* in_place =
          is_backwards && run >= lanes ? rows.from.in_place(row + start + 1 - lanes, 1) : nullptr;
      if (in_place == nullptr) rows.from.read(row + start, is_backwards ? -1 : 1, run, copy + done);
      for (i64 i = 0; in_place != nullptr && i < run; i += lanes) {
        const i64 x = std::min(i, run - lanes);
        hn::StoreU(hn::Reverse(D(), hn::LoadU(D(), in_place - x)), D(), copy + done + x);
      }
    }
  }

  /// Some positions of a row, which are copied only if they must be.
  static const Real* read(const Rows& rows, i64 row, i64 first, i64 count, Real* copy) {
    const Border& border = rows.pass.border;
    const i64 inside = std::clamp<i64>(-first, 0, count);
    const i64 end = std::clamp(border.length - first, inside, count);
    if (inside == 0 && end == count) {
      if (const Real* in_place = rows.from.in_place(row + first, 1)) return in_place;
    }
    if (inside < end) rows.from.read(row + first + inside, 1, end - inside, copy + inside);
    extend(rows, row, first, inside, copy);
    extend(rows, row, first + end, count - end, copy + end);
    return copy;
  }

  /// Every `factor`-th element of so many vectors, from the one at `phase` on.
  template <i64 factor>
  static HWY_INLINE Value every(const Value* run, i64 phase) {
#if HWY_TARGET != HWY_SCALAR
    if constexpr (factor % 2 == 0) {
      Value half[factor / 2];
      for (i64 i = 0; i < factor / 2; ++i) {
        half[i] = phase % 2 == 0 ? hn::ConcatEven(D(), run[2 * i + 1], run[2 * i])
                                 : hn::ConcatOdd(D(), run[2 * i + 1], run[2 * i]);
      }
      return every<factor / 2>(half, phase / 2);
    }
#endif
    if constexpr (factor == 1) return run[0];
    // With an odd factor, no two of them are in the same lane of their vectors.
    alignas(64) static constexpr auto tables = [] {
      std::array<std::array<typename Rows::Integer, lanes>, 2 * factor> both{};
      for (i64 i = 0; i < factor * lanes; ++i) {
        both[i % factor][i % lanes] = static_cast<Rows::Integer>(i / lanes);
        both[factor + i % factor][i / factor] = static_cast<Rows::Integer>(i % lanes);
      }
      return both;
    }();
    const auto vector_of_lane = hn::Load(Integers(), tables[phase].data());
    Value mixed = run[0];
#pragma GCC unroll 8
    for (i64 i = 1; i < factor; ++i) {
      const auto is_its = hn::Eq(vector_of_lane, hn::Set(Integers(), static_cast<Rows::Integer>(i)));
      mixed = hn::IfThenElse(hn::RebindMask(D(), is_its), run[i], mixed);
    }
    return hn::TableLookupLanes(mixed,
                                hn::IndicesFromVec(D(), hn::Load(Integers(), tables[factor + phase].data())));
  }

  /// Deals the samples out to one row for each phase. This takes one factor, and passes larger ones on.
  template <i64 factor = 2>
  static void deal(const Rows& rows, const Real* samples, i64 count, const std::byte* upcoming,
                   Real* phases) {
    if constexpr (factor < LARGEST_FACTOR) {
      if (rows.pass.band.down > factor) return deal<factor + 1>(rows, samples, count, upcoming, phases);
    }
    const i64 pitch = rows.phase_pitch();
    const i64 bytes = rows.from.element_bytes();
    const i64 last = std::max<i64>(count + rows.steps / factor - lanes, 0);
    for (i64 next = 0; next < last + lanes; next += lanes) {
      const i64 cell = std::min(next, last);
      Value run[factor];
#pragma GCC unroll 8
      for (i64 i = 0; i < factor; ++i) {
        const i64 x = cell * factor + i * lanes;
        if (i * lanes % Rows::unit == 0) hwy::Prefetch(upcoming + x * bytes);
        run[i] = hn::LoadU(D(), samples + x);
      }
#pragma GCC unroll 8
      for (i64 phase = 0; phase < factor; ++phase)
        hn::StoreU(every<factor>(run, phase), D(), phases + phase * pitch + cell);
    }
  }

  /// Takes the results from `x` up to `end`, so many vectors at a time. Returns the sum of their squares.
  template <i64 vectors>
  static HWY_INLINE Value reduce(const Rows& rows, const Real* phases, i64 x, i64 end,
                                 const Results results) {
    const i64* places = rows.places.data();
    Value energy = hn::Zero(D());
    for (; x < end; x += vectors * lanes) {
      Value sums[vectors];
      Value last[vectors];
      for (i64 v = 0; v < vectors; ++v) {
        sums[v] = hn::Zero(D());
        last[v] = hn::LoadU(D(), phases + places[0] + x + v * lanes);
      }
      for (i64 i = 0; i < rows.steps; ++i) {
        const Value weight = hn::Set(D(), rows.weights[i]);
        for (i64 v = 0; v < vectors; ++v) {
          const Value sample = hn::LoadU(D(), phases + places[i + 1] + x + v * lanes);
          sums[v] = hn::MulAdd(weight, sample - last[v], sums[v]);
          last[v] = sample;
        }
      }
      const Real* nearest = phases + places[-rows.first_step] + x;
#pragma GCC unroll 8
      for (i64 v = 0; v < vectors; ++v) {
        const Value result = hn::LoadU(D(), nearest + v * lanes) + sums[v];
        results.store(result, x + v * lanes);
        const auto used = static_cast<std::size_t>(std::min(end - x, lanes));
        const Value counted = vectors > 1 ? result : hn::IfThenElseZero(hn::FirstN(D(), used), result);
        energy = hn::MulAdd(counted, counted, energy);
      }
    }
    return energy;
  }

  /// The lanes look up their few coarse samples in one vector. So many `periods` go together, and share their
  /// weights. It takes the results from `x`, which starts a period, up to `end`.
  template <i64 periods>
  static HWY_NOINLINE void expand(const Rows& rows, const Real* samples, const Real* steps, i64 x, i64 end,
                                  const Results results) {
    constexpr bool has_all_steps_in_one_vector = lanes / 2 + FLOAT32_SPLINE_CELLS < lanes;
    const i64 period = std::ssize(rows.nearest);
    const i64 step_count = rows.steps;
    const Real* weights = rows.weights.data();
    const auto* places = rows.nearest.data();
    steps += rows.first_step;
    for (i64 phase = 0, cell = x / rows.pass.band.up; x + phase < end;) {
      const i64 first = cell + places[phase];
      const auto own = hn::LoadU(Integers(), places + phase) - hn::Set(Integers(), places[phase]);
      Value sums[periods];
      for (Value& sum : sums) sum = hn::Zero(D());
      auto place = own;
      for (i64 i = 0; i < step_count; ++i) {
        const Value weight = hn::LoadU(D(), weights + i * period + phase);
        const Real* run = steps + first + (has_all_steps_in_one_vector ? 0 : i);
        for (i64 p = 0; p < periods; ++p)
          sums[p] = hn::MulAdd(weight, look_up(run + p * Rows::unit, place), sums[p]);
        if (has_all_steps_in_one_vector) place = place + hn::Set(Integers(), 1);
      }
#pragma GCC unroll 4
      for (i64 p = 0; p < periods; ++p) {
        hwy::Prefetch(results.in_place + prefetch_distance + x + phase * periods + p * lanes);
        results.store(look_up(samples + first + p * Rows::unit, own) + sums[p], x + p * period + phase);
      }
      phase += lanes;
      if (phase < period) continue;
      phase = 0;
      x += periods * period;
      cell += periods * Rows::unit;
    }
  }

  static HWY_INLINE Value look_up(const Real* run, hn::Vec<Integers> places) {
    return hn::TableLookupLanes(hn::LoadU(D(), run), hn::IndicesFromVec(D(), places));
  }

  static bool filter(const Rows& rows, const Offsets& start, i64 first_result, Real* memory) {
    const i64 count = std::min(rows.piece_length(), rows.pass.line.extent - first_result);
    const i64 first = rows.start_of(first_result);
    const i64 window = rows.window_of(count);
    Real* work = memory + rows.piece_length();
    const Real* samples = read(rows, start[source], first, window, work + rows.work_memory());
    Real* in_place = rows.to.in_place(start[target] + first_result, 1);
    const Results results{in_place != nullptr ? in_place : memory,
                          in_place != nullptr ? count / lanes * lanes : 0, memory};
    Value energy = hn::Zero(D());
    if (rows.pass.band.down > 1) {
      const i64 next = std::clamp<i64>(first, 0, rows.pass.border.length) + prefetch_distance;
      deal(rows, samples + rows.nearest[0] + rows.first_step, count, rows.from.address(start[source] + next),
           work);
      const i64 most = count - count % (together * lanes);
      energy = reduce<together>(rows, work, 0, most, results) + reduce<1>(rows, work, most, count, results);
    } else {
      const Real* next = rows.from.in_place(start[source] + first + window, 1);
      for (i64 x = 0; x + lanes < window; x += lanes) {
        if (next != nullptr) hwy::Prefetch(next + x);
        hn::StoreU(hn::LoadU(D(), samples + x + 1) - hn::LoadU(D(), samples + x), D(), work + x);
      }
      const i64 most = count - count % (together * std::ssize(rows.nearest));
      expand<together>(rows, samples, work, 0, most, results);
      expand<1>(rows, samples, work, most, count, results);
    }
    const i64 done = results.in_place_count;
    if (done < count) rows.to.write(start[target] + first_result + done, 1, count - done, memory + done);
    return suggests_nonfinite(hn::GetLane(hn::SumOfLanes(D(), energy)));
  }
};

constexpr auto& resample_f32_piece = RowPiece<f32>::filter;
constexpr auto& resample_f64_piece = RowPiece<f64>::filter;

}  // namespace voxpace::gaussian_detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxpace::gaussian_detail {

template <class Real>
RowResampling<Real>::RowResampling(const BandPass& of_pass)
    : pass(of_pass), from(pass.from, pass.layer), to(pass.to) {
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
    for (i64 step = 0; step < steps; ++step) {
      weights.push_back(static_cast<Real>(band.weight_of(0, band.nearest_of(0) + first_step + step)));
    }
    for (i64 i = 0; i <= steps; ++i) places.push_back(i % band.down * phase_pitch() + i / band.down);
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
