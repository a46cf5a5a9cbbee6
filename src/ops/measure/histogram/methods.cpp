#include "ops/measure/histogram/methods.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <type_traits>
#include <utility>

namespace voxpace::histogram_detail {
namespace {

constexpr f64 infinity = std::numeric_limits<f64>::infinity();
constexpr i64 block_bins = RunningSums::block_bins;
/// A variance within this share of the greatest is as good.
constexpr f64 near_tie = 1e-3;
/// Rounding moves an exact variance by far less than this share.
constexpr f64 rounding_margin = 1e-6;
/// Up to this, float32 holds every whole number.
constexpr f64 greatest_float32_count = 0x1p24;
/// Li's steps all go one way, so only rounding could keep them from ending.
constexpr int most_li_steps = 100000;

/// Adds the samples of the bins from `start` up to `stop` to the earlier ones.
ExactClass with_bins(const ExactClass& earlier, const Counts& counts, i64 start, i64 stop) {
  // Summing the running weight counts each sample once for every bin from its own up to `stop`. That needs no
  // product, and the compiler makes one vector of the lanes.
  i64 weight = 0;
  i64 distances = 0;
  counts.visit([&](auto all) {
    constexpr i64 lanes = 4;
    std::array<i64, lanes> weights{};
    std::array<i64, lanes> steps{};
    i64 bin = start;
    for (; bin + lanes <= stop; bin += lanes) {
      for (i64 lane = 0; lane < lanes; ++lane) steps[lane] += weights[lane] += all[bin + lane];
    }
    for (i64 lane = 0; lane < lanes; ++lane) {
      weight += weights[lane];
      distances += lanes * steps[lane] - lane * weights[lane];
    }
    for (; bin < stop; ++bin) distances += weight += all[bin];
  });
  return {earlier.weight + static_cast<f64>(weight),
          earlier.sum + static_cast<f64>(stop * weight - distances)};
}

/// The classes on both sides of a threshold.
template <class Weight, class Real>
struct Cut {
  Class<Weight, Real> below;
  Class<Weight, Real> above;

  /// The variance between them, times the square of their count.
  Real variance() const {
    if constexpr (std::is_same_v<Weight, f64>) {
      const f64 gap = above.sum * below.weight - below.sum * above.weight;
      return gap * gap / (below.weight * above.weight);
    } else {
      const Real gap = below.mean() - above.mean();
      return below.weight * above.weight * (gap * gap);
    }
  }
};

using ExactCut = Cut<f64, f64>;

/// Whether some cut in a block may reach a variance, given those around it and the values of its end bins.
/// Exact variance is convex in the weight and sum below the cut. Those keep within a triangle, whose third
/// corner is where the cut would be if the block's samples were all in its end bins.
bool may_reach(const ExactCut& first, const ExactCut& last, f64 low, f64 high, f64 variance) {
  const ExactClass own = last.below.without(first.below);
  const f64 weight = (high * own.weight - own.sum) / (high - low);
  const ExactClass moved{weight, low * weight};
  const ExactCut corner{{first.below.weight + moved.weight, first.below.sum + moved.sum},
                        first.above.without(moved)};
  const auto is_less = [=](const ExactCut& cut) { return cut.variance() < variance * (1 - rounding_margin); };
  return !(is_less(first) && is_less(last) && is_less(corner));
}

/// Rounded weights and sums still lie between those around the block, if its values have one sign.
template <class Real>
bool may_reach(const Cut<f32, Real>& first, const Cut<f32, Real>& last, f64 low, f64 high, Real variance) {
  if (low < 0 && high > 0) return true;
  const auto extreme_means = [](const Class<f32, Real>& a, const Class<f32, Real>& b) {
    return std::array{a.mean(), b.mean(), a.sum / b.weight, b.sum / a.weight};
  };
  const f32 weights = last.below.weight * first.above.weight;
  const std::array upper_means = extreme_means(first.above, last.above);
  bool is_less = true;
  for (const Real lower : extreme_means(first.below, last.below)) {
    for (const Real upper : upper_means) is_less &= weights * ((lower - upper) * (lower - upper)) < variance;
  }
  return !is_less;
}

template <class Real>
struct Best {
  i64 bin = 0;
  Real variance = -1;
};

/// The first bin that has the greatest variance. `cuts` are those around each block, and rule out most.
template <class Weight, class Real>
Best<Real> best_cut(const RunningSums& sums, const BinValues& values,
                    const std::vector<Cut<Weight, Real>>& cuts) {
  Real reached = -1;
  for (const auto& cut : cuts) reached = std::max(reached, cut.variance());

  const Counts& counts = sums.counts();
  Best<Real> best;
  std::array<Class<Weight, Real>, block_bins> above;
  for (i64 block = 0; block < sums.blocks(); ++block) {
    const i64 start = block * block_bins;
    const i64 last = std::min(start + block_bins, counts.size()) - 1;
    if (sums.is_empty(block) ||
        !may_reach(cuts[block], cuts[block + 1], values.at(start), values.at(last), reached))
      continue;
    counts.visit([&](auto all) {
      Class<Weight, Real> later = cuts[block + 1].above;
      for (i64 bin = last; bin >= start; --bin) {
        above[bin - start] = later;
        later.add(all[bin], values.at(bin));
      }
      Class<Weight, Real> below = cuts[block].below;
      for (i64 bin = start; bin <= last; ++bin) {
        below.add(all[bin], values.at(bin));
        const Real variance = Cut<Weight, Real>{below, above[bin - start]}.variance();
        if (variance > best.variance) best = {bin, variance};
      }
    });
  }
  return best;
}

/// Otsu's bin with scikit-image's rounding: counts are float32, and each class is summed from its own end.
template <class Real>
i64 rounded_otsu_bin(const RunningSums& sums, const BinValues& values) {
  const Counts& counts = sums.counts();
  // Whole numbers that stay small add up exactly in any order, which leaves only the weights to round.
  const bool has_exact_sums =
      std::is_same_v<Real, f64> && values.centres.empty() &&
      (std::abs(values.first) + static_cast<f64>(counts.size())) * sums.all().weight < 0x1p52;
  const auto with_block = [&](Class<f32, Real> side, i64 block, i64 step) {
    if (sums.is_empty(block)) return side;
    const ExactClass own = sums.before_block(block + 1).without(sums.before_block(block));
    const i64 bins = std::min(block_bins, counts.size() - block * block_bins);
    const i64 first = block * block_bins + (step > 0 ? 0 : bins - 1);
    return counts.visit([&](auto all) {
      if (has_exact_sums && own.weight <= greatest_float32_count) {
        side.sum += static_cast<Real>(own.sum + values.first * own.weight);
        if (side.weight + own.weight <= greatest_float32_count)
          return Class<f32, Real>{side.weight + static_cast<f32>(own.weight), side.sum};
        for (i64 i = 0; i < bins; ++i) side.weight += static_cast<f32>(all[first + i * step]);
      } else {
        for (i64 i = 0; i < bins; ++i) side.add(all[first + i * step], values.at(first + i * step));
      }
      return side;
    });
  };
  std::vector<Cut<f32, Real>> cuts(sums.blocks() + 1);
  // Each addition waits for the last, so both ends advance together.
  for (i64 rising = 0, falling = sums.blocks() - 1; falling >= 0; ++rising, --falling) {
    cuts[rising + 1].below = with_block(cuts[rising].below, rising, 1);
    cuts[falling].above = with_block(cuts[falling + 1].above, falling, -1);
  }
  return best_cut(sums, values, cuts).bin;
}

}  // namespace

RunningSums::RunningSums(const Counts& counts) : counts_(counts), kept_(1) {
  kept_.reserve(ceil_div(counts.size(), block_bins) + 1);
  for (i64 start = 0; start < counts.size(); start += block_bins)
    kept_.push_back(with_bins(kept_.back(), counts, start, std::min(start + block_bins, counts.size())));
}

ExactClass RunningSums::before(i64 bin) const {
  return with_bins(kept_[bin / block_bins], counts_, bin / block_bins * block_bins, bin);
}

i64 RunningSums::bin_of_rank(f64 rank) const {
  const i64 block = std::ranges::upper_bound(kept_, rank, {}, &ExactClass::weight) - kept_.begin() - 1;
  i64 bin = block * block_bins;
  for (f64 below = kept_[block].weight; bin < counts_.size(); ++bin) {
    below += static_cast<f64>(counts_[bin]);
    if (below > rank) return bin;
  }
  return counts_.size() - 1;
}

i64 otsu_bin(const Counts& counts, const BinValues& values) {
  const RunningSums sums(counts);
  const auto cut_after = [&](const ExactClass& below) { return ExactCut{below, sums.all().without(below)}; };
  std::vector<ExactCut> cuts(sums.blocks() + 1);
  for (i64 block = 0; block <= sums.blocks(); ++block) cuts[block] = cut_after(sums.before_block(block));
  const Best<f64> best = best_cut(sums, {}, cuts);

  // The top of the curve is flat, so scikit-image's float32 sums decide between near ties. We keep its choice
  // unless that is clearly worse, as it is once those sums overflow or cancel.
  const i64 rounded = (values.are_float32 ? rounded_otsu_bin<f32> : rounded_otsu_bin<f64>)(sums, values);
  const f64 variance = cut_after(sums.before(rounded + 1)).variance();
  return variance >= (1 - near_tie) * best.variance ? rounded : best.bin;
}

i64 triangle_bin(const Counts& counts) {
  return counts.visit([](auto all) {
    const i64 peak = std::ranges::find(all, std::ranges::max(all)) - all.begin();
    const i64 last = std::ssize(all) - 1;
    const bool has_upper_tail = peak < last - peak;
    const i64 steps = has_upper_tail ? last - peak : peak;
    const auto bin_at = [&](i64 step) { return has_upper_tail ? last - step : step; };

    const auto height = static_cast<f64>(all[peak]);
    const auto width = static_cast<f64>(steps);
    const f64 length = std::sqrt(height * height + width * width);
    i64 deepest = 0;
    f64 greatest_depth = -infinity;
    // From the peak outwards, until the line itself is too low.
    for (i64 step = steps - 1; step >= 0; --step) {
      const f64 line = height / length * static_cast<f64>(step);
      if (line < greatest_depth) break;
      const f64 depth = line - width / length * static_cast<f64>(all[bin_at(step)]);
      if (depth < greatest_depth) continue;
      deepest = step;
      greatest_depth = depth;
    }
    return bin_at(deepest);
  });
}

f64 least_gap(std::span<const Stretch> stretches) {
  const f64 finest_step = std::ranges::min(stretches, {}, &Stretch::step).step;
  f64 gap = infinity;
  f64 last = -infinity;
  for (const auto& [sums, start, stop, first, step] : stretches) {
    for (i64 block = start / block_bins; block * block_bins < stop; ++block) {
      if (sums->is_empty(block)) continue;
      for (i64 bin = std::max(block * block_bins, start); bin < std::min((block + 1) * block_bins, stop);
           ++bin) {
        if (sums->counts()[bin] == 0) continue;
        const f64 value = first + static_cast<f64>(bin - start) * step;
        gap = std::min(gap, value - std::exchange(last, value));
        if (gap < 2 * finest_step) return 0;
      }
    }
  }
  return gap;
}

f64 li_threshold(std::span<const Stretch> stretches, f64 tolerance) {
  const auto up_to = [&](f64 value) {
    ExactClass total;
    for (const auto& [sums, start, stop, first, step] : stretches) {
      const f64 bins =
          std::clamp(std::floor((value - first) / step) + 1, 0.0, static_cast<f64>(stop - start));
      const ExactClass own = sums->before(start + static_cast<i64>(bins)).without(sums->before(start));
      const f64 steps = own.sum - static_cast<f64>(start) * own.weight;
      total = {total.weight + own.weight, total.sum + first * own.weight + step * steps};
    }
    return total;
  };
  const ExactClass all = up_to(infinity);
  f64 threshold = all.weight > 0 ? all.mean() : 0;
  for (int step = 0; step < most_li_steps; ++step) {
    const ExactClass below = up_to(threshold);
    const f64 background = below.mean();
    const f64 foreground = all.without(below).mean();
    const f64 next = (background - foreground) / (std::log(background) - std::log(foreground));
    // A background of nothing but the least value has no logarithm.
    if (background == 0 || !std::isfinite(next)) break;
    if (std::abs(next - std::exchange(threshold, next)) <= tolerance) break;
  }
  return threshold;
}

}  // namespace voxpace::histogram_detail
