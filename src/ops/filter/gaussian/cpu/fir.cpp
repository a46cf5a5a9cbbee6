#include "ops/filter/gaussian/cpu/fir.hpp"

#include <hwy/cache_control.h>

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <utility>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/filter/gaussian/cpu/fir.cpp"
#include <hwy/foreach_target.h>  // before highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace voxpace::gaussian_detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Some rows of an array that will soon be read or written, and are asked for while others are filtered.
struct UpcomingRows {
  const std::byte* first = nullptr;
  /// In bytes.
  i64 pitch = 0, stride = 0;

  /// Asks for so many bytes of each, from a column on.
  template <i64 bytes>
  HWY_INLINE void prefetch(i64 x) const {
    constexpr i64 cache_line = 64;
    for (i64 y = 0; y < rows_at_once; ++y) {
      for (i64 i = 0; i < bytes; i += cache_line) hwy::Prefetch(first + y * pitch + x * stride + i);
    }
  }
};

/// A bit for each tile_unit of a tile's width.
using Units = u32;
constexpr Units all_units = ~Units{0};

/// Steps are summed in batches, lest the small ones at the end be lost against the total.
template <class Real>
struct StepBatch {
  static constexpr i64 longest = 256;

  const Real* weights;
  i64 count;
  /// The total of the batches before, in rows of the ring's pitch. Null for the first.
  const Real* earlier;
  i64 earlier_pitch;
  /// The results' own rows, which `gain` weighs. Null but for the last batch.
  const Real* const* samples;
  Real gain;
  Real* results;
  i64 pitch;
  /// Where the last block starts. It may overlap the one before.
  i64 last_block;
  UpcomingRows upcoming;
  Units wanted;

  bool wants(i64 column) const { return (wanted >> (static_cast<u64>(column) / tile_unit<Real>)&1) != 0; }
};

/// The results that either filter holds in registers: two vectors of rows_at_once rows.
template <class Real>
struct FirBlock {
  using D = hn::ScalableTag<Real>;
  using Value = hn::Vec<D>;
  static constexpr i64 lanes = sizeof(Value) / sizeof(Real);
  static constexpr i64 vectors = 2;
  static constexpr i64 width = vectors * lanes;
  static constexpr i64 size = rows_at_once * vectors;

  Value sums[size];

  HWY_INLINE FirBlock(const StepBatch<Real>& batch, i64 x) {
    batch.upcoming.template prefetch<width * sizeof(Real)>(x);
    for (Value& sum : sums) sum = hn::Zero(D());
  }

  static constexpr i64 offset_of(i64 i, i64 pitch) { return i / vectors * pitch + i % vectors * lanes; }

  /// Sums an even number of steps along rows, in which they are `channels` apart.
  template <i64 channels>
  static HWY_NOINLINE void sum_across(const StepBatch<Real>& batch, const Real* steps, i64 pitch) {
    const i64 count = batch.count;
    const Real* weights = batch.weights;
    for (i64 next = 0; next < batch.last_block + width; next += width) {
      if (!batch.wants(next)) continue;
      const i64 x = std::min(next, batch.last_block);
      FirBlock block(batch, x);
      i64 i = 0;
      for (; i + 4 <= count; i += 4)
        block.add_across<channels, 0, 1, 2, 3>(steps + x + i * channels, pitch, weights + i);
      if (i < count) block.add_across<channels, 0, 1>(steps + x + i * channels, pitch, weights + i);
      block.store(batch, x);
    }
  }

  template <i64 channels, i64... k>
  HWY_INLINE void add_across(const Real* steps, i64 pitch, const Real* weights) {
#if HWY_TARGET == HWY_AVX2 && HWY_COMPILER_GCC_ACTUAL
    // Or GCC would keep loads for the next steps, for which there are too few registers.
    asm("" : "+r"(steps));
#endif
#pragma GCC unroll 8
    for (i64 i = 0; i < size; ++i) {
      const Real* own = steps + offset_of(i, pitch);
      ((sums[i] = hn::MulAdd(hn::Set(D(), weights[k]), load_ahead<channels, k>(own), sums[i])), ...);
    }
  }

  /// The vector `k` pixels on. Most such loads span two cache lines, so they are made from others instead.
  template <i64 channels, i64 k>
  static HWY_INLINE Value load_ahead(const Real* first) {
#if HWY_TARGET == HWY_AVX3
    if constexpr (k > 0 && k * channels < lanes) {
      const hn::Repartition<i32, D> words;
      const auto ahead = hn::BitCast(words, hn::LoadU(D(), first + lanes));
      const auto behind = hn::BitCast(words, hn::LoadU(D(), first));
      constexpr int shift = k * channels * sizeof(Real) / 4;
      return hn::BitCast(D(),
                         decltype(ahead){_mm512_maskz_alignr_epi32(0xffff, ahead.raw, behind.raw, shift)});
    }
#elif HWY_TARGET == HWY_AVX2
    if constexpr (sizeof(Real) == 4 && channels == 1 && k % 2 == 1)
      return hn::CombineShiftRightLanes<k>(D(), hn::LoadU(D(), first + 4), hn::LoadU(D(), first));
#endif
    return hn::LoadU(D(), first + k * channels);
  }

  /// Sums a batch of steps from each of some rows to the next.
  static HWY_NOINLINE void sum_down(const StepBatch<Real>& batch, const Real* const* rows) {
    static_assert(rows_at_once == 4);
    const i64 count = batch.count;
    const Real* weights = batch.weights;
    // In a batch of all the steps, the first and last few count for only some results.
    const i64 ramp = batch.earlier == nullptr && batch.samples != nullptr && count >= 6 ? 3 : 0;
    for (i64 next = 0; next < batch.last_block + width; next += width) {
      if (!batch.wants(next)) continue;
      const i64 x = std::min(next, batch.last_block);
      FirBlock block(batch, x);
      Value above[vectors];
      for (i64 v = 0; v < vectors; ++v) above[v] = hn::LoadU(D(), rows[0] + x + v * lanes);
      if (ramp > 0) {
        block.add_down<0, 1>(rows, 0, x, weights, above);
        block.add_down<0, 2>(rows, 1, x, weights, above);
        block.add_down<0, 3>(rows, 2, x, weights, above);
      }
      for (i64 i = ramp; i < count - ramp; ++i) block.add_down<0, 4>(rows, i, x, weights, above);
      if (ramp > 0) {
        block.add_down<1, 4>(rows, count - 3, x, weights, above);
        block.add_down<2, 4>(rows, count - 2, x, weights, above);
        block.add_down<3, 4>(rows, count - 1, x, weights, above);
      }
      block.store(batch, x);
    }
  }

  template <i64 first_row, i64 end_row>
  HWY_INLINE void add_down(const Real* const* rows, i64 step, i64 x, const Real* weights, Value* above) {
    Value steps[vectors];
    for (i64 v = 0; v < vectors; ++v) {
      const Value sample = hn::LoadU(D(), rows[step + 1] + x + v * lanes);
      steps[v] = sample - above[v];
      above[v] = sample;
    }
    for (i64 y = first_row; y < end_row; ++y) {
      const Value weight = hn::Set(D(), weights[step * rows_at_once + y]);
      for (i64 v = 0; v < vectors; ++v)
        sums[y * vectors + v] = hn::MulAdd(weight, steps[v], sums[y * vectors + v]);
    }
  }

  /// The sample itself comes last, so that a high ground is rounded only once.
  HWY_INLINE void store(const StepBatch<Real>& batch, i64 x) {
    if (batch.earlier != nullptr) {
#pragma GCC unroll 8
      for (i64 i = 0; i < size; ++i)
        sums[i] = sums[i] + hn::LoadU(D(), batch.earlier + x + offset_of(i, batch.earlier_pitch));
    }
    if (batch.samples != nullptr) {
      const Value gain = hn::Set(D(), batch.gain);
#pragma GCC unroll 8
      for (i64 i = 0; i < size; ++i)
        sums[i] = hn::MulAdd(gain, hn::LoadU(D(), batch.samples[i / vectors] + x + offset_of(i, 0)), sums[i]);
    }
    Real* results = batch.results + x;
    const i64 pitch = batch.pitch;
#pragma GCC unroll 8
    for (i64 i = 0; i < size; ++i) hn::StoreU(sums[i], D(), results + offset_of(i, pitch));
  }
};

template <class Real>
class FirTile {
  using Block = FirBlock<Real>;
  using D = Block::D;
  using Value = Block::Value;
  using Rows = std::array<const Real*, rows_at_once>;
  static constexpr i64 lanes = Block::lanes;

 public:
  FirTile(const FirTiles<Real>& pass, const Offsets& start, i64 left, Real* memory)
      : pass_(pass),
        plane_(pass.plane),
        down_(plane_.down_filter.border()),
        start_(start),
        left_(left),
        width_(std::min(pass.width, plane_.across.extent - left)),
        ring_(memory),
        results_(ring_ + pass.ring_rows() * pass.pitch()),
        totals_(results_ + rows_at_once * pass.pitch()),
        steps_(totals_ + rows_at_once * pass.pitch()),
        padded_(steps_ + rows_at_once * pass.padded_pitch() + round_up(pass.halo(), tile_unit<Real>)) {
    const Border across = plane_.across_filter.border();
    const i64 halo = pass.halo();
    const auto extend = [&](i64 x) {
      const i64 pixel = (left + x + halo) / plane_.channels - plane_.across_filter.radius();
      const i64 repeated = x + (extended(&across, pixel) - pixel) * plane_.channels;
      if (across.is_constant != 0) return fill_column(x, static_cast<Real>(plane_.outside));
      (repeated >= -halo && repeated < width_ + halo ? near_repeats_ : far_repeats_)
          .emplace_back(x, repeated);
    };
    near_repeats_.reserve(2 * halo);
    for (i64 x = -halo; x < -left; ++x) extend(x);
    for (i64 x = plane_.across.extent - left; x < width_ + halo; ++x) extend(x);
    for (i64 x = width_; x < Block::width; ++x) fill_column(x + halo, 0);
  }

  RowRange filter(i64 top) {
    const i64 end = std::min(top + pass_.height, plane_.down.extent);
    const i64 radius = plane_.down_filter.radius();
    first_in_ring_ = folds_back() ? std::max<i64>(top - radius, 0) : top - radius;
    i64 filled = first_in_ring_;
    find_wanted(top, end);
    for (i64 y = top; y < end; y += rows_at_once) {
      const i64 count = std::min(rows_at_once, end - y);
      const bool is_whole = count == rows_at_once && width_ >= Block::width;
      Real* in_place = is_whole ? pass_.to.in_place(offset_of(target, y, 0), stride(target)) : nullptr;
      Real* results = in_place != nullptr ? in_place : results_;
      const i64 pitch = in_place != nullptr ? plane_.down.stride[target] : pass_.pitch();
      const Units wanted = wanted_near(y, 0);
      if (plane_.down_filter.changes_nothing()) {
        if (count == rows_at_once || width_ < rows_at_once * Block::width) {
          fill_rows(y, results, pitch);
        } else {
          for (i64 i = 0; i < count; ++i) filter_lone_row(y + i);
          continue;
        }
      } else {
        const i64 last = y + count - 1 + radius;
        for (; filled <= (folds_back() ? std::min(last, down_.length - 1) : last); filled += rows_at_once)
          fill_rows(filled, ring_ + slot_of(filled) * pass_.pitch(), pass_.pitch());
        if (wanted != 0) filter_down(y, last, results, pitch);
      }
      for (i64 i = 0; i < count && in_place == nullptr && wanted != 0; ++i)
        pass_.to.write(offset_of(target, y + i, 0), stride(target), width_, results + i * pitch);
    }
    return flagged_;
  }

 private:
  i64 stride(Operand operand) const { return plane_.across.stride[operand]; }

  /// Columns count from the tile's left.
  i64 offset_of(Operand operand, i64 y, i64 x) const {
    return start_[operand] + y * plane_.down.stride[operand] + (left_ + x) * stride(operand);
  }

  UpcomingRows upcoming(Operand operand, i64 y) const {
    const Samples<Real>& array = operand == source ? pass_.from : pass_.to;
    return {array.address(offset_of(operand, y, 0)), plane_.down.stride[operand] * array.element_bytes(),
            stride(operand) * array.element_bytes()};
  }

  /// Whether the rows beyond the plane's ends repeat ones that the ring holds anyway.
  bool folds_back() const { return down_.slope <= 0 && down_.is_constant == 0; }

  i64 slot_of(i64 position) const { return (position - first_in_ring_) % pass_.ring_rows(); }

  static i64 last_block_of(i64 width) { return std::max<i64>(width - Block::width, 0); }

  void find_wanted(i64 top, i64 end) {
    if (plane_.wanted == nullptr || stride(counter) != 1) return;
    top_ = top;
    wanted_.resize(ceil_div(end - top, rows_at_once));
    // A lane holds the bits of one unit.
    using Bits = std::conditional_t<tile_unit<Real> == 32, u32, u16>;
    const hn::CappedTag<Bits, 16> d;
    const Units existing = all_units >> (32 - ceil_div(width_, tile_unit<Real>));
    for (i64 y = top; y < end; y += rows_at_once) {
      Units units = 0;
      for (i64 unit = 0; unit * tile_unit<Real> < width_; unit += static_cast<i64>(hn::Lanes(d))) {
        auto any = hn::Zero(d);
        for (i64 row = y; row < std::min(y + rows_at_once, end); ++row) {
          const auto index = static_cast<u64>(offset_of(counter, row, 0));
          const Bits* bits = reinterpret_cast<const Bits*>(plane_.wanted) + index / tile_unit<Real> + unit;
          const auto shift = static_cast<int>(index % tile_unit<Real>);
          const auto high =
              hn::ShiftLeftSame(hn::ShiftLeft<1>(hn::LoadU(d, bits + 1)), tile_unit<Real> - 1 - shift);
          any = hn::Or(any, hn::Or(hn::ShiftRightSame(hn::LoadU(d, bits), shift), high));
        }
        u64 found = 0;
        hn::StoreMaskBits(d, hn::Ne(any, hn::Zero(d)), reinterpret_cast<u8*>(&found));
        units |= static_cast<Units>(found << unit);
      }
      wanted_[(y - top) / rows_at_once] = units & existing;
    }
  }

  /// Where results are wanted within a `radius` of the rows_at_once rows from a position on.
  Units wanted_near(i64 position, i64 radius) const {
    Units units = wanted_.empty() ? all_units : 0;
    const i64 end = std::min(ceil_div(position - top_ + radius, rows_at_once) + 1, std::ssize(wanted_));
    for (i64 i = std::max<i64>(position - top_ - radius, 0) / rows_at_once; i < end; ++i) units |= wanted_[i];
    return units;
  }

  /// From the first of some units to the end of the last.
  static std::pair<i64, i64> columns_of(Units units, i64 width) {
    return {std::countr_zero(units) * tile_unit<Real>,
            std::min<i64>(std::bit_width(units) * tile_unit<Real>, width)};
  }

  void flag(i64 y) { flagged_ = {std::min(flagged_.first, y), std::max(flagged_.second, y)}; }

  void fill_column(i64 x, Real value) {
    for (i64 i = 0; i < rows_at_once; ++i) padded_[i * pass_.padded_pitch() + x] = value;
  }

  /// The tile's part of some rows, which have a halo on each side. They are copied only if they must be.
  Rows read_rows(i64 position, i64 row_count, Units wanted) {
    const i64 halo = pass_.halo();
    const i64 pitch = pass_.padded_pitch();
    const bool is_inside =
        left_ >= halo && left_ + width_ + halo <= plane_.across.extent && width_ >= Block::width;
    const auto [begin, end] =
        columns_of(plane_.across_filter.mode == BorderMode::wrap ? all_units : wanted, width_);
    const i64 first = std::max(begin - halo, -left_);
    const i64 count = std::min(end + halo, plane_.across.extent - left_) - first;
    Rows rows{};
    for (i64 i = 0; i < row_count; ++i) {
      const i64 y = extended(&down_, position + i);
      rows[i] = is_inside ? pass_.from.in_place(offset_of(source, y, 0), stride(source)) : nullptr;
      if (rows[i] != nullptr) continue;
      Real* row = padded_ + i * pitch;
      pass_.from.read(offset_of(source, y, first), stride(source), count, row + first);
      for (const auto& [x, repeated] : far_repeats_)
        pass_.from.read(offset_of(source, y, repeated), 0, 1, row + x);
      rows[i] = row;
    }
    for (const auto& [x, repeated] : near_repeats_) {
      for (i64 i = 0; i < rows_at_once; ++i) padded_[i * pitch + x] = padded_[i * pitch + repeated];
    }
    return rows;
  }

  /// Returns the sum of the samples' squares.
  HWY_NOINLINE Real find_steps(const Rows rows, std::pair<i64, i64> columns) const {
    const i64 halo = pass_.halo();
    const i64 channels = halo > 0 ? plane_.channels : 0;
    const i64 pitch = pass_.padded_pitch();
    const i64 last = std::max(columns.second, Block::width) + 2 * halo - channels - lanes;
    Real* steps = steps_;
    Value energy[rows_at_once];
    for (Value& each : energy) each = hn::Zero(D());
    const auto find = [&](i64 x) HWY_ATTR {
#pragma GCC unroll 4
      for (i64 i = 0; i < rows_at_once; ++i) {
        const Value sample = hn::LoadU(D(), rows[i] - halo + x);
        hn::StoreU(hn::LoadU(D(), rows[i] - halo + x + channels) - sample, D(), steps + i * pitch + x);
        energy[i] = hn::MulAdd(sample, sample, energy[i]);
      }
    };
    for (i64 x = columns.first; x < last; x += lanes) find(x);
    find(last);
    return hn::GetLane(hn::SumOfLanes(D(), (energy[0] + energy[1]) + (energy[2] + energy[3])));
  }

  /// Calls `sum(batch, first_step)` for each part of `whole`, which has so many weights for each step.
  template <class Sum>
  HWY_INLINE void sum_in_batches(StepBatch<Real> whole, i64 weights_per_step, const Sum& sum) const {
    constexpr i64 longest = StepBatch<Real>::longest;
    i64 first = 0;
    for (; whole.count > longest; first += longest) {
      sum({whole.weights, longest, whole.earlier, whole.earlier_pitch, nullptr, 0, totals_, pass_.pitch(),
           round_up(whole.last_block, Block::width), whole.upcoming, whole.wanted},
          first);
      whole.weights += longest * weights_per_step;
      whole.count -= longest;
      whole.earlier = totals_;
    }
    sum(whole, first);
  }

  /// Returns whether the rows may hold non-finite samples.
  HWY_NOINLINE bool filter_across(const Rows& rows, i64 width, Real* results, i64 pitch,
                                  const UpcomingRows& upcoming, Units wanted) const {
    constexpr std::array for_channels{Block::template sum_across<1>, Block::template sum_across<2>,
                                      Block::template sum_across<3>, Block::template sum_across<4>};
    static_assert(for_channels.size() == most_channels);
    const Real energy =
        pass_.halo() > 0 || plane_.checks_samples ? find_steps(rows, columns_of(wanted, width)) : 0;
    sum_in_batches({pass_.across_steps.data(), std::ssize(pass_.across_steps), nullptr, pass_.pitch(),
                    rows.data(), static_cast<Real>(plane_.across_filter.gain), results, pitch,
                    last_block_of(width), upcoming, wanted},
                   1, [&](const StepBatch<Real>& batch, i64 first) {
                     for_channels[plane_.channels - 1](batch, steps_ + first * plane_.channels,
                                                       pass_.padded_pitch());
                   });
    return suggests_nonfinite(energy);
  }

  /// Parts of the row, which may overlap a little, take the place of rows.
  void filter_lone_row(i64 y) {
    const i64 part = width_ / rows_at_once;
    Rows parts = read_rows(y, 1, all_units);
    for (i64 i = 1; i < rows_at_once; ++i) parts[i] = parts[0] + i * part;
    Real* in_place = pass_.to.in_place(offset_of(target, y, 0), stride(target));
    UpcomingRows next = upcoming(source, y);
    next.first += width_ * next.stride;
    next.pitch = part * next.stride;
    if (filter_across(parts, width_ - (rows_at_once - 1) * part, in_place != nullptr ? in_place : results_,
                      part, next, all_units))
      flag(y);
    if (in_place == nullptr) pass_.to.write(offset_of(target, y, 0), stride(target), width_, results_);
  }

  /// Filters rows_at_once rows across. They may lie outside the plane.
  void fill_rows(i64 position, Real* results, i64 pitch) {
    const Units wanted = wanted_near(position, plane_.down_filter.radius());
    if (wanted == 0) return;
    const bool is_constant =
        down_.is_constant != 0 && (position + rows_at_once <= 0 || position >= down_.length);
    const UpcomingRows next = upcoming(source, position + rows_at_once);
    next.prefetch<1>(-pass_.halo());
    next.prefetch<1>(width_ + pass_.halo() - 1);
    const bool is_flagged = !is_constant && filter_across(read_rows(position, rows_at_once, wanted), width_,
                                                          results, pitch, next, wanted);
    for (i64 i = 0; i < rows_at_once && (is_flagged || down_.is_constant != 0); ++i) {
      if (is_constant_at(&down_, position + i)) {
        std::fill_n(results + i * pitch, width_,
                    static_cast<Real>(plane_.outside * plane_.across_filter.gain));
      } else if (is_flagged) {
        flag(extended(&down_, position + i));
      }
    }
  }

  /// Filters the ring, which is filled up to the position `last`, into rows_at_once rows from `top` on.
  HWY_NOINLINE void filter_down(i64 top, i64 last, Real* results, i64 pitch) {
    const i64 radius = plane_.down_filter.radius();
    const i64 step_count = 2 * radius + rows_at_once - 1;
    window_.resize(step_count + 1);
    const i64 lowest = std::max(top - radius, first_in_ring_);
    const i64 lowest_slot = slot_of(lowest);
    const i64 ring_rows = pass_.ring_rows();
    const Border border = folds_back() ? down_ : Border{};
    for (i64 i = 0; i <= step_count; ++i) {
      const i64 position = std::min(top - radius + i, last);
      const i64 slot = lowest_slot + (border.length > 0 ? extended(&border, position) : position) - lowest;
      window_[i] = ring_ + (slot < ring_rows ? slot : slot - ring_rows) * pass_.pitch();
    }

    sum_in_batches({pass_.down_steps.data(), step_count, nullptr, pass_.pitch(), window_.data() + radius,
                    static_cast<Real>(plane_.down_filter.gain), results, pitch, last_block_of(width_),
                    upcoming(target, top + rows_at_once), wanted_near(top, 0)},
                   rows_at_once, [&](const StepBatch<Real>& batch, i64 first) {
                     Block::sum_down(batch, window_.data() + first);
                   });
  }

  const FirTiles<Real>& pass_;
  const FirPass& plane_;
  Border down_;
  Offsets start_;
  i64 left_;
  i64 width_;
  Real* ring_;
  Real* results_;
  /// Of the batches before the last.
  Real* totals_;
  Real* steps_;
  /// Column 0 of the first row that is copied.
  Real* padded_;
  /// The position of the row that the ring starts with.
  i64 first_in_ring_ = 0;
  /// The rows of the ring that one block of results reads.
  std::vector<const Real*> window_;
  /// The columns of the halo that lie beyond the plane, each with the one that it repeats. The near ones
  /// repeat a column that the tile reads anyway.
  std::vector<std::pair<i64, i64>> near_repeats_, far_repeats_;
  /// For each rows_at_once rows from `top_` on. Empty if all the results are wanted.
  std::vector<Units> wanted_;
  i64 top_ = 0;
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
