// The values of a small cell are gathered and sorted. A large one is searched with histograms; see
// quantiles.h.

#include <algorithm>
#include <atomic>
#include <functional>
#include <limits>
#include <numeric>
#include <type_traits>
#include <utility>

#include "core/system/recycled.hpp"
#include "ops/measure/labels/cpu/blocks.hpp"
#include "ops/measure/labels/passes.hpp"
#include "ops/measure/labels/values.hpp"

namespace voxpace::labels_detail {
namespace {

constexpr i64 block_pixels = 1 << 18;
// Each quantile adds to the cost of histograms, but hardly to that of sorting.
constexpr i64 small_count_per_quantile = 1 << 12;
constexpr i64 most_small_count = 1 << 18;
// Cells are taken in batches of so many gathered values and bins, each with reads of its own.
constexpr i64 most_elements_per_batch = 1 << 25;
// More bins than this in all would cost more than the rounds that they save.
constexpr i64 ample_bins = 1 << 21;
constexpr i32 fewest_bin_bits = 6;
constexpr i32 most_bin_bits = 11;

/// Adds to a counter that other threads may have too, and returns what it held.
template <class Count>
Count add_to(Count& counter, Count term, bool is_shared) {
  return is_shared ? std::atomic_ref(counter).fetch_add(term, std::memory_order_relaxed)
                   : std::exchange(counter, counter + term);
}

/// NaN sorts last.
template <class Bits>
void to_ordered_bits(const ScanlineValues& samples, Bits* ordered) {
  visit_stored(samples.dtype, [&]<class T>(T) {
    using Promoted = std::conditional_t<sizeof(T) < 4, i32, T>;
    if constexpr (sizeof(Promoted) == sizeof(Bits)) {
      const auto convert = [first = reinterpret_cast<const T*>(samples.first), length = samples.length,
                            ordered](auto step) {
        for (i32 i = 0; i < length; ++i) {
          const Promoted value = +number_in(first[i * step]);
          ordered[i] = ordered_bits(value) | (value != value ? ~Bits{0} : 0);
        }
      };
      samples.step == 1 ? convert(std::integral_constant<i64, 1>()) : convert(samples.step);
    }
  });
}

/// Leaves the values at the ranks of the quantiles where sorting would put them.
template <class Bits>
void sort_enough(std::span<Bits> values, i64 valid, std::span<const f64> fractions) {
  constexpr std::size_t most_by_counting = 32;
  if (values.size() <= most_by_counting) {
    // No branch depends on the values. Equal ones share a place, and the others that they need are left at 0.
    std::array<Bits, most_by_counting> sorted{};
    for (const Bits value : values)
      sorted[std::ranges::count_if(values, [value](Bits other) { return other < value; })] = value;
    std::inclusive_scan(sorted.begin(), sorted.begin() + values.size(), values.begin(), std::ranges::max);
  } else if (fractions.size() == 1) {
    const auto upper = values.begin() + rank_of_quantile(f64_bits(fractions[0]), valid, 1);
    std::ranges::nth_element(values, upper);
    if (upper != values.begin()) std::iter_swap(upper - 1, std::max_element(values.begin(), upper));
  } else {
    std::ranges::sort(values);
  }
}

/// Cells are numbered here by plane and then by row, so that a batch reads few planes.
template <class Bits>
class Batch {
 public:
  /// Takes as many cells from `first` on as there is room for.
  Batch(Job& job, const Layout& layout, const QuantileSearch& search, Statistics& statistics, i64 first)
      : job_(job), layout_(layout), fractions_(search.fractions), statistics_(statistics), first_(first) {
    const i64 small_count = std::min(small_count_per_quantile * std::ssize(fractions_), most_small_count);
    i64 small_values = 0;
    for (i64 cell = first;
         cell < rows_ * layout.planes &&
         small_values + (std::ssize(large_) * sides_ << fewest_bin_bits) < most_elements_per_batch;
         ++cell) {
      const CellStats& stats = statistics.cells[index_of(cell)];
      if (cell % rows_ == search.skipped_row || stats.valid == 0) {
        places_.push_back(nowhere);
      } else if (stats.count <= small_count) {
        places_.push_back(std::exchange(small_values, small_values + stats.count));
      } else {
        places_.push_back(~std::ssize(large_));
        large_.push_back(cell);
      }
    }
    gathered_ = recycled_array(dtype_of<Bits>, {small_values});
    const i64 bins_per_side = ample_bins / std::max<i64>(std::ssize(large_) * sides_, 1);
    bin_bits_ = std::clamp(static_cast<i32>(std::bit_width(static_cast<u64>(bins_per_side))), fewest_bin_bits,
                           most_bin_bits);
  }

  i64 end() const { return first_ + std::ssize(places_); }

  void run() {
    brackets_.resize(large_.size() * sides_);
    u64 widths = 0;
    for (i64 side = 0; side < std::ssize(brackets_); side += SIDES) {
      open_brackets(&brackets_[side], &statistics_.cells[index_of(large_[side / sides_])],
                    f64_bits(fractions_[side % sides_ / SIDES]), /*is_skipped=*/false);
      widths |= brackets_[side].width;
    }
    const i64 rounds = std::max<i64>(ceil_div(static_cast<i64>(std::bit_width(widths)), bin_bits_), 1);
    for (i64 round = 0; round < rounds; ++round) narrow(read(round == 0, 1 / static_cast<double>(rounds)));
    for (i64 side = 0; side < std::ssize(brackets_); ++side)
      statistics_.ranked[index_of(large_[side / sides_]) * sides_ + side % sides_] = brackets_[side].low;
    sort_gathered();
  }

 private:
  static constexpr i64 nowhere = std::numeric_limits<i64>::max();

  /// Among the statistics.
  i64 index_of(i64 cell) const { return cell % rows_ * layout_.planes + cell / rows_; }

  void count_run(std::span<const Bits> values, i64 large, u64* bins, bool are_shared) const {
    for (i64 side = large * sides_; side < (large + 1) * sides_; ++side) {
      const auto [low, width, rank, count] = brackets_[side];
      if (width == 0 || (side % SIDES == 1 && low == brackets_[side - 1].low)) continue;
      const i32 shift = shift_of(width, bin_bits_);
      u64* const histogram = bins + (side << bin_bits_);
      for (const u64 value : values) {
        if (value - low <= width) add_to<u64>(histogram[(value - low) >> shift], 1, are_shared);
      }
    }
  }

  void gather_run(std::span<const Bits> values, i64& place) {
    const i64 start = add_to<i64>(place, std::ssize(values), threads_ > 1);
    // It fits, unless the labels were changed during the call.
    if (start + std::ssize(values) > gathered_.size()) return;
    for (Bits* next = gathered_.data<Bits>() + start; const Bits value : values) *next++ = value;
  }

  /// Gives histograms [copy][large cell][side][bin]. Threads get copies of their own as far as there is room.
  Array read(bool gathers, double share) {
    const i64 bin_count = std::ssize(brackets_) << bin_bits_;
    const i64 copies = std::clamp<i64>(4 * ample_bins / std::max<i64>(bin_count, 1), 1, threads_);
    Array bins = job_.allocate_zeros(DType::uint64, {copies, bin_count});
    const Scanlines scanlines(layout_.pixels_without_positions(), block_pixels);
    const Axes plane_order = layout_.plane_order();
    const i64 planes = (end() - 1) / rows_ + 1 - first_ / rows_;
    job_.parallel_for(scanlines.blocks() * planes, share, [&](i64 task, int worker) {
      const i64 plane = first_ / rows_ + task % planes;
      const i64 own_plane = plane_order.offsets(plane)[0];
      u64* const mine = bins.data<u64>() + worker % copies * bin_count;
      KeyBands bands;
      Runs runs;
      std::array<Bits, longest_scanline> ordered;
      scanlines.for_each_in(task / planes, [&](const Scanline& scanline) {
        bands.find_runs_in(layout_.keys, scanlines, scanline, runs);
        to_ordered_bits(values_of(layout_, scanlines, scanline, own_plane, 1), ordered.data());
        for (i32 run = 0; run < runs.count; ++run) {
          const i64 cell = plane * rows_ + layout_.labels.row_of(runs.keys[run]) - first_;
          if (cell < 0 || cell >= std::ssize(places_)) continue;
          const std::span<const Bits> values(&ordered[runs.starts[run]], runs.length(run));
          const i64 place = std::atomic_ref(places_[cell]).load(std::memory_order_relaxed);
          if (place < 0) {
            count_run(values, ~place, mine, copies < threads_);
          } else if (gathers && place != nowhere) {
            gather_run(values, places_[cell]);
          }
        }
      });
    });
    return bins;
  }

  void narrow(const Array& bins) {
    const i64 pair_bins = i64{SIDES} << bin_bits_;
    job_.parallel_for(std::ssize(large_), 0, [&](i64 large, int) {
      for (i64 side = large * sides_; side < (large + 1) * sides_; side += SIDES) {
        u64* const total = bins.data<u64>() + (side << bin_bits_);
        for (i64 copy = 1; copy < bins.shape()[0]; ++copy)
          std::transform(total, total + pair_bins, total + copy * bins.shape()[1], total, std::plus());
        narrow_brackets(&brackets_[side], total, bin_bits_);
      }
    });
  }

  void sort_gathered() {
    constexpr i64 most_cells_per_task = 128;
    const i64 tasks = std::max(ceil_div(gathered_.size(), block_pixels / 4),
                               ceil_div(std::ssize(places_), most_cells_per_task));
    job_.parallel_for(tasks, 0, [&](i64 task, int) {
      for (i64 cell = std::ssize(places_) * task / tasks; cell < std::ssize(places_) * (task + 1) / tasks;
           ++cell) {
        const i64 index = index_of(first_ + cell);
        const CellStats& stats = statistics_.cells[index];
        // Gathering has moved the place to the end of the cell's values.
        const i64 stop = places_[cell];
        if (stop < stats.count || stop > gathered_.size()) continue;
        const std::span values(gathered_.data<Bits>() + stop - stats.count,
                               static_cast<std::size_t>(stats.count));
        sort_enough(values, stats.valid, fractions_);
        for (i32 side = 0; side < sides_; ++side) {
          statistics_.ranked[index * sides_ + side] =
              values[rank_of_quantile(f64_bits(fractions_[side / SIDES]), stats.valid, side % SIDES)];
        }
      }
    });
  }

  Job& job_;
  const Layout& layout_;
  std::span<const f64> fractions_;
  Statistics& statistics_;
  i64 first_;
  i64 threads_ = job_.threads();
  i64 rows_ = layout_.labels.count();
  /// Of all a cell's quantiles.
  i64 sides_ = SIDES * std::ssize(fractions_);
  /// For each cell, where its next value is gathered, or the complement of its number among the large ones.
  std::vector<i64> places_;
  Array gathered_;
  std::vector<i64> large_;
  std::vector<Bracket> brackets_;
  i32 bin_bits_;
};

template <class Bits>
void find_in_batches(Job& job, const Layout& layout, const QuantileSearch& search, Statistics& statistics) {
  const i64 cells = std::ssize(statistics.cells);
  for (i64 first = 0; first < cells;) {
    Batch<Bits> batch(job, layout, search, statistics, first);
    const Progress::Stage stage(
        job.progress(), search.share * static_cast<double>(batch.end() - first) / static_cast<double>(cells));
    batch.run();
    first = batch.end();
  }
}

}  // namespace

void quantiles_on_cpu(Job& job, const Layout& layout, const QuantileSearch& search, Statistics& statistics) {
  (size_of(layout.values.dtype()) == 8 ? find_in_batches<u64> : find_in_batches<u32>)(job, layout, search,
                                                                                      statistics);
}

}  // namespace voxpace::labels_detail
