#include "ops/measure/labels/statistics/median.hpp"

#include <algorithm>
#include <numeric>

#include "ops/measure/labels/values.hpp"

namespace voxpace::labels_detail {
namespace {

constexpr i32 fewest_bin_bits = 3;
constexpr i32 most_bin_bits = 11;
constexpr i64 bins_per_task = 1 << 18;

class MedianSearch {
 public:
  MedianSearch(Job& job, const std::vector<CellStats>& cells, i64 useful_bins) : job_(job) {
    const i64 middles = std::max<i64>(MIDDLES * std::ssize(cells), 1);
    const i64 bins_per_middle = std::min(ample_median_bins, useful_bins) / middles;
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

std::vector<f64> find_medians(Job& job, DType dtype, const std::vector<CellStats>& cells, i64 useful_bins,
                              double share, FunctionRef<Array(const MedianRound&)> count) {
  MedianSearch search(job, cells, useful_bins);
  search.run(share, count);
  return search.medians(dtype);
}

}  // namespace voxpace::labels_detail
