#include "ops/filter/gaussian/cpu/band.hpp"

#include <hwy/cache_control.h>

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/filter/gaussian/cpu/band.cpp"
#include <hwy/foreach_target.h>  // before highway.h
#include <hwy/highway.h>

#include "ops/filter/gaussian/cpu/transpose-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxpace::gaussian_detail::HWY_NAMESPACE {

/// Asks for some rows of memory a little at a time, so that they arrive while other work goes on.
class Prefetcher {
  static constexpr i64 cache_line = 64;

 public:
  Prefetcher() = default;
  /// All sizes are in bytes. It is done after so many `turns`.
  Prefetcher(const std::byte* first, i64 rows, i64 pitch, i64 row_bytes, i64 turns)
      : row_(first),
        rows_left_(rows),
        pitch_(pitch),
        row_bytes_(row_bytes),
        per_turn_(ceil_div(rows * ceil_div(row_bytes, cache_line), turns)) {}

  HWY_INLINE void take_turn() {
    for (i64 i = 0; i < per_turn_ && rows_left_ > 0; ++i) {
      hwy::Prefetch(row_ + done_);
      done_ += cache_line;
      if (done_ < row_bytes_) continue;
      done_ = 0;
      if (--rows_left_ > 0) row_ += pitch_;
    }
  }

 private:
  const std::byte* row_ = nullptr;
  i64 rows_left_ = 0, pitch_ = 0, row_bytes_ = 0, per_turn_ = 0, done_ = 0;
};

template <class Real>
class BandTile {
  using D = hn::ScalableTag<Real>;
  using Value = hn::Vec<D>;
  static constexpr i64 lanes = sizeof(Value) / sizeof(Real);
  /// As many as the registers hold a block of.
  static constexpr i64 vectors = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 2 : 1;
  static constexpr i64 lines_at_once = vectors * lanes;

 public:
  BandTile(const BandStrips<Real>& strips, const BandPiece& piece, const Offsets& start, i64 lines,
           i64 next_lines, Real* memory)
      : strips_(strips),
        pass_(strips.pass),
        piece_(piece),
        start_(start),
        lines_(lines),
        next_lines_(next_lines),
        pitch_(strips.pitch),
        samples_(memory),
        results_(samples_ + (round_up(piece.count, lanes) + std::ssize(piece.strays)) * pitch_),
        turned_(results_ + round_up(piece.results, std::max<i64>(lanes, BAND_ROWS)) * pitch_) {}

  bool filter() {
    gather();
    const Band& band = pass_.band;
    const bool is_side_by_side = lies_side_by_side(target);
    // The lines of the next strip, and this one's results, are runs too short for the processor to foresee.
    const i64 blocks = ceil_div(piece_.results, BAND_ROWS);
    const auto runs_of = [&](const Samples<Real>& array, Operand operand, i64 line, i64 lines, i64 first,
                             i64 count) {
      if (lies_side_by_side(operand) || lines == 0 || pass_.line.stride[operand] != 1) return Prefetcher();
      return Prefetcher(array.address(offset_of(operand, line, first)), lines,
                        strips_.spacing[operand] * array.element_bytes(), count * array.element_bytes(),
                        blocks);
    };
    Prefetcher next_samples = runs_of(strips_.from, source, lines_, next_lines_, piece_.first, piece_.count);
    Prefetcher own_results = runs_of(strips_.to, target, 0, lines_, piece_.first_result, piece_.results);
    for (i64 block = 0; block < blocks; ++block) {
      next_samples.take_turn();
      own_results.take_turn();
      const Real* table = strips_.table.data() + block % band.up * band.rows_per_block() * BAND_ROWS;
      const i32* rows = piece_.rows.data() + band.start_of(block);
      const i64 first = piece_.first_result + block * BAND_ROWS;
      const i64 count = std::min<i64>(piece_.results - block * BAND_ROWS, BAND_ROWS);
      Real* in_place = strips_.to.in_place(offset_of(target, 0, first), strips_.spacing[target]);
      if (in_place != nullptr && count == BAND_ROWS && lines_ >= lines_at_once) {
        multiply(table, rows, in_place, pass_.line.stride[target]);
      } else if (is_side_by_side) {
        multiply(table, rows, results_, pitch_);
        for (i64 i = 0; i < count; ++i) write_row(results_ + i * pitch_, first + i);
      } else {
        multiply(table, rows, results_ + block * BAND_ROWS * pitch_, pitch_);
      }
    }
    if (!is_side_by_side) write_turned();
    return is_flagged_;
  }

 private:
  bool lies_side_by_side(Operand operand) const {
    return strips_.spacing[operand] == 1 ||
           std::abs(strips_.spacing[operand]) < std::abs(pass_.line.stride[operand]);
  }

  i64 offset_of(Operand operand, i64 line, i64 position) const {
    return start_[operand] + line * strips_.spacing[operand] + position * pass_.line.stride[operand];
  }

  /// For at least a vector of lines.
  HWY_INLINE void copy_row(const Real* from, Real* to) const {
    for (i64 i = 0; i < lines_ - lanes; i += lanes) hn::StoreU(hn::LoadU(D(), from + i), D(), to + i);
    hn::StoreU(hn::LoadU(D(), from + lines_ - lanes), D(), to + lines_ - lanes);
  }

  HWY_INLINE void read_row(i64 position, Real* row) const {
    const i64 offset = offset_of(source, 0, position);
    const Real* in_place = lines_ >= lanes ? strips_.from.in_place(offset, strips_.spacing[source]) : nullptr;
    in_place != nullptr ? copy_row(in_place, row)
                        : strips_.from.read(offset, strips_.spacing[source], lines_, row);
  }

  HWY_INLINE void write_row(const Real* row, i64 position) const {
    const i64 offset = offset_of(target, 0, position);
    Real* in_place = lines_ >= lanes ? strips_.to.in_place(offset, strips_.spacing[target]) : nullptr;
    in_place != nullptr ? copy_row(row, in_place)
                        : strips_.to.write(offset, strips_.spacing[target], lines_, row);
  }

  HWY_NOINLINE void gather() {
    if (lies_side_by_side(source)) {
      for (i64 i = 0; i < piece_.count; ++i) read_row(piece_.first + i, samples_ + i * pitch_);
    } else if (piece_.count > 0) {
      read_turned();
    }
    Real* row = samples_ + piece_.count * pitch_;
    for (const i64 position : piece_.strays) {
      position >= 0 ? read_row(position, row)
                    : std::fill(row, row + lines_, static_cast<Real>(pass_.outside));
      row += pitch_;
    }
  }

  // Lines whose own samples are neighbours are transposed, by way of `turned_` unless they are whole squares
  // of Real. The last square overlaps the one before.

  void read_turned() {
    const i64 count = std::max(piece_.count, lanes);
    const i64 stride = pass_.line.stride[source];
    for (i64 line = 0; line < lines_; line += lanes) {
      const i64 used = std::min(lanes, lines_ - line);
      const Real* from = strips_.from.in_place(offset_of(source, line, piece_.first), stride);
      i64 from_pitch = strips_.spacing[source];
      if (from == nullptr || used < lanes || piece_.count < lanes) {
        for (i64 i = 0; i < used; ++i)
          strips_.from.read(offset_of(source, line + i, piece_.first), stride, piece_.count,
                            turned_ + i * count);
        from = turned_;
        from_pitch = count;
      }
      for (i64 next = 0; next < count; next += lanes) {
        const i64 at = std::min(next, count - lanes);
        transpose(from + at, from_pitch, samples_ + at * pitch_ + line, pitch_);
      }
    }
  }

  HWY_NOINLINE void write_turned() {
    const i64 count = std::max(piece_.results, lanes);
    const i64 stride = pass_.line.stride[target];
    for (i64 line = 0; line < lines_; line += lanes) {
      const i64 used = std::min(lanes, lines_ - line);
      Real* to = strips_.to.in_place(offset_of(target, line, piece_.first_result), stride);
      const bool is_direct = to != nullptr && used == lanes && piece_.results >= lanes;
      for (i64 next = 0; next < count; next += lanes) {
        const i64 at = std::min(next, count - lanes);
        transpose(results_ + at * pitch_ + line, pitch_, (is_direct ? to : turned_) + at,
                  is_direct ? strips_.spacing[target] : count);
      }
      for (i64 i = 0; i < used && !is_direct; ++i)
        strips_.to.write(offset_of(target, line + i, piece_.first_result), stride, piece_.results,
                         turned_ + i * count);
    }
  }

  /// One block, whose window has these rows. The last lines at once overlap those before.
  HWY_NOINLINE void multiply(const Real* table, const i32* rows, Real* results, i64 results_pitch) {
    const i64 steps = pass_.band.steps;
    const i64 pitch = pitch_;
    const Value gain = hn::Set(D(), static_cast<Real>(pass_.band.gain));
    i64 nearest[BAND_ROWS];
    for (i64 row = 0; row < BAND_ROWS; ++row) nearest[row] = rows[static_cast<i32>(table[row])] * pitch;
    Value energy = hn::Zero(D());
    for (i64 next = 0; next < lines_; next += lines_at_once) {
      const i64 line = std::max<i64>(std::min(next, lines_ - lines_at_once), 0);
      const Real* samples = samples_ + line;
      Value sums[BAND_ROWS * vectors];
      Value last[vectors];
      for (Value& sum : sums) sum = hn::Zero(D());
      for (i64 v = 0; v < vectors; ++v) last[v] = hn::LoadU(D(), samples + rows[0] * pitch + v * lanes);
      for (i64 i = 1; i <= steps; ++i) {
        Value step[vectors];
        for (i64 v = 0; v < vectors; ++v) {
          const Value sample = hn::LoadU(D(), samples + rows[i] * pitch + v * lanes);
          step[v] = sample - last[v];
          last[v] = sample;
        }
#pragma GCC unroll 8
        for (i64 row = 0; row < BAND_ROWS; ++row) {
          const Value weight = hn::Set(D(), table[i * BAND_ROWS + row]);
          for (i64 v = 0; v < vectors; ++v)
            sums[row * vectors + v] = hn::MulAdd(weight, step[v], sums[row * vectors + v]);
        }
      }
#pragma GCC unroll 2
      for (i64 v = 0; v < vectors; ++v) {
        Value own_energy = hn::Zero(D());
#pragma GCC unroll 8
        for (i64 row = 0; row < BAND_ROWS; ++row) {
          const Value result =
              hn::MulAdd(gain, hn::LoadU(D(), samples + nearest[row] + v * lanes), sums[row * vectors + v]);
          hn::StoreU(result, D(), results + row * results_pitch + line + v * lanes);
          own_energy = hn::MulAdd(result, result, own_energy);
        }
        const auto used = static_cast<std::size_t>(std::clamp<i64>(lines_ - v * lanes, 0, lanes));
        energy = energy + hn::IfThenElseZero(hn::FirstN(D(), used), own_energy);
      }
    }
    if (pass_.checks_samples) is_flagged_ |= suggests_nonfinite(hn::GetLane(hn::SumOfLanes(D(), energy)));
  }

  const BandStrips<Real>& strips_;
  const BandPass& pass_;
  const BandPiece& piece_;
  Offsets start_;
  i64 lines_;
  i64 next_lines_;
  i64 pitch_;
  Real* samples_;
  Real* results_;
  Real* turned_;
  bool is_flagged_ = false;
};

bool filter_f32_piece(const BandStrips<f32>& strips, const BandPiece& piece, const Offsets& start, i64 lines,
                      i64 next_lines, f32* memory) {
  return BandTile<f32>(strips, piece, start, lines, next_lines, memory).filter();
}

bool filter_f64_piece(const BandStrips<f64>& strips, const BandPiece& piece, const Offsets& start, i64 lines,
                      i64 next_lines, f64* memory) {
  return BandTile<f64>(strips, piece, start, lines, next_lines, memory).filter();
}

}  // namespace voxpace::gaussian_detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxpace::gaussian_detail {

BandPiece::BandPiece(const BandPass& pass, i64 first_block, i64 blocks)
    : first_result(first_block * BAND_ROWS),
      results(std::min(blocks * BAND_ROWS, pass.line.extent - first_result)) {
  const i64 start = pass.first + pass.band.start_of(first_block);
  std::vector<i64> positions(pass.band.window_of(ceil_div(results, BAND_ROWS)));
  for (i64 i = 0; i < std::ssize(positions); ++i) positions[i] = repeated_anywhere(&pass.border, start + i);
  // Only a window that wraps round holds more than one run.
  auto [low, high] = std::ranges::minmax(positions);
  if (high - low >= std::ssize(positions)) {
    low = std::max<i64>(start, 0);
    high = std::min(start + std::ssize(positions), pass.border.length) - 1;
  }
  // A run that starts on a cache line is read faster.
  low -= low % run_alignment;
  first = low;
  count = std::max<i64>(high - low + 1, 0);
  if (pass.border.is_constant != 0) strays.push_back(-1);
  rows.reserve(positions.size());
  for (i64 i = 0; i < std::ssize(positions); ++i) {
    const bool is_in_run = positions[i] >= low && positions[i] <= high;
    if (!is_in_run) strays.push_back(positions[i]);
    const i64 row = is_in_run ? positions[i] - low : count + std::ssize(strays) - 1;
    rows.push_back(static_cast<i32>(is_constant_at(&pass.border, start + i) ? count : row));
  }
}

HWY_EXPORT(filter_f32_piece);
HWY_EXPORT(filter_f64_piece);

bool filter_piece(const BandStrips<f32>& strips, const BandPiece& piece, const Offsets& start, i64 lines,
                  i64 next_lines, f32* memory) {
  return HWY_DYNAMIC_DISPATCH(filter_f32_piece)(strips, piece, start, lines, next_lines, memory);
}

bool filter_piece(const BandStrips<f64>& strips, const BandPiece& piece, const Offsets& start, i64 lines,
                  i64 next_lines, f64* memory) {
  return HWY_DYNAMIC_DISPATCH(filter_f64_piece)(strips, piece, start, lines, next_lines, memory);
}

}  // namespace voxpace::gaussian_detail
#endif
