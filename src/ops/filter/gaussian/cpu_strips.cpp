#include "ops/filter/gaussian/cpu_strips.hpp"

#include <hwy/cache_control.h>

#include <algorithm>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/filter/gaussian/cpu_strips.cpp"
#include <hwy/foreach_target.h>  // before highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace voxpace::gaussian_detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <class Real>
class Strip {
  using D = hn::ScalableTag<Real>;
  using Value = hn::Vec<D>;
  using Factors = Tables<Real>::Factors;
  using BlockTables = Tables<Real>::BlockTables;
  using EndTables = Tables<Real>::EndTables;
  using Phase = StripPass<Real>::Phase;
  static constexpr int POLES = Tables<Real>::POLES;
  static constexpr int BLOCK = Tables<Real>::BLOCK;
  static constexpr int BLOCKS = 1;
  static constexpr int HALF_BLOCK = Tables<Real>::HALF_BLOCK;
  static constexpr i64 lanes = sizeof(Value) / sizeof(Real);
  static constexpr i64 most_lines = widest_strip<Real>;
  static constexpr i64 cache_line = 64 / sizeof(Real);

  static HWY_INLINE Value splat(Real value) { return hn::Set(D(), value); }
  static HWY_INLINE Value mul_add(Real factor, Value value, Value sum) {
    return hn::MulAdd(splat(factor), value, sum);
  }
  static HWY_INLINE Value mul_sub(Real factor, Value value, Value sum) {
    return hn::NegMulAdd(splat(factor), value, sum);
  }
  static HWY_INLINE Value lower(Value a, Value b) { return hn::Min(a, b); }
  static HWY_INLINE Value at_least(Real least, Value value, Value lowest) {
    return hn::Max(value, hn::IfThenElse(hn::Lt(lowest, splat(0)), splat(-INFINITY), splat(least)));
  }

#define FUNCTION static HWY_INLINE
#define TABLE
#define UNROLL _Pragma("GCC unroll 16")
#include "ops/filter/gaussian/recursion.h"
#undef UNROLL
#undef TABLE
#undef FUNCTION

  /// What is kept of a block of a vector of lines, between its sums and its results.
  struct Summed {
    Value parts[BLOCK];
    States sums;
  };

 public:
  Strip(const StripPass<Real>& pass, const Offsets& start, i64 lines, Real* memory)
      : pass_(pass),
        start_(start),
        lines_(lines),
        vectors_(ceil_div(lines, lanes)),
        blocks_(pass.line.extent / BLOCK),
        tail_(static_cast<i32>(pass.line.extent % BLOCK)),
        summed_(reinterpret_cast<Summed*>(memory)) {}

  bool filter() {
    const bool is_alarmed = read_blocks();
    for (i64 v = 0; v < vectors_; ++v) ends_[v] = {no_state(), no_state()};
    if (pass_.phase == Phase::from_carries) {
      move_carries(false);
    } else {
      find_own_states();
      if (pass_.phase == Phase::to_carries) {
        move_carries(true);
        return is_alarmed;
      }
      cross_all_borders();
    }
    write_blocks();
    return is_alarmed;
  }

 private:
  // Samples move between an array and `tile_`, which has a row for each sample of a block.

  bool lies_side_by_side(Operand operand) const {
    return std::abs(pass_.spacing[operand]) < std::abs(pass_.line.stride[operand]);
  }

  i64 offset_of(Operand operand, i64 line, i64 position) const {
    return start_[operand] + line * pass_.spacing[operand] + position * pass_.line.stride[operand];
  }

  static HWY_INLINE void transpose(const Real* from, i64 from_stride, Real* to, i64 to_stride) {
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

  HWY_INLINE void copy_row(const Real* from, Real* to) const {
    for (i64 i = 0; i < lines_; i += lanes) hn::StoreU(hn::LoadU(D(), from + i), D(), to + i);
  }

  HWY_NOINLINE void gather(i64 position, i64 count) {
    const Samples<Real>& from = pass_.from;
    const i64 stride = pass_.line.stride[source];
    if (lies_side_by_side(source)) {
      for (i64 i = 0; i < count; ++i) {
        const i64 offset = offset_of(source, 0, position + i);
        const Real* row = lines_ % lanes == 0 ? from.in_place(offset, pass_.spacing[source]) : nullptr;
        row != nullptr ? copy_row(row, tile_[i]) : from.read(offset, pass_.spacing[source], lines_, tile_[i]);
      }
      return;
    }
    for (i64 line = 0; line < lines_; line += lanes) {
      const i64 used = std::min(lanes, lines_ - line);
      const Real* rows = count == BLOCK && used == lanes
                             ? from.in_place(offset_of(source, line, position), stride)
                             : nullptr;
      const i64 pitch = rows != nullptr ? pass_.spacing[source] : BLOCK;
      if (rows == nullptr) {
        for (i64 i = 0; i < used; ++i)
          from.read(offset_of(source, line + i, position), stride, count, turned_[i]);
        rows = &turned_[0][0];
      }
      for (i64 i = 0; i < BLOCK; i += lanes) transpose(rows + i, pitch, &tile_[i][line], most_lines);
    }
  }

  HWY_NOINLINE void scatter(i64 position, i64 count) {
    const Samples<Real>& to = pass_.to;
    const i64 stride = pass_.line.stride[target];
    if (lies_side_by_side(target)) {
      for (i64 i = 0; i < count; ++i) {
        const i64 offset = offset_of(target, 0, position + i);
        Real* row = lines_ % lanes == 0 ? to.in_place(offset, pass_.spacing[target]) : nullptr;
        row != nullptr ? copy_row(tile_[i], row) : to.write(offset, pass_.spacing[target], lines_, tile_[i]);
      }
      return;
    }
    for (i64 line = 0; line < lines_; line += lanes) {
      const i64 used = std::min(lanes, lines_ - line);
      Real* rows =
          count == BLOCK && used == lanes ? to.in_place(offset_of(target, line, position), stride) : nullptr;
      for (i64 i = 0; i < BLOCK; i += lanes) {
        transpose(&tile_[i][line], most_lines, (rows != nullptr ? rows : &turned_[0][0]) + i,
                  rows != nullptr ? pass_.spacing[target] : BLOCK);
      }
      if (rows != nullptr) continue;
      for (i64 i = 0; i < used; ++i)
        to.write(offset_of(target, line + i, position), stride, count, turned_[i]);
    }
  }

  /// Asks for a vector's share of a later block, so that memory works while we compute.
  HWY_INLINE void prefetch(const Samples<Real>& array, Operand operand, i64 block, i64 vector) const {
    if (lies_side_by_side(operand)) {
      if (block + 1 >= blocks_) return;
      for (i64 i = vector * BLOCK / vectors_; i < (vector + 1) * BLOCK / vectors_; ++i) {
        for (i64 line = 0; line < lines_; line += cache_line) {
          hwy::Prefetch(array.address(offset_of(operand, line, (block + 1) * BLOCK + i)));
        }
      }
    } else if (block + 2 < blocks_) {
      for (i64 line = vector * lanes; line < std::min((vector + 1) * lanes, lines_); ++line) {
        hwy::Prefetch(array.address(offset_of(operand, line, (block + 2) * BLOCK)));
      }
    }
  }

  HWY_INLINE Value from_tile(i64 row, i64 vector) const { return hn::Load(D(), &tile_[row][vector * lanes]); }

  HWY_INLINE void load_column(i64 vector, Value* values) const {
#pragma GCC unroll 16
    for (i64 i = 0; i < BLOCK; ++i) values[i] = from_tile(i, vector);
  }

  HWY_INLINE void store_column(const Value* values, i64 vector) {
#pragma GCC unroll 16
    for (i64 i = 0; i < BLOCK; ++i) hn::Store(values[i], D(), &tile_[i][vector * lanes]);
  }

  // These two stay out of the loops that call them, where a compiler would first copy every constant.

  HWY_NOINLINE void sum_column(i64 vector, Summed& HWY_RESTRICT summed, Value& energy) const {
    Value samples[BLOCK];
    load_column(vector, samples);
    Value own_energy = splat(0);
    for (const Value& sample : samples) own_energy = hn::MulAdd(sample, sample, own_energy);
    sum_blocks(&pass_.blocks, samples, summed.parts, &summed.sums);
    energy = energy + own_energy;
  }

  HWY_NOINLINE void finish_column(i64 vector, const Summed& HWY_RESTRICT summed) {
    State& forward = ends_[vector].forward;
    const States entering{forward, summed.sums.backward};
    forward = advance(&pass_.blocks.power, forward, summed.sums.forward);
    Value results[BLOCK];
    finish_blocks(&pass_.blocks, summed.parts, &entering, lower(forward.lowest, entering.backward.lowest),
                  results);
    store_column(results, vector);
  }

  // The steps of filter()

  HWY_NOINLINE bool read_blocks() {
    Value energy = splat(0);
    for (i64 block = 0; block < blocks_; ++block) {
      gather(block * BLOCK, BLOCK);
      for (i64 v = 0; v < vectors_; ++v) {
        prefetch(pass_.from, source, block, v);
        sum_column(v, summed_[block * vectors_ + v], energy);
      }
    }
    gather(blocks_ * BLOCK, tail_);
    for (i64 v = 0; v < vectors_; ++v) {
      load_column(v, tails_[v]);
      for (i64 i = 0; i < tail_; ++i) energy = energy + tails_[v][i] * tails_[v][i];
    }
    return is_alarming(hn::GetLane(hn::SumOfLanes(D(), energy)));
  }

  /// Takes the states at both ends through the tails, which also gives the tails' results.
  HWY_NOINLINE void cross_tails(bool is_forward) {
    for (i64 v = 0; v < vectors_; ++v) {
      States& ends = ends_[v];
      if (is_forward) {
        ends.forward =
            tail_forward(&pass_.ends, ends.forward, tails_[v], tail_, ends.backward.lowest, tail_results_[v]);
      } else {
        ends.backward = tail_backward(&pass_.ends, ends.backward, tails_[v], tail_, tail_results_[v]);
      }
    }
  }

  /// Sets `ends_` to the states that leave the lines when none enter, from the blocks within reach.
  HWY_NOINLINE void find_own_states() {
    const i64 near_blocks = std::min(blocks_, pass_.reach / BLOCK + 2);
    if (near_blocks == blocks_) cross_tails(false);
    for (i64 i = near_blocks - 1; i >= 0; --i) {
      for (i64 v = 0; v < vectors_; ++v) {
        States& ends = ends_[v];
        ends.backward = advance(&pass_.blocks.power, ends.backward, summed_[i * vectors_ + v].sums.backward);
        ends.forward = advance(&pass_.blocks.power, ends.forward,
                               summed_[(blocks_ - 1 - i) * vectors_ + v].sums.forward);
      }
    }
    cross_tails(true);
  }

  HWY_NOINLINE void cross_all_borders() {
    Value firsts[most_lines / lanes];
    gather(0, 1);
    for (i64 v = 0; v < vectors_; ++v) firsts[v] = from_tile(0, v);
    gather(pass_.line.extent - 1, 1);
    for (i64 v = 0; v < vectors_; ++v)
      ends_[v] = cross_borders(&pass_.ends, &ends_[v], firsts[v], from_tile(0, v));
  }

  HWY_NOINLINE void move_carries(bool stores) {
    for (i64 line = 0; line < lines_; ++line) {
      Carry<Real>& carry = pass_.carries[offset_of(counter, line, 0)];
      for (std::size_t field = 0; field < carry.size(); ++field) {
        auto* lane = reinterpret_cast<std::byte*>(&ends_[line / lanes]) + field * sizeof(Value) +
                     line % lanes * sizeof(Real);
        stores ? std::memcpy(&carry[field], lane, sizeof(Real))
               : std::memcpy(lane, &carry[field], sizeof(Real));
      }
    }
  }

  HWY_NOINLINE void write_blocks() {
    // Each block's backward sum gives way to the state that enters it.
    cross_tails(false);
    for (i64 block = blocks_ - 1; block >= 0; --block) {
      for (i64 v = 0; v < vectors_; ++v) {
        State& stored = summed_[block * vectors_ + v].sums.backward;
        const State entering = ends_[v].backward;
        ends_[v].backward = advance(&pass_.blocks.power, entering, stored);
        stored = entering;
      }
    }
    for (i64 block = 0; block < blocks_; ++block) {
      for (i64 v = 0; v < vectors_; ++v) {
        prefetch(pass_.to, target, block - 1, v);
        finish_column(v, summed_[block * vectors_ + v]);
      }
      scatter(block * BLOCK, BLOCK);
    }
    cross_tails(true);
    for (i64 v = 0; v < vectors_; ++v) store_column(tail_results_[v], v);
    scatter(blocks_ * BLOCK, tail_);
  }

  alignas(64) Real tile_[BLOCK][most_lines] = {};
  /// A vector's lines as they lie in an array, before a transposition or after it.
  alignas(64) Real turned_[lanes][BLOCK] = {};
  States ends_[most_lines / lanes];
  Value tails_[most_lines / lanes][BLOCK];
  Value tail_results_[most_lines / lanes][BLOCK] = {};
  const StripPass<Real>& pass_;
  Offsets start_;
  i64 lines_;
  i64 vectors_;
  i64 blocks_;
  i32 tail_;
  Summed* summed_;
};

bool filter_f32_strip(const StripPass<f32>& pass, const Offsets& start, i64 lines, f32* memory) {
  return Strip<f32>(pass, start, lines, memory).filter();
}

bool filter_f64_strip(const StripPass<f64>& pass, const Offsets& start, i64 lines, f64* memory) {
  return Strip<f64>(pass, start, lines, memory).filter();
}

}  // namespace voxpace::gaussian_detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxpace::gaussian_detail {

HWY_EXPORT(filter_f32_strip);
HWY_EXPORT(filter_f64_strip);

bool filter_strip(const StripPass<f32>& pass, const Offsets& start, i64 lines, f32* memory) {
  return HWY_DYNAMIC_DISPATCH(filter_f32_strip)(pass, start, lines, memory);
}

bool filter_strip(const StripPass<f64>& pass, const Offsets& start, i64 lines, f64* memory) {
  return HWY_DYNAMIC_DISPATCH(filter_f64_strip)(pass, start, lines, memory);
}

}  // namespace voxpace::gaussian_detail
#endif
