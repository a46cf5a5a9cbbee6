#include "ops/filter/gaussian/cpu/fir.hpp"

#include <hwy/cache_control.h>

#include <algorithm>
#include <array>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/filter/gaussian/cpu/fir.cpp"
#include <hwy/foreach_target.h>  // before highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace voxpace::gaussian_detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <class Real>
class FirTile {
  using D = hn::ScalableTag<Real>;
  using Value = hn::Vec<D>;
  static constexpr i64 lanes = sizeof(Value) / sizeof(Real);
  static constexpr i64 cache_line = 64 / sizeof(Real);
  /// Rows that will soon be read or written, and so are asked for meanwhile. Either may be null.
  using Upcoming = std::array<const Real*, 2>;
  // Taps are summed in batches, lest the small ones at the end be lost against the total.
  static constexpr i64 taps_per_batch = 256;

 public:
  FirTile(const FirTiles<Real>& pass, const Offsets& start, i64 left, Real* memory)
      : pass_(pass),
        plane_(pass.plane),
        start_(start),
        left_(left),
        width_(std::min(pass.width, plane_.across.extent - left)),
        ring_(memory),
        results_(ring_ + pass.ring_rows() * pass.pitch()),
        steps_(results_ + rows_at_once * pass.pitch()),
        padded_(steps_ + pass.pitch() + 2 * pass.halo()) {
    const Border across = plane_.across_filter.border();
    const auto extend = [&](i64 x) {
      const i64 pixel = (x + pass.halo()) / plane_.channels - plane_.across_filter.radius();
      beyond_ends_.emplace_back(x, x + (extended(&across, pixel) - pixel) * plane_.channels);
    };
    for (i64 x = left - pass.halo(); x < 0; ++x) extend(x);
    for (i64 x = plane_.across.extent; x < left + width_ + pass.halo(); ++x) extend(x);
  }

  RowRange filter(i64 top) {
    const i64 rows = std::min(pass_.height, plane_.down.extent - top);
    const i64 radius = plane_.down_filter.radius();
    const bool filters_down = !plane_.down_filter.changes_nothing();
    i64 filled = 0;
    for (i64 row = 0; row < rows; row += rows_at_once) {
      const i64 count = std::min(rows_at_once, rows - row);
      const bool is_whole = count == rows_at_once &&
                            (width_ % tile_unit<Real> == 0 || (filters_down && overlaps_last_columns()));
      Real* in_place =
          is_whole ? pass_.to.in_place(offset_of(target, top + row, left_), stride(target)) : nullptr;
      Real* results = in_place != nullptr ? in_place : results_;
      const i64 pitch = in_place != nullptr ? plane_.down.stride[target] : pass_.pitch();
      for (i64 i = 0; i < count && !pass_.to.is_real(); ++i)
        pass_.to.prefetch(offset_of(target, top + row + i, left_), stride(target), width_);
      if (filters_down) {
        for (; filled < row + pass_.ring_rows(); ++filled) {
          // Each new row of the ring has one row of results made ready to be written.
          const i64 ready = filled - (row + pass_.ring_rows() - rows_at_once);
          fill_row(top - radius + filled, ring_row(filled),
                   in_place != nullptr && ready >= 0 ? in_place + ready * pitch : nullptr);
        }
        filter_down(row, results, pitch);
      } else {
        for (i64 i = 0; i < count; ++i) fill_row(top + row + i, results + i * pitch, nullptr);
      }
      if (in_place != nullptr) continue;
      for (i64 i = 0; i < count; ++i) {
        pass_.to.write(offset_of(target, top + row + i, left_), stride(target), width_, results + i * pitch);
      }
    }
    return flagged_;
  }

 private:
  i64 stride(Operand operand) const { return plane_.across.stride[operand]; }

  /// Whether the filter down ends a row by going back over some columns, and so writes nothing past it.
  bool overlaps_last_columns() const {
    return width_ >= tile_unit<Real> && pass_.ring_rows() <= taps_per_batch;
  }

  i64 offset_of(Operand operand, i64 y, i64 x) const {
    return start_[operand] + y * plane_.down.stride[operand] + x * stride(operand);
  }

  Real* ring_row(i64 index) const { return ring_ + index % pass_.ring_rows() * pass_.pitch(); }

  /// The tile's part of a row with its halo, which is copied only if it must be.
  const Real* read_row(i64 y) {
    const i64 first = left_ - pass_.halo();
    const i64 end = left_ + width_ + pass_.halo();
    const i64 length = plane_.across.extent;
    if (first >= 0 && end <= length && width_ % tile_unit<Real> == 0) {
      if (const Real* row = pass_.from.in_place(offset_of(source, y, first), stride(source))) return row;
    }
    const i64 inside = std::max<i64>(first, 0);
    pass_.from.read(offset_of(source, y, inside), stride(source), std::min(end, length) - inside,
                    padded_ + (inside - first));
    const bool is_constant = plane_.across_filter.mode == BorderMode::constant;
    for (const auto& [x, repeated] : beyond_ends_) {
      if (is_constant) {
        padded_[x - first] = static_cast<Real>(plane_.outside);
      } else if (repeated >= first && repeated < end) {
        padded_[x - first] = padded_[repeated - first];
      } else {
        pass_.from.read(offset_of(source, y, repeated), 0, 1, padded_ + (x - first));
      }
    }
    std::fill_n(padded_ + (end - first), round_up(width_, tile_unit<Real>) - width_, 0);
    return padded_;
  }

  /// Filters one row across. It may lie outside the plane.
  HWY_NOINLINE void fill_row(i64 position, Real* HWY_RESTRICT filtered, const Real* upcoming_results) {
    const Border down = plane_.down_filter.border();
    if (is_constant_at(&down, position)) {
      std::fill_n(filtered, pass_.width, static_cast<Real>(plane_.outside * plane_.across_filter.gain));
      return;
    }
    const Real* row = read_row(extended(&down, position));
    const i64 next = offset_of(source, extended(&down, position + 2), left_);
    if (!pass_.from.is_real()) pass_.from.prefetch(next, stride(source), width_);
    const Upcoming upcoming{pass_.from.in_place(next, stride(source)), upcoming_results};
    const i64 step_count = std::ssize(pass_.across_steps);
    const i64 width = round_up(width_, tile_unit<Real>);
    if (step_count > 0) find_steps(row, width + 2 * pass_.halo() - plane_.channels);

    constexpr i64 few = std::min<i64>(tile_unit<Real> / lanes, 8);
    Value energy = hn::Zero(D());
    for (i64 first = 0; first <= step_count; first += taps_per_batch) {
      i64 x = 0;
      for (; x + 8 * lanes <= width; x += 8 * lanes)
        filter_across<8>(row, upcoming, x, first, filtered, energy);
      if (few < 4 && x + 4 * lanes <= width) {
        filter_across<4>(row, upcoming, x, first, filtered, energy);
        x += 4 * lanes;
      }
      for (; x < width; x += few * lanes) filter_across<few>(row, upcoming, x, first, filtered, energy);
    }
    if (plane_.checks_samples && suggests_nonfinite(hn::GetLane(hn::SumOfLanes(D(), energy))))
      flagged_ = {std::min(flagged_.first, extended(&down, position)),
                  std::max(flagged_.second, extended(&down, position))};
  }

  /// Adds one batch of steps to so many vectors of a row, and the squares of their samples to `energy`.
  template <i64 vectors>
  HWY_INLINE void filter_across(const Real* row, const Upcoming& upcoming, i64 x, i64 first, Real* filtered,
                                Value& energy) const {
    for (const Real* other : upcoming) {
      for (i64 i = 0; i < vectors * lanes && other != nullptr; i += cache_line) hwy::Prefetch(other + x + i);
    }
    const i64 step_count = std::ssize(pass_.across_steps);
    const i64 channels = plane_.channels;
    const Real* weights = pass_.across_steps.data();
    const Real* steps = steps_ + x + first * channels;
    Value sums[vectors];
    for (Value& sum : sums) sum = hn::Zero(D());
    const i64 end = std::min(first + taps_per_batch, step_count);
    i64 tap = first;
#if HWY_TARGET == HWY_AVX3
    // Nearly every load of such vectors spans two cache lines, so half are made from their neighbours
    // instead.
    if constexpr (sizeof(Real) == 4) {
      Value behind[vectors];
      for (i64 v = 0; v < vectors; ++v) behind[v] = hn::LoadU(D(), steps + v * lanes);
      for (; channels == 1 && tap + 4 <= end; tap += 4, steps += 4) {
#pragma GCC unroll 8
        for (i64 v = 0; v < vectors; ++v) {
          const Value ahead = hn::LoadU(D(), steps + v * lanes + 4);
          const Value four[4] = {behind[v], hn::CombineShiftRightLanes<1>(D(), ahead, behind[v]),
                                 hn::LoadU(D(), steps + v * lanes + 2),
                                 hn::CombineShiftRightLanes<3>(D(), ahead, behind[v])};
          for (i64 i = 0; i < 4; ++i) sums[v] = hn::MulAdd(hn::Set(D(), weights[tap + i]), four[i], sums[v]);
          behind[v] = ahead;
        }
      }
    }
#endif
    for (; tap < end; ++tap, steps += channels) {
      const Value weight = hn::Set(D(), weights[tap]);
      for (i64 v = 0; v < vectors; ++v)
        sums[v] = hn::MulAdd(weight, hn::LoadU(D(), steps + v * lanes), sums[v]);
    }
    const Value gain = hn::Set(D(), static_cast<Real>(plane_.across_filter.gain));
    const Real* own = row + pass_.halo() + x;
    Value own_energy = hn::Zero(D());
#pragma GCC unroll 8
    for (i64 v = 0; v < vectors; ++v) {
      const Value sample = hn::LoadU(D(), own + v * lanes);
      own_energy = hn::MulAdd(sample, sample, own_energy);
      store_sum(sums[v], first > 0, first + taps_per_batch > step_count, gain, sample,
                filtered + x + v * lanes);
    }
    energy = energy + own_energy;
  }

  HWY_INLINE void find_steps(const Real* HWY_RESTRICT row, i64 count) {
    Real* HWY_RESTRICT steps = steps_;
    const Real* next = row + plane_.channels;
    const auto find = [&](i64 x) HWY_ATTR {
      hn::StoreU(hn::LoadU(D(), next + x) - hn::LoadU(D(), row + x), D(), steps + x);
    };
    for (i64 x = 0; x < count - lanes; x += lanes) find(x);
    find(count - lanes);
  }

  /// Adds a batch to the total. The sample itself comes last, so that a high ground is rounded only once.
  static HWY_INLINE void store_sum(Value sum, bool adds, bool is_last, Value gain, Value sample,
                                   Real* total) {
    if (adds) sum = sum + hn::LoadU(D(), total);
    hn::StoreU(is_last ? hn::MulAdd(gain, sample, sum) : sum, D(), total);
  }

  /// The results that a filter down holds in registers: two vectors of rows_at_once rows.
  struct DownBlock {
    static constexpr i64 vectors = 2;
    Value sums[rows_at_once * vectors];
    Value above[vectors];

    /// Adds the step to the next row, for some of the results. The weight for row y is `weights[-y]`.
    template <i64 first_row, i64 end_row>
    HWY_INLINE void add_step(const Real* row, const Real* weights) {
      Value steps[vectors];
      for (i64 v = 0; v < vectors; ++v) {
        const Value sample = hn::LoadU(D(), row + v * lanes);
        steps[v] = sample - above[v];
        above[v] = sample;
      }
      for (i64 y = first_row; y < end_row; ++y) {
        const Value weight = hn::Set(D(), weights[-y]);
        for (i64 v = 0; v < vectors; ++v)
          sums[y * vectors + v] = hn::MulAdd(weight, steps[v], sums[y * vectors + v]);
      }
    }

    /// Sums `count` steps between rows. Where these are all, the first and last few count for only some
    /// results.
    HWY_INLINE void sum(const Real* const* rows, i64 x, const Real* weights, i64 count, bool are_all) {
      static_assert(rows_at_once == 4);
      for (Value& each : sums) each = hn::Zero(D());
      for (i64 v = 0; v < vectors; ++v) above[v] = hn::LoadU(D(), rows[0] + x + v * lanes);
      if (!are_all || count < 6) {
        for (i64 i = 0; i < count; ++i) add_step<0, 4>(rows[i + 1] + x, weights + i);
        return;
      }
      add_step<0, 1>(rows[1] + x, weights);
      add_step<0, 2>(rows[2] + x, weights + 1);
      add_step<0, 3>(rows[3] + x, weights + 2);
      for (i64 i = 3; i < count - 3; ++i) add_step<0, 4>(rows[i + 1] + x, weights + i);
      add_step<1, 4>(rows[count - 2] + x, weights + count - 3);
      add_step<2, 4>(rows[count - 1] + x, weights + count - 2);
      add_step<3, 4>(rows[count] + x, weights + count - 1);
    }
  };

  /// Filters the whole ring, which starts at `oldest`, into rows_at_once rows.
  HWY_NOINLINE void filter_down(i64 oldest, Real* results, i64 pitch) const {
    constexpr i64 vectors = DownBlock::vectors;
    const Real* weights = pass_.down_steps.data() + rows_at_once - 1;
    const Value gain = hn::Set(D(), static_cast<Real>(plane_.down_filter.gain));
    const Real* own[rows_at_once];
    for (i64 y = 0; y < rows_at_once; ++y) own[y] = ring_row(oldest + plane_.down_filter.radius() + y);
    const i64 ring_rows = pass_.ring_rows();
    const i64 step_count = ring_rows - 1;
    const i64 last_x = overlaps_last_columns() ? width_ - vectors * lanes : width_;
    for (i64 first = 0; first < step_count; first += taps_per_batch) {
      const i64 count = std::min(taps_per_batch, step_count - first);
      const Real* rows[taps_per_batch + 1];
      for (i64 i = 0, at = (oldest + first) % ring_rows; i <= count;
           ++i, at = at + 1 == ring_rows ? 0 : at + 1)
        rows[i] = ring_ + at * pass_.pitch();
      for (i64 next = 0; next < width_; next += vectors * lanes) {
        const i64 x = std::min(next, last_x);
        DownBlock block;
        block.sum(rows, x, weights + first, count, count == step_count);
#pragma GCC unroll 8
        for (i64 i = 0; i < rows_at_once * vectors; ++i) {
          const i64 column = x + i % vectors * lanes;
          store_sum(block.sums[i], first > 0, first + count == step_count, gain,
                    hn::LoadU(D(), own[i / vectors] + column), results + i / vectors * pitch + column);
        }
      }
    }
  }

  const FirTiles<Real>& pass_;
  const FirPass& plane_;
  Offsets start_;
  i64 left_;
  i64 width_;
  Real* ring_;
  Real* results_;
  Real* steps_;
  Real* padded_;
  /// The places of a row's halo that lie beyond its ends, each with the one that it repeats.
  std::vector<std::pair<i64, i64>> beyond_ends_;
  RowRange flagged_{std::numeric_limits<i64>::max(), -1};
};

RowRange filter_f32_tile(const FirTiles<f32>& pass, const Offsets& plane, i64 top, i64 left, f32* memory) {
  return FirTile<f32>(pass, plane, left, memory).filter(top);
}

RowRange filter_f64_tile(const FirTiles<f64>& pass, const Offsets& plane, i64 top, i64 left, f64* memory) {
  return FirTile<f64>(pass, plane, left, memory).filter(top);
}

}  // namespace voxpace::gaussian_detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxpace::gaussian_detail {

HWY_EXPORT(filter_f32_tile);
HWY_EXPORT(filter_f64_tile);

RowRange filter_tile(const FirTiles<f32>& pass, const Offsets& plane, i64 top, i64 left, f32* memory) {
  return HWY_DYNAMIC_DISPATCH(filter_f32_tile)(pass, plane, top, left, memory);
}

RowRange filter_tile(const FirTiles<f64>& pass, const Offsets& plane, i64 top, i64 left, f64* memory) {
  return HWY_DYNAMIC_DISPATCH(filter_f64_tile)(pass, plane, top, left, memory);
}

}  // namespace voxpace::gaussian_detail
#endif
