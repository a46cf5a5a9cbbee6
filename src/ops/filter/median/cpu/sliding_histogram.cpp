#include "ops/filter/median/cpu/sliding_histogram.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "core/shape.hpp"

namespace voxpace::median_detail {
namespace {

/// The median is followed to a run of this many bins, and then found within it without a branch.
constexpr u32 run_bins = 16;
constexpr int digit_bits = 8;

/// The counts of one window, and the run of bins in which its median was last seen.
class Histogram {
 public:
  /// `counts` are all 0, and whole runs.
  Histogram(u32* counts, const u32* bins, std::span<const i64> taps)
      : counts_(counts), rank_(static_cast<u32>(taps.size() / 2)) {
    for (const i64 tap : taps) ++counts_[bins[tap]];
  }

  void exchange(const u32* from, std::span<const u32> leaving, const u32* to, const u32* entering) {
    for (std::size_t i = 0; i < leaving.size(); ++i) {
      const u32 old_bin = from[leaving[i]];
      const u32 new_bin = to[entering[i]];
      --counts_[old_bin];
      ++counts_[new_bin];
      below_ += static_cast<u32>(new_bin < run_) - static_cast<u32>(old_bin < run_);
    }
  }

  u32 median_bin() {
    while (below_ > rank_) {
      run_ -= run_bins;
      below_ -= in_run();
    }
    for (u32 inside = in_run(); below_ + inside <= rank_; inside = in_run()) {
      below_ += inside;
      run_ += run_bins;
    }
    u32 bin = run_;
    u32 passed = below_;
    for (const u32 count : std::span(counts_ + run_, run_bins - 1)) {
      passed += count;
      bin += static_cast<u32>(passed <= rank_);
    }
    return bin;
  }

 private:
  u32 in_run() const { return std::accumulate(counts_ + run_, counts_ + run_ + run_bins, u32{0}); }

  u32* counts_;
  u32 rank_;
  /// The run's first bin, and the samples in the bins before it.
  u32 run_ = 0;
  u32 below_ = 0;
};

}  // namespace

SlidingWindow::SlidingWindow(const Problem& problem, const Dims& padded) {
  const Dims strides = dense_strides(padded);
  taps = problem.taps(strides);
  std::vector<bool> is_tap(element_count(padded));
  for (const i64 tap : taps) is_tap[tap] = true;
  for (int axis = 0; axis < problem.rank(); ++axis) {
    Step& step = steps.emplace_back(Step{axis, strides[axis], {}, {}});
    for (const i64 tap : taps) {
      const i64 position = tap / step.stride % padded[axis];
      if (position + 1 == padded[axis] || !is_tap[tap + step.stride])
        step.front.push_back(static_cast<u32>(tap));
      if (position == 0 || !is_tap[tap - step.stride]) step.back.push_back(static_cast<u32>(tap));
    }
  }
  std::ranges::sort(steps, {}, [](const Step& step) { return std::pair(step.front.size(), step.stride); });
}

template <class Key>
void SlidingHistogram::assign_bins(std::span<const Key> keys) {
  Key lowest = keys[0];
  Key highest = keys[0];
  for (const Key key : keys) {
    lowest = std::min(lowest, key);
    highest = std::max(highest, key);
  }
  lowest_ = lowest;
  const u64 range = highest - lowest;
  bins_.resize(keys.size());
  if (range < keys.size()) {
    // Keys that lie close together need no sorting.
    for (std::size_t i = 0; i < keys.size(); ++i) bins_[i] = static_cast<u32>(keys[i] - lowest);
    bin_keys_.resize(range + 1);
    std::iota(bin_keys_.begin(), bin_keys_.end(), u64{0});
    return;
  }
  samples_.resize(keys.size());
  for (u32 i = 0; i < keys.size(); ++i) samples_[i] = {keys[i] - lowest_, i};
  bin_by_sorting(static_cast<int>(std::bit_width(range)));
}

/// A radix sort, from the lowest digit up.
void SlidingHistogram::bin_by_sorting(int key_bits) {
  sorted_.resize(samples_.size());
  for (int shift = 0; shift < key_bits; shift += digit_bits) {
    std::array<u32, 1 << digit_bits> next{};
    const auto digit = [&](const Sample& sample) { return (sample.key >> shift) % next.size(); };
    for (const Sample& sample : samples_) ++next[digit(sample)];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), u32{0});
    for (const Sample& sample : samples_) sorted_[next[digit(sample)]++] = sample;
    samples_.swap(sorted_);
  }
  bin_keys_.resize(samples_.size());
  u32 bin = 0;
  u64 previous = 0;
  for (const Sample& sample : samples_) {
    bin += static_cast<u32>(sample.key != previous);
    bin_keys_[bin] = previous = sample.key;
    bins_[sample.place] = bin;
  }
  bin_keys_.resize(bin + 1);
}

template <class Key>
void SlidingHistogram::filter(const SlidingWindow& window, const Dims& shape, std::span<const Key> keys,
                              Key* medians, Key nan) {
  assign_bins(keys);
  counts_.assign(round_up(std::ssize(bin_keys_), run_bins), 0);
  const u32* nan_count =
      nan != 0 && lowest_ + bin_keys_.back() == nan ? &counts_[bin_keys_.size() - 1] : nullptr;
  Histogram histogram(counts_.data(), bins_.data(), window.taps);

  // The window goes back and forth, so that it only ever moves by one sample.
  Dims moved = Dims::filled(shape.size(), 0);
  std::array<bool, max_rank> goes_back{};
  for (i64 place = 0;;) {
    const bool has_nan = nan_count != nullptr && *nan_count > 0;
    medians[place] = has_nan ? nan : static_cast<Key>(lowest_ + bin_keys_[histogram.median_bin()]);

    auto step = window.steps.begin();
    while (++moved[step->axis] == shape[step->axis]) {
      moved[step->axis] = 0;
      goes_back[step->axis] = !goes_back[step->axis];
      if (++step == window.steps.end()) return;
    }
    const bool is_back = goes_back[step->axis];
    const i64 next = is_back ? place - step->stride : place + step->stride;
    histogram.exchange(&bins_[place], is_back ? step->front : step->back, &bins_[next],
                       (is_back ? step->back : step->front).data());
    place = next;
  }
}

template void SlidingHistogram::filter(const SlidingWindow&, const Dims&, std::span<const u8>, u8*, u8);
template void SlidingHistogram::filter(const SlidingWindow&, const Dims&, std::span<const u16>, u16*, u16);
template void SlidingHistogram::filter(const SlidingWindow&, const Dims&, std::span<const u32>, u32*, u32);
template void SlidingHistogram::filter(const SlidingWindow&, const Dims&, std::span<const u64>, u64*, u64);

}  // namespace voxpace::median_detail
