#include "ops/filter/gaussian/cpu/iir.hpp"

#include <hwy/cache_control.h>

#include <algorithm>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/filter/gaussian/cpu/iir.cpp"
#include <hwy/foreach_target.h>  // before highway.h
#include <hwy/highway.h>

#include "ops/filter/gaussian/cpu/transpose-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxpace::gaussian_detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <class Real>
class Strip {
  using D = hn::ScalableTag<Real>;
  using Value = hn::Vec<D>;
  using Factors = Tables<Real>::Factors;
  using BlockTables = Tables<Real>::BlockTables;
  using RunTables = Tables<Real>::RunTables;
  using ResultTables = Tables<Real>::ResultTables;
  using TailTables = Tables<Real>::TailTables;
  using BorderTables = Tables<Real>::BorderTables;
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
  static HWY_INLINE Value higher(Value a, Value b) { return hn::Max(a, b); }

#define FUNCTION static HWY_INLINE
#define TABLE
#define UNROLL _Pragma("GCC unroll 16")
#include "ops/filter/gaussian/iir/states.h"
// These build on the states.
#include "ops/filter/gaussian/iir/blocks.h"
#undef UNROLL
#undef TABLE
#undef FUNCTION

  /// What is kept of a block of a vector of lines, between reading it and writing its results.
  struct Summed {
    Value parts[BLOCK];
    /// The state that enters it from the blocks before.
    State entering;
    State backward_sum;
  };

  /// What is known of a vector of whole lines. It has the fields of a Carry.
  struct Ends {
    States states;
    SampleRange range;
  };

  /// All else that is kept of a vector of lines.
  struct Lines {
    Ends ends;
    /// The state that leaves the blocks read so far.
    State forward;
    Value first, last;
    Value tail[BLOCK];
    States tail_sums;
  };

 public:
  Strip(const StripPass<Real>& pass, const Offsets& start, i64 lines, Real* memory)
      : pass_(pass),
        start_(start),
        lines_(lines),
        vectors_(ceil_div(lines, lanes)),
        blocks_(pass.line.extent / BLOCK),
        near_blocks_(std::min(blocks_, pass.reach / BLOCK + 2)),
        tail_(static_cast<i32>(pass.line.extent % BLOCK)),
        summed_(reinterpret_cast<Summed*>(memory)) {}

  /// Reads the lines forward and writes them backward, so that the blocks still in the cache go first.
  bool filter() {
    read_ends();
    const bool is_flagged = read_blocks();
    if (pass_.phase == Phase::from_carries) {
      move_carries(false);
    } else {
      complete_sums();
      if (pass_.phase == Phase::to_carries) {
        move_carries(true);
        return is_flagged;
      }
      cross_all_borders();
    }
    add_entering_states();
    write_blocks();
    return is_flagged;
  }

 private:
  // Samples move between an array and `tile_`, which has a row for each sample of a block.

  bool lies_side_by_side(Operand operand) const {
    return std::abs(pass_.spacing[operand]) < std::abs(pass_.line.stride[operand]);
  }

  i64 offset_of(Operand operand, i64 line, i64 position) const {
    return start_[operand] + line * pass_.spacing[operand] + position * pass_.line.stride[operand];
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

  /// Asks for a vector's share of a block that comes soon, so that memory works while we compute.
  HWY_INLINE void prefetch(const Samples<Real>& array, Operand operand, i64 block, i64 vector) const {
    const i64 ahead = lies_side_by_side(operand) ? 1 : 2;
    block += operand == source ? ahead : 1 - ahead;
    if (block < 0 || block >= blocks_) return;
    if (lies_side_by_side(operand)) {
      for (i64 i = vector * BLOCK / vectors_; i < (vector + 1) * BLOCK / vectors_; ++i) {
        for (i64 line = 0; line < lines_; line += cache_line) {
          hwy::Prefetch(array.address(offset_of(operand, line, block * BLOCK + i)));
        }
      }
    } else {
      for (i64 line = vector * lanes; line < std::min((vector + 1) * lanes, lines_); ++line) {
        hwy::Prefetch(array.address(offset_of(operand, line, block * BLOCK)));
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

  HWY_NOINLINE HWY_FLATTEN void sum_column(i64 block, i64 vector, Summed& HWY_RESTRICT summed,
                                           Value& energy) {
    Value samples[BLOCK];
    load_column(vector, samples);
    const SampleRange own = range_of_blocks(samples);
    States sums;
    sum_blocks(&pass_.blocks, samples, summed.parts, &sums);
    Lines& lines = lines_of_[vector];
    if (block == 0) lines.forward = flat_state(sums.forward.level);
    const State entering = at_level(&pass_.all_ones, lines.forward, sums.forward.level);
    lines.forward = advance(&pass_.blocks.run.power, entering, sums.forward);
    summed.entering = entering;
    summed.backward_sum = sums.backward;
    Ends& ends = lines.ends;
    if (block >= blocks_ - near_blocks_)
      ends.states.forward = append_run(&pass_.blocks.run, ends.states.forward, sums.forward);
    ends.range = merge_ranges(ends.range, own);
    energy = energy + energy_of(own, sums.forward.re[0]);
  }

  HWY_NOINLINE HWY_FLATTEN void finish_column(i64 vector, const Summed& HWY_RESTRICT summed) {
    Ends& ends = lines_of_[vector].ends;
    const States entering{summed.entering,
                          at_level(&pass_.all_ones, ends.states.backward, summed.entering.level)};
    ends.states.backward = advance(&pass_.blocks.run.power, entering.backward, summed.backward_sum);
    Value results[BLOCK];
    finish_blocks(&pass_.blocks, pass_.blocks.results.parity, summed.parts, &entering, ends.range, results);
    store_column(results, vector);
  }

  Summed& summed_at(i64 block, i64 vector) const { return summed_[block * vectors_ + vector]; }

  // The steps of filter()

  /// Finds the end samples and the level at the far end, and sums the tail.
  HWY_NOINLINE void read_ends() {
    gather(0, 1);
    for (i64 v = 0; v < vectors_; ++v) lines_of_[v].first = from_tile(0, v);
    const i64 count = std::min<i64>(pass_.line.extent, BLOCK);
    gather(pass_.line.extent - count, count);
    for (i64 v = 0; v < vectors_; ++v) {
      Lines& lines = lines_of_[v];
      lines.last = from_tile(count - 1, v);
      lines.ends.range = range_of(lines.last);
      for (i64 i = 0; i < tail_; ++i) {
        lines.tail[i] = from_tile(count - tail_ + i, v);
        lines.ends.range = merge_ranges(lines.ends.range, range_of(lines.tail[i]));
      }
      const Value level = median(from_tile(0, v), from_tile(count / 2, v), lines.last);
      lines.tail_sums = sum_tail(&pass_.tail, lines.tail, tail_, level);
      lines.ends.states.forward = lines.forward = flat_state(lines.tail_sums.forward.level);
    }
  }

  HWY_NOINLINE bool read_blocks() {
    Value energy = splat(0);
    for (i64 block = 0; block < blocks_; ++block) {
      gather(block * BLOCK, BLOCK);
      for (i64 v = 0; v < vectors_; ++v) {
        prefetch(pass_.from, source, block, v);
        sum_column(block, v, summed_at(block, v), energy);
      }
    }
    for (i64 v = 0; v < vectors_; ++v) {
      for (i64 i = 0; i < tail_; ++i) energy = energy + lines_of_[v].tail[i] * lines_of_[v].tail[i];
    }
    return suggests_nonfinite(hn::GetLane(hn::SumOfLanes(D(), energy)));
  }

  Value first_level(i64 vector) const {
    return (blocks_ > 0 ? summed_at(0, vector).entering : lines_of_[vector].tail_sums.forward).level;
  }

  /// Makes the states at the ends the sums of the lines, from the blocks within reach.
  HWY_NOINLINE HWY_FLATTEN void complete_sums() {
    for (i64 v = 0; v < vectors_; ++v) {
      const States& tail = lines_of_[v].tail_sums;
      States sums{lines_of_[v].ends.states.forward, flat_state(first_level(v))};
      if (tail_ > 0) {
        sums.forward = append_run(&pass_.tail.run, sums.forward, tail.forward);
        if (near_blocks_ == blocks_)
          sums.backward = append_run(&pass_.tail.run, sums.backward, tail.backward);
      }
      for (i64 block = near_blocks_ - 1; block >= 0; --block) {
        sums.backward = append_run(&pass_.blocks.run, sums.backward, summed_at(block, v).backward_sum);
      }
      lines_of_[v].ends.states = sums;
    }
  }

  HWY_NOINLINE void cross_all_borders() {
    for (i64 v = 0; v < vectors_; ++v) {
      Lines& lines = lines_of_[v];
      lines.ends = {cross_borders(&pass_.borders, &lines.ends.states, lines.first, lines.last),
                    with_border(&pass_.borders, lines.ends.range)};
    }
  }

  HWY_NOINLINE void move_carries(bool stores) {
    for (i64 line = 0; line < lines_; ++line) {
      Carry<Real>& carry = pass_.carries[offset_of(counter, line, 0)];
      for (std::size_t field = 0; field < carry.size(); ++field) {
        auto* lane = reinterpret_cast<std::byte*>(&lines_of_[line / lanes].ends) + field * sizeof(Value) +
                     line % lanes * sizeof(Real);
        stores ? std::memcpy(&carry[field], lane, sizeof(Real))
               : std::memcpy(lane, &carry[field], sizeof(Real));
      }
    }
  }

  /// Adds the state that enters the lines to those that enter their blocks, until nothing is left of it.
  HWY_NOINLINE HWY_FLATTEN void add_entering_states() {
    const i64 blocks = std::min(blocks_, 2 * near_blocks_);
    for (i64 v = 0; v < vectors_; ++v) {
      Lines& lines = lines_of_[v];
      State state = at_level(&pass_.all_ones, lines.ends.states.forward, first_level(v));
      for (i64 block = 0; block < blocks; ++block) {
        State& entering = summed_at(block, v).entering;
        entering = combine(entering, 1, &state);
        state = advance(&pass_.blocks.run.power, state, flat_state(state.level));
      }
      if (blocks == blocks_) lines.forward = combine(lines.forward, 1, &state);
    }
  }

  HWY_NOINLINE void write_tails() {
    for (i64 v = 0; v < vectors_; ++v) {
      Lines& lines = lines_of_[v];
      const Value level = lines.tail_sums.forward.level;
      const States entering{at_level(&pass_.all_ones, lines.forward, level),
                            at_level(&pass_.all_ones, lines.ends.states.backward, level)};
      lines.ends.states.backward =
          advance(&pass_.tail.run.power, entering.backward, lines.tail_sums.backward);
      Value results[BLOCK] = {};
      finish_tail(&pass_.tail, lines.tail, tail_, entering, lines.ends.range, results);
      store_column(results, v);
    }
    scatter(blocks_ * BLOCK, tail_);
  }

  HWY_NOINLINE void write_blocks() {
    if (tail_ > 0) write_tails();
    for (i64 block = blocks_ - 1; block >= 0; --block) {
      for (i64 v = vectors_ - 1; v >= 0; --v) {
        prefetch(pass_.to, target, block, v);
        finish_column(v, summed_at(block, v));
      }
      scatter(block * BLOCK, BLOCK);
    }
  }

  alignas(64) Real tile_[BLOCK][most_lines] = {};
  /// A vector's lines as they lie in an array, before a transposition or after it.
  alignas(64) Real turned_[lanes][BLOCK] = {};
  Lines lines_of_[most_lines / lanes];
  const StripPass<Real>& pass_;
  Offsets start_;
  i64 lines_;
  i64 vectors_;
  i64 blocks_;
  /// The blocks within reach of an end.
  i64 near_blocks_;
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
