// Runs the steps on the host's threads, compiled for each instruction set.

#include <array>
#include <cstring>
#include <span>

#include "ops/flow/cpu/tasks.hpp"
#include "ops/flow/solver/cpu/dialect.hpp"
#include "ops/flow/solver/level.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/flow/solver/cpu/steps.cpp"
#include <hwy/foreach_target.h>  // before highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace voxpace::flow_detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Each needs those before it. Steps leave their second index unused if they have one call a line.
HWY_DIAGNOSTICS(push)
HWY_DIAGNOSTICS_OFF(disable : 4100, ignored "-Wunused-parameter")
// clang-format off
#include "ops/flow/solver/steps/common.h"
#include "ops/flow/solver/steps/slope.h"
#include "ops/flow/solver/steps/brightness.h"
#include "ops/flow/solver/steps/images.h"
#include "ops/flow/solver/steps/segments.h"
#include "ops/flow/solver/steps/comparison.h"
#if HWY_TARGET == HWY_SCALAR
#include "ops/flow/solver/steps/pixel_sums.h"
#else
#include "ops/flow/solver/cpu/pixel_sums.h"
#endif
#include "ops/flow/solver/steps/matching.h"
#include "ops/flow/solver/steps/description.h"
#include "ops/flow/solver/steps/search.h"
#include "ops/flow/solver/cpu/search.h"
#include "ops/flow/solver/steps/choice.h"
#include "ops/flow/solver/steps/refinement.h"
#include "ops/flow/solver/steps/confidence.h"
#include "ops/flow/solver/steps/overruling.h"
// clang-format on
HWY_DIAGNOSTICS(pop)

/// The calls from `begin` up to `end` of a step, in C order.
struct Task {
  const PlacedLevel& level;
  const View& operand;
  i64 columns;
  i64 begin;
  i64 end;
};

/// Calls `along(level, line, first, end)` for each line of a task.
template <class Along>
HWY_INLINE void for_each_line(const Task& task, const Along& along) {
  const PlacedLevel& placed = task.level;
  Level level = open_level(&placed.plan, &placed.offsets, placed.memory.data<u8>(), placed.rows.data<i32>(),
                           task.operand.data<u8>());
  const i64 columns = task.columns;
  for (i64 line = task.begin / columns, left = task.end - line * columns, first = task.begin % columns;
       left > 0; ++line, left -= columns, first = 0)
    along(level, line, static_cast<i32>(first), static_cast<i32>(min(left, columns)));
}

template <void (*step)(const Level*, i64, i32)>
HWY_NOINLINE void run_step(const Task& task) {
  for_each_line(task, [](const Level& level, i64 line, i32 first, i32 end) HWY_ATTR {
    for (i32 column = first; column < end; ++column) step(&level, line, column);
  });
}

/// The middle of a line needs no clamping, and a copy of the summary cannot be written to, so it is
/// vectorised.
template <void (*filter)(const Level*, i64, i32, bool)>
HWY_NOINLINE void run_filter(const Task& task) {
  for_each_line(task, [](Level level, i64 line, i32 first, i32 end) HWY_ATTR {
    Summary summary = *level.summary;
    level.summary = &summary;
    const i32 middle = clamp(RING_RADIUS, first, end);
    const i32 last_part = clamp(level.plan.width - RING_RADIUS, middle, end);
    // Whole blocks, and one that overlaps them, leave nothing to a scalar loop.
    constexpr i32 block = 32;
    const i32 blocks_end = last_part - (last_part - middle) % block;
    for (const auto& [from, to] :
         {std::pair(middle, blocks_end), std::pair(max(last_part - block, middle), last_part)}) {
      INDEPENDENT for (i32 x = from; x < to; ++x) filter(&level, line, x, false);
    }
    for (const auto& [from, to] : {std::pair(first, middle), std::pair(last_part, end)}) {
      for (i32 x = from; x < to; ++x) filter(&level, line, x, true);
    }
  });
}

#undef STEP_RUNNER
#undef FILTER_RUNNER
#define STEP_RUNNER(name) run_step<name>,
#define FILTER_RUNNER(name) run_filter<name>,

void run_calls(const PlacedLevel& level, Step step, const View& operand, i64 columns, i64 begin, i64 end) {
  static constexpr std::array runners{ALL_STEPS(STEP_RUNNER, FILTER_RUNNER)};
  runners.at(static_cast<std::size_t>(step))({level, operand, columns, begin, end});
}

void sum_strips(const PlacedLevel& level, const View& costs, i64 begin, i64 end) {
  run_step<sum_strip>({level, costs, costs.shape()[0], begin, end});
}

template <class T>
HWY_NOINLINE void find_brightness(const T* samples, i64 count, const UsualRange& range, bool is_bool,
                                  i16* out) {
  auto middle = range.middle_for<T>();
  const auto half_range = range.half_range_for<T>();
  const T most = is_bool ? 1 : std::numeric_limits<T>::max();
  for (i64 i = 0; i < count; ++i) {
    const decltype(middle) sample = sizeof(T) == 1 ? min(samples[i], most) : samples[i];
    if constexpr (std::is_integral_v<decltype(middle)>) {
      out[i] = brightness_of(integer_deviation(sample, middle, half_range));
    } else {
      out[i] = brightness_of(float_deviation(sample, middle, half_range));
    }
  }
}

void load_pixels(const View& frame, const UsualRange& range, const View& image, i64 begin, i64 end) {
  const i64 channels = frame.shape()[2];
  const i64 plane = frame.size() / channels;
  std::vector<i16> mixed(channels > 1 ? (end - begin) * channels : 0);
  visit_dtype(frame.dtype(), [&]<class T>(T) HWY_ATTR {
    find_brightness(frame.data<const T>() + begin * channels, (end - begin) * channels, range,
                    frame.dtype() == DType::boolean, channels > 1 ? mixed.data() : image.data<i16>() + begin);
  });
  for (i64 channel = 0; channel < channels && channels > 1; ++channel) {
    i16* const out = image.data<i16>() + channel * plane + begin;
    for (i64 i = 0; i < end - begin; ++i) out[i] = mixed[i * channels + channel];
  }
}

}  // namespace voxpace::flow_detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxpace::flow_detail {

HWY_EXPORT(run_calls);
HWY_EXPORT(sum_strips);
HWY_EXPORT(load_pixels);

void run_on_cpu(Job& job, const PlacedLevel& level, Step step, const Calls& calls, const View& operand) {
  for_ranges(job, calls.lines * calls.columns, calls.work, calls.share, [&](i64 begin, i64 end) {
    HWY_DYNAMIC_DISPATCH(run_calls)(level, step, operand, calls.columns, begin, end);
  });
}

void search_on_cpu(Job& job, PlacedLevel& level, i64 first, const View& costs, double share) {
  Plan& plan = level.plan;
  plan.first_searched = static_cast<i32>(first);
  plan.window_pitch = static_cast<i32>(costs.shape()[2]);
  const i64 work = i64{plan.height} * plan.width / plan.segments * plan.channels * plan.window_pitch / 16;
  // The strips of a large segment are far apart in this order, so several threads share it.
  for_ranges(job, ceil_div(costs.shape()[1], rows_at_once) * costs.shape()[0], work, share,
             [&](i64 begin, i64 end) { HWY_DYNAMIC_DISPATCH(sum_strips)(level, costs, begin, end); });
}

void load_on_cpu(Job& job, const View& frame, const UsualRange& range, const View& image) {
  const i64 channels = frame.shape()[2];
  for_ranges(job, frame.size() / channels, 2 * channels, 0,
             [&](i64 begin, i64 end) { HWY_DYNAMIC_DISPATCH(load_pixels)(frame, range, image, begin, end); });
}

}  // namespace voxpace::flow_detail
#endif
