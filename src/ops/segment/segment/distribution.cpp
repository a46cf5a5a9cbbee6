#include "ops/segment/segment/distribution.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <span>
#include <utility>

#include "core/shape.hpp"
#include "kernels/segment_levels.hpp"

namespace voxpace::segment_detail {
namespace {

using std::max;
using std::min;
#define FUNCTION inline
#define GLOBAL
#define UNROLL
#define f32_bits std::bit_cast<u32>
#include "ops/segment/segment/levels.h"
#undef f32_bits
#undef UNROLL
#undef GLOBAL
#undef FUNCTION

double level_of_bin(i32 bin) {
  const bool is_negative = bin < LEVEL_BINS / 2;
  const i32 from_middle = is_negative ? LEVEL_BINS / 2 - 1 - bin : bin - LEVEL_BINS / 2;
  if (from_middle == 0) return 0;
  const auto size =
      std::bit_cast<f32>(LEAST_LEVEL_BITS + ((2 * from_middle + 1) << (IGNORED_LEVEL_BITS - 1)));
  return is_negative ? -size : size;
}

LevelRule rule_of(const Levels& levels) {
  const Dims order = result_order(levels.values);
  LevelRule rule{.extent = {1, 1, 1},
                 .most_background = static_cast<f32>(levels.most_background),
                 .has_background = levels.background.size() > 0 ? 1 : 0};
  i64 stride = 1;
  for (int i = order.size() - 1, next = 0; i >= 0; --i) {
    const auto axis = static_cast<int>(order[i]);
    if (levels.values.shape()[axis] == 1) continue;
    rule.extent[next] = static_cast<u32>(levels.values.shape()[axis]);
    rule.reach[next] = levels.erosion.empty() ? 0 : static_cast<u32>(levels.erosion[axis]);
    rule.stride[next] = stride;
    if (rule.has_background != 0)
      rule.background_stride[next] = levels.background.strides()[axis] / size_of(DType::float32);
    stride *= rule.extent[next++];
  }
  return rule;
}

i64 stretches_of(const LevelRule& rule, i64 length) {
  return ceil_div(rule.extent[0], length) * rule.extent[1] * rule.extent[2];
}

void count_on_gpu(Job& job, const Levels& levels, const View& totals, double share) {
  constexpr int group_size = 256;
  constexpr i64 warp_size = 32;
  constexpr i64 samples_per_round = 4;
  // A group clears and flushes its counts once for each tile, so tiles are long if there are enough.
  constexpr i64 most_rounds = 16;
  constexpr i64 tiles_per_compute_unit = 4;
  // Equal levels queue for their bin.
  constexpr double cost_spread = 16;
  const LevelRule rule = rule_of(levels);
  const i64 all_rounds = ceil_div(stretches_of(rule, warp_size * samples_per_round), group_size / warp_size);
  const i64 rounds =
      min(ceil_div(all_rounds, job.device().compute_units * tiles_per_compute_unit), most_rounds);
  const gpu::Kernel kernel(
      kernels::segment_levels, "count_levels", group_size,
      {{"SAMPLES_PER_ROUND", samples_per_round}, {"IS_ERODED", totals.size() > LEVEL_BINS}});
  job.launch(kernel,
             {.tiles = ceil_div(all_rounds, rounds),
              .tile_cost = static_cast<double>(rounds),
              .cost_spread = cost_spread,
              .share = share},
             levels.values, levels.background, levels.field.value_or(View()), levels.out, totals, rule,
             static_cast<i32>(rounds), i32{levels.field.has_value()}, i32{levels.out.size() > 0});
}

/// One thread's counts. Each step is a loop of its own, so that all but the counting have vectors.
class Counter {
 public:
  static constexpr i32 stretch_samples = 512;

  explicit Counter(i64 bins) : counts_(copies * (bins + 1)) {}

  void count(const Levels& levels, const std::array<u32, LEVEL_AXES>& at, const LevelRule rule) {
    const Stretch stretch =
        stretch_at(levels.values.data<const f32>(), levels.background.data<const f32>(), at.data(), &rule);
    const u8* const field = levels.field ? levels.field->data<const u8>() + stretch.first : nullptr;
    const i32 length = min(stretch.room + 1, stretch_samples);
    std::array<f32, stretch_samples> own;
    for (i32 x = 0; x < length; ++x) own[x] = level_in(&stretch, 0, x, &rule);
    if (levels.out.size() > 0) std::copy_n(own.begin(), length, levels.out.data<f32>() + stretch.first);
    add(own.data(), length, field, 0);
    if (levels.erosion.empty()) return;

    for (i32 axis = 0; axis < LEVEL_AXES; ++axis) {
      if (rule.reach[axis] == 0) continue;
      const i32 shift = axis == 0 ? static_cast<i32>(rule.reach[0]) : 0;
      const i32 inside = std::clamp(stretch.room + 1 - shift, 0, length);
      std::array<f32, stretch_samples> others;
      for (i32 x = 0; x < inside; ++x) others[x] = level_in(&stretch, axis, x + shift, &rule);
      for (i32 x = inside; x < length; ++x) others[x] = level_in(&stretch, axis, stretch.room, &rule);
      for (i32 x = 0; x < length; ++x) own[x] = min(own[x], others[x]);
    }
    add(own.data(), length, field, LEVEL_BINS);
  }

  void add_to(std::span<u32> totals) const {
    for (std::size_t i = 0; i < copies * totals.size(); ++i) totals[i / copies] += counts_[copies + i];
  }

 private:
  /// Neighbours are often in one bin, and would wait for each other.
  static constexpr u32 copies = 4;

  /// Samples outside the field go to a bin before the first.
  void add(const f32* values, i32 length, const u8* field, i32 first_bin) {
    std::array<u32, stretch_samples> places;
    for (i32 x = 0; x < length; ++x)
      places[x] = copies * (1 + first_bin + bin_of_level(values[x])) + x % copies;
    for (i32 x = 0; field != nullptr && x < length; ++x) places[x] &= field[x] != 0 ? ~0U : copies - 1;
    for (i32 x = 0; x < length; ++x) ++counts_[places[x]];
  }

  std::vector<u32> counts_;
};

void count_on_cpu(Job& job, const Levels& levels, const View& totals, double share) {
  constexpr i32 stretch_samples = Counter::stretch_samples;
  constexpr i64 block_samples = i64{1} << 17;
  const LevelRule rule = rule_of(levels);
  const i64 per_row = ceil_div(rule.extent[0], stretch_samples);
  const i64 per_block = block_samples / min<i64>(rule.extent[0], stretch_samples);
  const i64 stretches = stretches_of(rule, stretch_samples);
  std::vector<std::optional<Counter>> counters(job.threads());
  job.parallel_for(ceil_div(stretches, per_block), share, [&](i64 block, int worker) {
    std::optional<Counter>& counter = counters[worker];
    if (!counter) counter.emplace(totals.size());
    for (i64 i = block * per_block; i < min((block + 1) * per_block, stretches); ++i) {
      const i64 row = i / per_row;
      const std::array at{static_cast<u32>(i % per_row * stretch_samples),
                          static_cast<u32>(row % rule.extent[1]), static_cast<u32>(row / rule.extent[1])};
      counter->count(levels, at, rule);
    }
  });
  for (const std::optional<Counter>& counter : counters) {
    if (counter) counter->add_to(totals.elements<u32>());
  }
}

}  // namespace

Distribution::Distribution(Job& job, const Levels& levels, double share) {
  const bool is_eroded = !levels.erosion.empty();
  const Array totals = job.allocate_zeros(DType::uint32, {is_eroded ? 2 * LEVEL_BINS : LEVEL_BINS});
  (job.on_gpu() ? count_on_gpu : count_on_cpu)(job, levels, totals, share);
  const Array on_host = job.to_host(totals);
  const u32* const counts = on_host.data<u32>();
  // An eroded level from outside the field may be in a bin that is otherwise empty. It joins the next.
  i64 pending = 0;
  for (i32 bin = 0; bin < LEVEL_BINS; ++bin) {
    if (is_eroded) pending += counts[LEVEL_BINS + bin];
    if (counts[bin] == 0) continue;
    levels_.push_back(level_of_bin(bin));
    counts_.push_back(counts[bin]);
    eroded_counts_.push_back(static_cast<double>(std::exchange(pending, 0)));
  }
}

i64 Distribution::bins_up_to(double level) const {
  return std::ranges::upper_bound(levels_, level) - levels_.begin();
}

double Distribution::count_above(double level) const {
  return std::reduce(counts_.begin() + bins_up_to(level), counts_.end());
}

double Distribution::eroded_count_above(double level) const {
  return std::reduce(eroded_counts_.begin() + bins_up_to(level), eroded_counts_.end());
}

void Distribution::drop_up_to(double level) {
  const i64 dropped = bins_up_to(level);
  for (std::vector<double>* each : {&levels_, &counts_, &eroded_counts_})
    each->erase(each->begin(), each->begin() + dropped);
}

void Distribution::cap_outliers(double floor) {
  constexpr double usual_share = 0.95;
  constexpr double most_times_usual = 4;
  const double usual = quantile(1 - (1 - usual_share) * count_above(floor) / count_above(-INFINITY));
  if (usual <= floor) return;
  const double cap = floor + most_times_usual * (usual - floor);
  for (double& level : levels_) level = min(level, cap);
}

double Distribution::quantile(double q, double limit) const {
  const i64 below = max<i64>(bins_up_to(limit), 1);
  double left = q * std::reduce(counts_.begin(), counts_.begin() + below);
  for (i64 i = 0; i + 1 < below; ++i) {
    left -= counts_[i];
    if (left < 0) return levels_[i];
  }
  return levels_[below - 1];
}

double Distribution::otsu(double ground, bool of_roots) const {
  std::vector<double> heights;
  heights.reserve(levels_.size());
  for (const double level : levels_) {
    const double height = std::max(level - ground, 0.0);
    heights.push_back(of_roots ? std::sqrt(height) : height);
  }
  const double all = std::accumulate(counts_.begin(), counts_.end(), 0.0);
  const double all_sum = std::inner_product(counts_.begin(), counts_.end(), heights.begin(), 0.0);
  double lower = 0;
  double lower_sum = 0;
  double best = 0;
  double threshold = 0;
  for (std::size_t i = 0; i + 1 < counts_.size(); ++i) {
    lower += counts_[i];
    lower_sum += counts_[i] * heights[i];
    const double gap = (all_sum - lower_sum) / (all - lower) - lower_sum / lower;
    const double between = lower * (all - lower) * gap * gap;
    if (between > best) {
      best = between;
      threshold = std::max(levels_[i] - ground, 0.0);
    }
  }
  return threshold;
}

}  // namespace voxpace::segment_detail
