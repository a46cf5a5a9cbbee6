#include "ops/measure/labels/statistics/median.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "kernels/labels_median.hpp"
#include "ops/measure/labels/cpu/blocks.hpp"
#include "ops/measure/labels/gpu/accumulator.hpp"
#include "ops/measure/labels/values.hpp"

namespace voxpace::labels_detail {
namespace {

constexpr i32 fewest_bin_bits = 3;
constexpr i32 most_bin_bits = 11;
constexpr i64 ample_bins = 1 << 21;
constexpr i64 block_pixels = 1 << 18;
constexpr i64 bins_per_task = 1 << 18;
// Values may all be outside their brackets, or all in one bin.
constexpr double worst_case_cost = 32;

/// A cell's two brackets are either apart or the same, and then the first has the histogram of both.
i64 owner_of(std::span<const Bracket> brackets, i64 middle) {
  const i64 first = middle - middle % MIDDLES;
  return brackets[first].low == brackets[middle].low ? first : middle;
}

void count_run(const MedianRound& round, std::span<const u64> orders, i64 cell, u64* bins, bool are_shared) {
  for (i64 middle = cell * MIDDLES; middle < (cell + 1) * MIDDLES; ++middle) {
    const auto [low, width, shift] = round.brackets[middle];
    if (width == 0 || owner_of(round.brackets, middle) != middle) continue;
    u64* const histogram = bins + (middle << round.bin_bits);
    for (const u64 order : orders) {
      if (order - low > width) continue;
      u64& bin = histogram[(order - low) >> shift];
      are_shared ? std::atomic_ref(bin).fetch_add(1, std::memory_order_relaxed) : bin++;
    }
  }
}

Array count_on_gpu(Job& job, const Layout& layout, const MedianRound& round) {
  const Array bins = job.allocate_zeros(DType::uint64, {1, round.bin_count()});
  const PreparedLabels::DeviceTable& table = layout.labels.device_table();
  job.launch(
      with_types_of(layout, {kernels::labels_median, "count_in_brackets", MEDIAN_GROUP_SIZE}),
      {.tiles = ceil_div(layout.keys.size(), i64{MEDIAN_GROUP_SIZE} * MEDIAN_PIXELS_PER_ITEM) * layout.planes,
       .dearest = worst_case_cost,
       .order = gpu::Order::shuffled_if_cut,
       .share = round.share},
      layout.keys, layout.values, layout.pixels_without_positions().table(), layout.keys.size(),
      layout.planes, layout.plane_stride, table.entries, table.rows, table.bits,
      job.upload<Bracket>(round.brackets), round.bin_bits, bins);
  return job.to_host(bins);
}

/// Threads get histograms of their own as far as there is room.
Array count_on_cpu(Job& job, const Layout& layout, const MedianRound& round) {
  const i64 copies = std::clamp<i64>(4 * ample_bins / round.bin_count(), 1, job.threads());
  const Array bins = job.allocate_zeros(DType::uint64, {copies, round.bin_count()});
  const Scanlines scanlines(layout.pixels_without_positions(), block_pixels);
  const i64 key_bytes = size_of(layout.keys.dtype());
  job.parallel_for(scanlines.blocks() * layout.planes, round.share, [&](i64 task, int worker) {
    const i64 plane = task % layout.planes;
    u64* const mine = bins.data<u64>() + worker % copies * round.bin_count();
    Runs runs;
    scanlines.for_each_in(task / layout.planes, [&](const Scanline& scanline) {
      find_runs(layout.keys.bytes() + scanline.at[of_keys] * key_bytes, key_bytes,
                scanlines.step()[of_keys] * key_bytes, scanline.length, runs);
      const ScanlineValues samples = values_of(layout, scanlines, scanline, plane, 1);
      std::array<u64, longest_scanline> orders;
      visit_stored(samples.dtype, [&]<class T>(T) {
        using Promoted = std::conditional_t<sizeof(T) < 4, i32, T>;
        for (i32 i = 0; i < scanline.length; ++i)
          orders[i] =
              ordered_bits<Promoted>(number_in(reinterpret_cast<const T*>(samples.first)[i * samples.step]));
      });
      for (i32 run = 0; run < runs.count; ++run) {
        count_run(round, std::span(&orders[runs.starts[run]], runs.starts[run + 1] - runs.starts[run]),
                  layout.labels.row_of(runs.keys[run]) * layout.planes + plane, mine, copies < job.threads());
      }
    });
  });
  return bins;
}

class MedianSearch {
 public:
  MedianSearch(Job& job, const std::vector<CellStats>& cells, i64 useful_bins) : job_(job) {
    const i64 middles = std::max<i64>(MIDDLES * std::ssize(cells), 1);
    const i64 bins_per_middle = std::min(ample_bins, useful_bins) / middles;
    bin_bits_ = std::clamp(static_cast<i32>(std::bit_width(static_cast<u64>(bins_per_middle))),
                           fewest_bin_bits, most_bin_bits);
    for (const CellStats& cell : cells) {
      for (const i64 rank : {(cell.valid - 1) / 2, cell.valid / 2}) {
        const bool is_known = cell.valid <= MIDDLES;
        brackets_.push_back(is_known ? Bracket{rank == 0 ? cell.least : cell.greatest, 0, 0}
                                     : bracket(cell.least, cell.greatest - cell.least));
        ranks_.push_back(static_cast<u64>(rank));
      }
    }
  }

  void run(double share, FunctionRef<Array(const MedianRound&)> count) {
    u64 widths = 0;
    for (const Bracket& each : brackets_) widths |= each.width;
    const i64 rounds = ceil_div(static_cast<i64>(std::bit_width(widths)), bin_bits_);
    for (i64 round = 0; round < rounds; ++round)
      narrow(count({brackets_, bin_bits_, share / static_cast<double>(rounds)}));
  }

  std::vector<f64> medians(DType dtype) const {
    std::vector<f64> medians(brackets_.size() / MIDDLES);
    visit_promoted(dtype, [&]<class Promoted>(Promoted) {
      for (std::size_t cell = 0; cell < medians.size(); ++cell) {
        const auto lower = from_ordered_bits<Promoted>(brackets_[MIDDLES * cell].low);
        const auto upper = from_ordered_bits<Promoted>(brackets_[MIDDLES * cell + 1].low);
        if constexpr (std::is_integral_v<Promoted>) {
          // The halves are taken before rounding, which could cancel all of 64-bit values.
          medians[cell] =
              static_cast<f64>(std::midpoint(lower, upper)) + (((lower ^ upper) & 1) != 0 ? 0.5 : 0);
        } else {
          medians[cell] = std::midpoint<f64>(lower, upper);
        }
      }
    });
    return medians;
  }

 private:
  Bracket bracket(u64 low, u64 width) const {
    return {low, width, std::max(static_cast<i32>(std::bit_width(width)) - bin_bits_, 0)};
  }

  /// `bins` are one or more histograms to be added up.
  void narrow(const Array& bins) {
    const i64 per_task = bins_per_task >> bin_bits_;
    const i64 middles = std::ssize(brackets_);
    job_.parallel_for(ceil_div(middles, per_task), 0, [&](i64 task, int) {
      // Backwards, so that an owner's bracket is the last to change.
      for (i64 middle = std::min((task + 1) * per_task, middles) - 1; middle >= task * per_task; --middle) {
        const auto [low, width, shift] = brackets_[middle];
        const u64* const histogram = bins.data<u64>() + (owner_of(brackets_, middle) << bin_bits_);
        u64 bin = 0;
        for (; bin < width >> shift; ++bin) {
          u64 count = 0;
          for (i64 copy = 0; copy < bins.shape()[0]; ++copy)
            count += (histogram + copy * bins.shape()[1])[bin];
          if (ranks_[middle] < count) break;
          ranks_[middle] -= count;
        }
        brackets_[middle] =
            bracket(low + (bin << shift), std::min((u64{1} << shift) - 1, width - (bin << shift)));
      }
    });
  }

  Job& job_;
  i32 bin_bits_;
  /// [cell][middle]
  std::vector<Bracket> brackets_;
  /// How many values in the bracket come before the middle one.
  std::vector<u64> ranks_;
};

}  // namespace

Array count_in_brackets(Job& job, const Layout& layout, const MedianRound& round) {
  return job.on_gpu() ? count_on_gpu(job, layout, round) : count_on_cpu(job, layout, round);
}

std::vector<f64> find_medians(Job& job, DType dtype, const std::vector<CellStats>& cells, i64 useful_bins,
                              double share, FunctionRef<Array(const MedianRound&)> count) {
  MedianSearch search(job, cells, useful_bins);
  search.run(share, count);
  return search.medians(dtype);
}

}  // namespace voxpace::labels_detail
