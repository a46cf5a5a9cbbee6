#include <atomic>
#include <cstring>
#include <limits>

#include "core/bools.hpp"
#include "ops/flow/costs.hpp"
#include "ops/flow/cpu/distances.hpp"
#include "ops/flow/cpu/tasks.hpp"

namespace voxpace::flow_detail {
namespace {

constexpr i64 displacements_per_task = 256;

/// The type that frames of T are compared in. A group's sum of 32-bit integers is exact in float64.
template <class T>
using WorkingType =
    std::conditional_t<std::is_floating_point_v<T> || sizeof(T) == 4, f64,
                       std::conditional_t<sizeof(T) == 1, u8, std::conditional_t<sizeof(T) == 2, u16, u64>>>;

template <class T, class Working = WorkingType<T>>
void convert(const T* source, Working* target, i64 count) {
  // Moving signed integers up by half their range keeps their differences.
  constexpr auto lowest =
      static_cast<Working>(std::is_integral_v<Working> ? std::numeric_limits<T>::min() : 0);
  for (i64 i = 0; i < count; ++i) target[i] = static_cast<Working>(static_cast<Working>(source[i]) - lowest);
}

/// A frame in its working type, as a view into a larger one that repeats its edge pixels.
Array padded(Job& job, const View& frame, i64 margin_y, i64 margin_x) {
  const Array dense = job.to_device_dense(frame);
  const DType dtype = visit_dtype(frame.dtype(), []<class T>(T) { return dtype_of<WorkingType<T>>; });
  const i64 height = frame.shape()[0];
  const i64 width = frame.shape()[1];
  const i64 channels = frame.shape()[2];
  const i64 pixel_bytes = channels * size_of(dtype);
  const Dims shape{height + 2 * margin_y, width + 2 * margin_x, channels};
  const i64 size = shape[0] * shape[1] * channels;
  const Array memory(dtype, {size + shifts_at_once * channels + vector_slack});
  job.fill_bytes(memory.sliced(0, size, memory.size()), 0);

  for_each_index(job, shape[0], shape[1] * channels, [&](i64 y) {
    std::byte* first = memory.data() + (y * shape[1] + margin_x) * pixel_bytes;
    std::byte* last = first + (width - 1) * pixel_bytes;
    const i64 source = std::clamp<i64>(y - margin_y, 0, height - 1) * width * channels;
    visit_dtype(frame.dtype(), [&]<class T>(T) {
      convert(dense.data<const T>() + source, reinterpret_cast<WorkingType<T>*>(first), width * channels);
    });
    if (frame.dtype() == DType::boolean) normalize_bools({first, last + pixel_bytes});
    for (i64 x = 1; x <= margin_x; ++x) {
      std::memcpy(first - x * pixel_bytes, first, pixel_bytes);
      std::memcpy(last + x * pixel_bytes, last, pixel_bytes);
    }
  });
  const View whole = memory.sliced(0, 0, size).reshaped(shape);
  return memory.sharing(whole.sliced(0, margin_y, margin_y + height).sliced(1, margin_x, margin_x + width));
}

template <class Cost>
bool fill_costs(Job& job, const PaddedFrames& frames, const Segments& segments, const View& costs,
                double share) {
  const i64 window = costs.shape()[1];
  const i64 area = window * window;
  const std::vector<RunGroup>& groups = segments.groups();
  // A segment's first group writes its costs, and any others write here.
  const Array spare(costs.dtype(), {std::ssize(groups) - segments.count(), area});
  const auto is_first = [&](i64 i) { return i == 0 || groups[i - 1].segment != groups[i].segment; };
  const auto total_of = [&](i64 i) { return costs.data<Cost>() + groups[i].segment * area; };
  const auto window_of = [&](i64 i) {
    return is_first(i) ? total_of(i) : spare.data<Cost>() + (i - groups[i].segment - 1) * area;
  };
  std::atomic<bool> fits = true;
  const auto check = [&](const Cost* begin, const Cost* end) {
    if (!all_fit(begin, end)) fits = false;
  };

  const i64 task_rows = ceil_div(displacements_per_task, window);
  const i64 strips = ceil_div(window, task_rows);
  job.parallel_for(segments.batches() * strips, share, [&](i64 task, int) {
    const i64 batch = task / strips;
    const i64 top = task % strips * task_rows;
    const i64 bottom = std::min(window, top + task_rows);
    for (i64 i = segments.first_group_of_batch(batch); i < segments.first_group_of_batch(batch + 1); ++i) {
      Cost* out = window_of(i);
      sum_distances(frames, groups[i].runs, {out, costs.dtype(), window, top, bottom});
      check(out + top * window, out + bottom * window);
    }
  });

  if (spare.size() == 0) return fits;
  for_ranges(job, area, spare.shape()[0], 0, [&](i64 begin, i64 end) {
    for (i64 i = 0; i < std::ssize(groups); ++i) {
      if (is_first(i)) continue;
      Cost* total = total_of(i);
      const Cost* part = window_of(i);
      for (i64 at = begin; at < end; ++at) total[at] += part[at];
      check(total + begin, total + end);
    }
  });
  return fits;
}

}  // namespace

bool costs_on_cpu(Job& job, const FramePair& frames, const Segments& segments, const View& costs,
                  double share) {
  const i64 radius = costs.shape()[1] / 2;
  const i64 margin_y = std::min(radius, frames.height() - 1);
  const i64 margin_x = std::min(radius, frames.width() - 1);
  const PaddedFrames working{padded(job, frames.a, 0, margin_x), padded(job, frames.b, margin_y, margin_x),
                             margin_y, margin_x};
  return is_float(costs.dtype()) ? fill_costs<f64>(job, working, segments, costs, share)
                                 : fill_costs<u64>(job, working, segments, costs, share);
}

}  // namespace voxpace::flow_detail
