#include "ops/filter/gaussian/cpu/band.hpp"

#include <hwy/cache_control.h>

#include <algorithm>
#include <array>
#include <numeric>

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
        row_bytes_(round_up(row_bytes, cache_line)),
        per_turn_(ceil_div(rows * ceil_div(row_bytes, cache_line), turns) * cache_line) {}

  HWY_INLINE void take_turn() {
    for (i64 left = per_turn_; left > 0 && rows_left_ > 0;) {
      const i64 end = std::min(done_ + left, row_bytes_);
      for (i64 i = done_; i < end; i += cache_line) hwy::Prefetch(row_ + i);
      left -= end - done_;
      done_ = end < row_bytes_ ? end : 0;
      if (done_ == 0 && --rows_left_ > 0) row_ += pitch_;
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
  static constexpr i64 most_vectors = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 2 : 1;
  static constexpr i64 lines_at_once = most_vectors * lanes;

 public:
  BandTile(const BandStrips<Real>& strips, const BandPiece<Real>& piece, const Strip& strip,
           const Strip& next, Real* memory)
      : strips_(strips),
        pass_(strips.pass),
        piece_(piece),
        start_(strip.start),
        lines_(strip.lines),
        next_(next),
        pitch_(is_packed(source) ? lines_ : strips.pitch),
        results_pitch_(is_packed(target) ? lines_ : strips.pitch),
        samples_(memory),
        results_(samples_ + (round_up(piece.count, lanes) + std::ssize(piece.strays)) * strips.pitch),
        turned_(results_ + round_up(piece.results, std::max<i64>(lanes, BAND_ROWS)) * strips.pitch) {}

  bool filter() {
    gather();
    const Band& band = pass_.band;
    const bool is_side_by_side = lies_side_by_side(target);
    // The next strip, and this one's results, are runs too short for the processor to foresee.
    const i64 blocks = ceil_div(piece_.results, BAND_ROWS);
    const i64 turns = blocks * ceil_div(lines_, lines_at_once);
    next_samples_ = runs_of(strips_.from, source, next_, piece_.first, piece_.count, turns);
    const i64 ahead = is_side_by_side && lines_ >= lanes ? BAND_ROWS : 0;
    next_results_ =
        runs_of(strips_.to, target, {start_, lines_}, piece_.first_result + ahead, piece_.results, turns);
    for (i64 block = 0; block < blocks; ++block) {
      const auto& [first_row, steps, folded_table] = piece_.blocks[block];
      const Real* table = folded_table.empty() ? &strips_.table[band.table_of(block)] : folded_table.data();
      const i32* rows = piece_.rows.data() + first_row;
      const i64 first = piece_.first_result + block * BAND_ROWS;
      const i64 count = std::min<i64>(piece_.results - block * BAND_ROWS, BAND_ROWS);
      Real* in_place = strips_.to.in_place(offset_of(target, 0, first), strips_.spacing[target]);
      if (in_place != nullptr && count == BAND_ROWS && lines_ >= lines_at_once) {
        multiply(table, rows, steps, in_place, pass_.line.stride[target]);
      } else if (is_side_by_side && !is_packed(target)) {
        multiply(table, rows, steps, results_, results_pitch_);
        for (i64 i = 0; i < count; ++i) write_row(results_ + i * results_pitch_, first + i);
      } else {
        multiply(table, rows, steps, results_ + block * BAND_ROWS * results_pitch_, results_pitch_);
      }
    }
    if (is_packed(target)) {
      strips_.to.write(offset_of(target, 0, piece_.first_result), 1, piece_.results * lines_, results_);
    } else if (!is_side_by_side) {
      write_turned();
    }
    return is_flagged_;
  }

 private:
  bool lies_side_by_side(Operand operand) const {
    return strips_.spacing[operand] == 1 ||
           std::abs(strips_.spacing[operand]) < std::abs(pass_.line.stride[operand]);
  }

  /// Rows that are shorter than a vector and have no gaps stay so in the buffer, and are copied as one run.
  /// The spare lanes of each row fall on the next.
  bool is_packed(Operand operand) const {
    return lines_ < lanes && strips_.spacing[operand] == 1 && pass_.line.stride[operand] == lines_;
  }

  i64 offset_of(Operand operand, i64 line, i64 position) const {
    return start_[operand] + line * strips_.spacing[operand] + position * pass_.line.stride[operand];
  }

  /// For `count` positions of some lines. It does nothing if they form no runs.
  Prefetcher runs_of(const Samples<Real>& array, Operand operand, const Strip& strip, i64 first, i64 count,
                     i64 turns) const {
    const i64 stride = pass_.line.stride[operand];
    const i64 spacing = strips_.spacing[operand];
    if (strip.lines == 0 || count == 0 || (spacing != 1 && stride != 1)) return {};
    const std::byte* start = array.address(strip.start[operand] + first * stride);
    const i64 bytes = array.element_bytes();
    const auto [runs, pitch, run] =
        spacing == 1 ? std::array{count, stride, strip.lines} : std::array{strip.lines, spacing, count};
    return pitch == run ? Prefetcher(start, 1, 0, runs * run * bytes, turns)
                        : Prefetcher(start, runs, pitch * bytes, run * bytes, turns);
  }

  /// For at least a vector of lines.
  HWY_INLINE void copy_row(const Real* from, Real* to) const {
    const i64 last = lines_ - lanes;
    for (i64 i = 0; i < last; i += lanes) hn::StoreU(hn::LoadU(D(), from + i), D(), to + i);
    hn::StoreU(hn::LoadU(D(), from + last), D(), to + last);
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
    if (is_packed(source)) {
      strips_.from.read(offset_of(source, 0, piece_.first), 1, piece_.count * lines_, samples_);
    } else if (lies_side_by_side(source)) {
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
  // of Real. The last square overlaps the one before. Lines that follow each other are copied as one run.

  void read_turned() {
    const i64 count = std::max(piece_.count, lanes);
    const i64 stride = pass_.line.stride[source];
    for (i64 line = 0; line < lines_; line += lanes) {
      const i64 used = std::min(lanes, lines_ - line);
      const Real* from = strips_.from.in_place(offset_of(source, line, piece_.first), stride);
      i64 from_pitch = strips_.spacing[source];
      if (from == nullptr || used < lanes || piece_.count < lanes) {
        const i64 joined = from_pitch == piece_.count * stride ? used : 1;
        for (i64 i = 0; i < used; i += joined) {
          strips_.from.read(offset_of(source, line + i, piece_.first), stride, joined * piece_.count,
                            turned_ + i * piece_.count);
        }
        from = turned_;
        from_pitch = piece_.count;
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
        transpose(results_ + at * results_pitch_ + line, results_pitch_, (is_direct ? to : turned_) + at,
                  is_direct ? strips_.spacing[target] : piece_.results);
      }
      const i64 joined = strips_.spacing[target] == piece_.results * stride ? used : 1;
      for (i64 i = 0; i < used && !is_direct; i += joined) {
        strips_.to.write(offset_of(target, line + i, piece_.first_result), stride, joined * piece_.results,
                         turned_ + i * piece_.results);
      }
    }
  }

  /// One block, whose window has these rows. The last lines at once overlap those before.
  template <i64 vectors = most_vectors>
  HWY_NOINLINE void multiply(const Real* table, const i32* rows, i64 steps, Real* results,
                             i64 results_pitch) {
    if constexpr (vectors > 1) {
      if (lines_ <= lanes) return multiply<1>(table, rows, steps, results, results_pitch);
    }
    const i64 pitch = pitch_;
    const Value gain = hn::Set(D(), static_cast<Real>(pass_.band.gain));
    i64 nearest[BAND_ROWS];
    for (i64 row = 0; row < BAND_ROWS; ++row) nearest[row] = rows[static_cast<i32>(table[row])] * pitch;
    Value energy = hn::Zero(D());
    for (i64 next = 0; next < lines_; next += lines_at_once) {
      const i64 line = std::max<i64>(std::min(next, lines_ - lines_at_once), 0);
      const Real* samples = samples_ + line;
      next_samples_.take_turn();
      next_results_.take_turn();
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
    if (pass_.checks_samples)
      is_flagged_ |= !hn::AllTrue(D(), hn::Lt(energy, hn::Set(D(), least_suspect_energy<Real>)));
  }

  const BandStrips<Real>& strips_;
  const BandPass& pass_;
  const BandPiece<Real>& piece_;
  Offsets start_;
  i64 lines_;
  const Strip& next_;
  i64 pitch_;
  i64 results_pitch_;
  Real* samples_;
  Real* results_;
  Real* turned_;
  Prefetcher next_samples_, next_results_;
  bool is_flagged_ = false;
};

bool filter_f32_piece(const BandStrips<f32>& strips, const BandPiece<f32>& piece, const Strip& strip,
                      const Strip& next, f32* memory) {
  return BandTile<f32>(strips, piece, strip, next, memory).filter();
}

bool filter_f64_piece(const BandStrips<f64>& strips, const BandPiece<f64>& piece, const Strip& strip,
                      const Strip& next, f64* memory) {
  return BandTile<f64>(strips, piece, strip, next, memory).filter();
}

}  // namespace voxpace::gaussian_detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxpace::gaussian_detail {

template <class Real>
BandPiece<Real>::BandPiece(const BandPass& pass, i64 first_block, i64 block_count)
    : first_result(first_block * BAND_ROWS),
      results(std::min(block_count * BAND_ROWS, pass.line.extent - first_result)) {
  const i64 start = pass.first + pass.band.start_of(first_block);
  std::vector<i64> positions(pass.band.window_of(ceil_div(results, BAND_ROWS)));
  std::iota(positions.begin(), positions.end(), start);
  const bool is_inner = start >= 0 && positions.back() < pass.border.length;
  for (i64 i = 0; i < std::ssize(positions) && !is_inner; ++i)
    positions[i] = repeated_anywhere(&pass.border, start + i);
  // Only a window that wraps round holds more than one run.
  auto [low, high] =
      is_inner ? std::ranges::minmax_result{start, positions.back()} : std::ranges::minmax(positions);
  if (high - low >= std::ssize(positions)) {
    low = std::max<i64>(start, 0);
    high = std::min(start + std::ssize(positions), pass.border.length) - 1;
  }
  // A run that starts on a cache line is read faster.
  low -= low % run_alignment;
  first = low;
  count = std::max<i64>(high - low + 1, 0);
  if (pass.border.is_constant != 0) strays.push_back(-1);
  rows.resize(positions.size());
  std::iota(rows.begin(), rows.end(), is_inner ? static_cast<i32>(start - low) : 0);
  for (i64 i = 0; i < std::ssize(positions) && !is_inner; ++i) {
    const bool is_in_run = positions[i] >= low && positions[i] <= high;
    if (!is_in_run) strays.push_back(positions[i]);
    const i64 row = is_in_run ? positions[i] - low : count + std::ssize(strays) - 1;
    rows[i] = static_cast<i32>(is_constant_at(&pass.border, start + i) ? count : row);
  }

  const Band& band = pass.band;
  blocks.reserve(ceil_div(results, BAND_ROWS));
  for (i64 i = 0; i * BAND_ROWS < results; ++i) {
    blocks.push_back({band.start_of(i), band.steps});
    if (!is_inner) fold(pass, start + band.start_of(i), blocks.back(), &band.table[band.table_of(i)]);
  }
}

template <class Real>
void BandPiece<Real>::fold(const BandPass& pass, i64 first_position, Block& block, const double* table) {
  const Border& border = pass.border;
  const bool wraps = border.slope > 0;
  if (wraps || (is_inside(&border, first_position) && is_inside(&border, first_position + block.steps)))
    return;
  // Neighbours in the window are the same place or neighbours here. A constant border is one place at each
  // end.
  std::vector<i64> places(block.steps + 1);
  for (i64 i = 0; i <= block.steps; ++i) {
    const i64 row = rows[block.first_row + i];
    places[i] = border.is_constant != 0 ? std::clamp<i64>(first_position + i, -1, border.length) : row;
  }
  const auto [low, high] = std::ranges::minmax(places);
  if (4 * (high - low) > 3 * block.steps) return;

  std::vector<double> folded((1 + high - low) * BAND_ROWS);
  for (i64 y = 0; y < BAND_ROWS; ++y)
    folded[y] = static_cast<double>(places[static_cast<i64>(table[y])] - low);
  for (i64 i = 0; i < block.steps; ++i) {
    const auto direction = static_cast<double>(places[i + 1] - places[i]);
    const i64 step = std::min(places[i], places[i + 1]) - low;
    for (i64 y = 0; y < BAND_ROWS && direction != 0; ++y)
      folded[(1 + step) * BAND_ROWS + y] += direction * table[(1 + i) * BAND_ROWS + y];
  }
  const i64 first_row = std::ssize(rows);
  rows.resize(first_row + high - low + 1);
  for (i64 i = 0; i <= block.steps; ++i) rows[first_row + places[i] - low] = rows[block.first_row + i];
  block = {first_row, high - low, {folded.begin(), folded.end()}};
}

template struct BandPiece<f32>;
template struct BandPiece<f64>;

HWY_EXPORT(filter_f32_piece);
HWY_EXPORT(filter_f64_piece);

bool filter_piece(const BandStrips<f32>& strips, const BandPiece<f32>& piece, const Strip& strip,
                  const Strip& next, f32* memory) {
  return HWY_DYNAMIC_DISPATCH(filter_f32_piece)(strips, piece, strip, next, memory);
}

bool filter_piece(const BandStrips<f64>& strips, const BandPiece<f64>& piece, const Strip& strip,
                  const Strip& next, f64* memory) {
  return HWY_DYNAMIC_DISPATCH(filter_f64_piece)(strips, piece, strip, next, memory);
}

}  // namespace voxpace::gaussian_detail
#endif
