#include "ops/filter/gaussian/cpu/fir.hpp"

#include <hwy/cache_control.h>

#include <algorithm>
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
      const bool is_whole = count == rows_at_once && width_ % tile_unit<Real> == 0;
      Real* in_place =
          is_whole ? pass_.to.in_place(offset_of(target, top + row, left_), stride(target)) : nullptr;
      Real* results = in_place != nullptr ? in_place : results_;
      const i64 pitch = in_place != nullptr ? plane_.down.stride[target] : pass_.pitch();
      if (filters_down) {
        for (; filled < row + pass_.ring_rows(); ++filled) fill_row(top - radius + filled, ring_row(filled));
        filter_down(row, results, pitch);
      } else {
        for (i64 i = 0; i < count; ++i) fill_row(top + row + i, results + i * pitch);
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
  HWY_NOINLINE void fill_row(i64 position, Real* HWY_RESTRICT filtered) {
    const Border down = plane_.down_filter.border();
    if (is_constant_at(&down, position)) {
      std::fill_n(filtered, pass_.width, static_cast<Real>(plane_.outside * plane_.across_filter.gain));
      return;
    }
    const Real* row = read_row(extended(&down, position));
    const Real* next_row =
        pass_.from.in_place(offset_of(source, extended(&down, position + 1), left_), stride(source));
    const i64 channels = plane_.channels;
    const i64 step_count = std::ssize(pass_.across_steps);
    if (step_count > 0) find_steps(row, round_up(width_, tile_unit<Real>) + 2 * pass_.halo() - channels);

    constexpr i64 vectors = std::min<i64>(8, tile_unit<Real> / lanes);
    const Real* weights = pass_.across_steps.data();
    const Real* own = row + pass_.halo();
    const Value gain = hn::Set(D(), static_cast<Real>(plane_.across_filter.gain));
    Value energy = hn::Zero(D());
    for (i64 first = 0; first <= step_count; first += taps_per_batch) {
      const i64 end = std::min(first + taps_per_batch, step_count);
      const bool is_last = first + taps_per_batch > step_count;
      for (i64 x = 0; x < width_; x += vectors * lanes) {
        for (i64 i = 0; i < vectors * lanes && next_row != nullptr; i += cache_line)
          hwy::Prefetch(next_row + x + i);
        Value sums[vectors];
        for (Value& sum : sums) sum = hn::Zero(D());
        for (i64 tap = first; tap < end; ++tap) {
          const Value weight = hn::Set(D(), weights[tap]);
          const Real* steps = steps_ + x + tap * channels;
          for (i64 v = 0; v < vectors; ++v)
            sums[v] = hn::MulAdd(weight, hn::LoadU(D(), steps + v * lanes), sums[v]);
        }
        Value own_energy = hn::Zero(D());
        for (i64 v = 0; v < vectors; ++v) {
          const Value sample = hn::LoadU(D(), own + x + v * lanes);
          own_energy = hn::MulAdd(sample, sample, own_energy);
          store_sum(sums[v], first > 0, is_last, gain, sample, filtered + x + v * lanes);
        }
        energy = energy + own_energy;
      }
    }
    if (plane_.checks_samples && suggests_nonfinite(hn::GetLane(hn::SumOfLanes(D(), energy))))
      flagged_ = {std::min(flagged_.first, extended(&down, position)),
                  std::max(flagged_.second, extended(&down, position))};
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

  /// Filters the whole ring, which starts at `oldest`, into rows_at_once rows.
  HWY_NOINLINE void filter_down(i64 oldest, Real* results, i64 pitch) const {
    constexpr i64 vectors = 2;
    const Real* weights = pass_.down_steps.data() + rows_at_once - 1;
    const Value gain = hn::Set(D(), static_cast<Real>(plane_.down_filter.gain));
    const Real* own[rows_at_once];
    for (i64 y = 0; y < rows_at_once; ++y) own[y] = ring_row(oldest + plane_.down_filter.radius() + y);
    const i64 step_count = pass_.ring_rows() - 1;
    for (i64 first = 0; first < step_count; first += taps_per_batch) {
      const i64 count = std::min(taps_per_batch, step_count - first);
      const Real* rows[taps_per_batch + 1];
      for (i64 i = 0; i <= count; ++i) rows[i] = ring_row(oldest + first + i);
      for (i64 x = 0; x < width_; x += vectors * lanes) {
        Value sums[rows_at_once * vectors];
        for (Value& sum : sums) sum = hn::Zero(D());
        Value above[vectors];
        for (i64 v = 0; v < vectors; ++v) above[v] = hn::Load(D(), rows[0] + x + v * lanes);
        for (i64 i = 0; i < count; ++i) {
          Value steps[vectors];
          for (i64 v = 0; v < vectors; ++v) {
            const Value sample = hn::Load(D(), rows[i + 1] + x + v * lanes);
            steps[v] = sample - above[v];
            above[v] = sample;
          }
          for (i64 y = 0; y < rows_at_once; ++y) {
            const Value weight = hn::Set(D(), weights[first + i - y]);
            for (i64 v = 0; v < vectors; ++v)
              sums[y * vectors + v] = hn::MulAdd(weight, steps[v], sums[y * vectors + v]);
          }
        }
#pragma GCC unroll 8
        for (i64 i = 0; i < rows_at_once * vectors; ++i) {
          const i64 column = x + i % vectors * lanes;
          store_sum(sums[i], first > 0, first + count == step_count, gain,
                    hn::Load(D(), own[i / vectors] + column), results + i / vectors * pitch + column);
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
