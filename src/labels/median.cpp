// Exact medians without a sorted copy of the data. Each cell's two middle values start bracketed by its
// extremes, and each read narrows every bracket to one bin of a histogram. NaN lies outside all brackets.

#include <algorithm>
#include <atomic>
#include <numeric>

#include "kernels/labels_median.hpp"
#include "labels/cpu_chunks.hpp"
#include "labels/ledger.hpp"
#include "labels/numbers.hpp"

namespace voxpace::labels_detail {
namespace {

#include "labels/median.h"

constexpr i32 fewest_bin_bits = 3;
constexpr i32 most_bin_bits = 11;
constexpr i64 ample_bins = 1 << 21;
constexpr i64 chunk_pixels = 1 << 18;
constexpr i64 bins_per_task = 1 << 18;
// Values may all be outside their brackets, or all in one bin.
constexpr double dearest_values = 32;

class Search {
 public:
  Search(Job& job, const Scene& scene, const std::vector<Tally>& cells) : job_(job), scene_(scene) {
    const i64 middles = std::max<i64>(MIDDLES * std::ssize(cells), 1);
    const i64 useful_bins = std::min(ample_bins, scene.values.size()) / middles;
    bin_bits_ = std::clamp(static_cast<i32>(std::bit_width(static_cast<u64>(useful_bins))), fewest_bin_bits,
                           most_bin_bits);
    for (const Tally& cell : cells) {
      for (const i64 rank : {(cell.valid - 1) / 2, cell.valid / 2}) {
        const bool is_known = cell.valid <= MIDDLES;
        brackets_.push_back(is_known ? Bracket{rank == 0 ? cell.least : cell.greatest, 0, 0}
                                     : bracket(cell.least, cell.greatest - cell.least));
        ranks_.push_back(static_cast<u64>(rank));
      }
    }
  }

  void run(double share) {
    u64 widths = 0;
    for (const Bracket& each : brackets_) widths |= each.width;
    const i64 rounds = ceil_div(static_cast<i64>(std::bit_width(widths)), bin_bits_);
    for (i64 round = 0; round < rounds; ++round) {
      const double part = share / static_cast<double>(rounds);
      narrow(job_.on_gpu() ? count_on_gpu(part) : count_on_cpu(part));
    }
  }

  std::vector<f64> medians() const {
    std::vector<f64> medians(brackets_.size() / MIDDLES);
    visit_held(scene_.values.dtype(), [&]<class Held>(Held) {
      for (std::size_t cell = 0; cell < medians.size(); ++cell) {
        const auto lower = value_with_order<Held>(brackets_[MIDDLES * cell].low);
        const auto upper = value_with_order<Held>(brackets_[MIDDLES * cell + 1].low);
        if constexpr (std::is_integral_v<Held>) {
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

  i64 bin_count() const { return std::ssize(brackets_) << bin_bits_; }

  Array count_on_gpu(double share) const {
    const Array bins = job_.allocate_zeros(DType::uint64, {1, bin_count()});
    const PreparedLabels::DeviceTable& table = scene_.labels.device_table();
    job_.launch(with_types_of(scene_, {kernels::labels_median, "count_in_brackets", MEDIAN_GROUP_SIZE}),
                {.tiles = ceil_div(scene_.keys.size(), i64{MEDIAN_GROUP_SIZE} * MEDIAN_PIXELS_PER_ITEM) *
                          scene_.planes,
                 .dearest = dearest_values,
                 .share = share},
                scene_.keys, scene_.values, scene_.pixels_without_positions().table(), scene_.keys.size(),
                scene_.planes, scene_.plane_stride, table.entries, table.rows, table.bits,
                job_.upload<Bracket>(brackets_), bin_bits_, bins);
    return job_.fetch(bins);
  }

  /// Threads get histograms of their own as far as there is room.
  Array count_on_cpu(double share) const {
    const i64 copies = std::clamp<i64>(4 * ample_bins / bin_count(), 1, job_.threads());
    const Array bins = job_.allocate_zeros(DType::uint64, {copies, bin_count()});
    const Pieces pieces(scene_.pixels_without_positions(), chunk_pixels);
    const i64 key_bytes = size_of(scene_.keys.dtype());
    job_.parallel_for(pieces.chunks() * scene_.planes, share, [&](i64 task, int worker) {
      const i64 plane = task % scene_.planes;
      u64* const mine = bins.data<u64>() + worker % copies * bin_count();
      Runs runs;
      pieces.for_each_in(task / scene_.planes, [&](const Piece& piece) {
        find_runs(scene_.keys.data() + piece.at[of_keys] * key_bytes, key_bytes,
                  pieces.step()[of_keys] * key_bytes, piece.length, runs);
        const Samples samples = samples_of(scene_, pieces, piece, plane, 1);
        std::array<u64, longest_piece> orders;
        visit_dtype(samples.dtype, [&]<class T>(T) {
          using Held = std::conditional_t<sizeof(T) < 4, i32, T>;
          for (i32 i = 0; i < piece.length; ++i)
            orders[i] = order_of<Held>(reinterpret_cast<const T*>(samples.first)[i * samples.step]);
        });
        for (i32 run = 0; run < runs.count; ++run) {
          count_run(std::span(&orders[runs.starts[run]], runs.starts[run + 1] - runs.starts[run]),
                    scene_.labels.row_of(runs.keys[run]) * scene_.planes + plane, mine,
                    copies < job_.threads());
        }
      });
    });
    return bins;
  }

  void count_run(std::span<const u64> orders, i64 cell, u64* bins, bool are_shared) const {
    for (i64 middle = cell * MIDDLES; middle < (cell + 1) * MIDDLES; ++middle) {
      const auto [low, width, shift] = brackets_[middle];
      if (width == 0 || owner_of(middle) != middle) continue;
      u64* const histogram = bins + (middle << bin_bits_);
      for (const u64 order : orders) {
        if (order - low > width) continue;
        u64& bin = histogram[(order - low) >> shift];
        are_shared ? std::atomic_ref(bin).fetch_add(1, std::memory_order_relaxed) : bin++;
      }
    }
  }

  /// A cell's two brackets are either apart or the same, and then the first has the histogram of both.
  i64 owner_of(i64 middle) const {
    const i64 first = middle - middle % MIDDLES;
    return brackets_[first].low == brackets_[middle].low ? first : middle;
  }

  /// `bins` are one or more histograms to be added up.
  void narrow(const Array& bins) {
    const i64 per_task = bins_per_task >> bin_bits_;
    const i64 middles = std::ssize(brackets_);
    job_.parallel_for(ceil_div(middles, per_task), 0, [&](i64 task, int) {
      // Backwards, so that an owner's bracket is the last to change.
      for (i64 middle = std::min((task + 1) * per_task, middles) - 1; middle >= task * per_task; --middle) {
        const auto [low, width, shift] = brackets_[middle];
        const u64* const histogram = bins.data<u64>() + (owner_of(middle) << bin_bits_);
        u64 bin = 0;
        for (; bin < width >> shift; ++bin) {
          u64 count = 0;
          for (i64 copy = 0; copy < bins.shape()[0]; ++copy) count += (histogram + copy * bin_count())[bin];
          if (ranks_[middle] < count) break;
          ranks_[middle] -= count;
        }
        brackets_[middle] =
            bracket(low + (bin << shift), std::min((u64{1} << shift) - 1, width - (bin << shift)));
      }
    });
  }

  Job& job_;
  const Scene& scene_;
  i32 bin_bits_;
  /// [cell][middle]
  std::vector<Bracket> brackets_;
  /// How many values in the bracket come before the middle one.
  std::vector<u64> ranks_;
};

}  // namespace

std::vector<f64> find_medians(Job& job, const Scene& scene, const std::vector<Tally>& cells, double share) {
  Search search(job, scene, cells);
  search.run(share);
  return search.medians();
}

}  // namespace voxpace::labels_detail
