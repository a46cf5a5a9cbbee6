#include <array>
#include <atomic>
#include <cstring>
#include <limits>

#include "flow/costs.hpp"
#include "flow/distances.hpp"

namespace voxpace::flow_detail {
namespace {

constexpr i64 displacements_per_task = 256;

/// The type that frames of T are compared in. A patch's sum of 32-bit integers is exact in float64.
template <class T>
using WorkingType = typename std::conditional_t<std::is_floating_point_v<T> || sizeof(T) == 4,
                                                std::type_identity<f64>, std::make_unsigned<T>>::type;

template <class T, class Working = WorkingType<T>>
void convert(const T* source, Working* target, i64 count) {
  // Moving signed integers up by half their range keeps their differences.
  constexpr auto lowest =
      static_cast<Working>(std::is_integral_v<Working> ? std::numeric_limits<T>::min() : 0);
  for (i64 i = 0; i < count; ++i) target[i] = static_cast<Working>(static_cast<Working>(source[i]) - lowest);
}

/// A frame in its working type, with its rows extended by their end pixels.
Array padded(Job& job, const View& frame, i64 left, i64 right) {
  const Array dense = job.bring_dense(frame);
  const DType dtype = visit_dtype(frame.dtype(), []<class T>(T) { return dtype_of<WorkingType<T>>; });
  const i64 width = frame.shape()[1];
  const i64 channels = frame.shape()[2];
  const i64 pixel_bytes = channels * size_of(dtype);
  const Dims shape{frame.shape()[0], left + width + right, channels};
  const i64 size = shape[0] * shape[1] * channels;
  const Array memory(dtype, {size + vector_slack});
  job.fill_bytes(memory.sliced(0, size, memory.size()), 0);

  for_each_index(job, shape[0], shape[1] * channels, [&](i64 y) {
    std::byte* first = memory.data() + (y * shape[1] + left) * pixel_bytes;
    std::byte* last = first + (width - 1) * pixel_bytes;
    visit_dtype(frame.dtype(), [&]<class T>(T) {
      convert(dense.data<T>() + y * width * channels, reinterpret_cast<WorkingType<T>*>(first),
              width * channels);
    });
    for (i64 x = 1; x <= left; ++x) std::memcpy(first - x * pixel_bytes, first, pixel_bytes);
    for (i64 x = 1; x <= right; ++x) std::memcpy(last + x * pixel_bytes, last, pixel_bytes);
  });
  return memory.sharing(memory.sliced(0, 0, size).reshaped(shape));
}

/// Fills one row of a patch's window. Shifts by more than the margin see nothing new, so they repeat the
/// last.
template <class Sum, class Cost>
void fill_window_row(const PaddedFrames& frames, const Patch& patch, i64 dy, std::span<Cost> row) {
  Cost* centre = row.data() + row.size() / 2;
  for (i64 dx = -frames.margin; dx <= frames.margin; dx += shifts_at_once) {
    std::array<Sum, shifts_at_once> sums{};
    sum_distances(frames, patch.runs, dy, dx, sums.data());
    for (i64 i = 0; i < shifts_at_once && dx + i <= frames.margin; ++i)
      centre[dx + i] = static_cast<Cost>(sums[i]);
  }
  std::fill(row.data(), centre - frames.margin, centre[-frames.margin]);
  std::fill(centre + frames.margin + 1, row.data() + row.size(), centre[frames.margin]);
}

/// Integer costs are held as u64, where one with its top bit set has overflowed.
template <class Sum, class Cost>
bool fill_costs(Job& job, const PaddedFrames& frames, const Segments& segments, const View& costs,
                double share) {
  const i64 window = costs.shape()[1];
  const i64 area = window * window;
  const std::vector<Patch>& patches = segments.patches();
  // A segment's first patch writes its costs, and any others write here.
  const Array spare(costs.dtype(), {std::ssize(patches) - segments.count(), area});
  const auto is_first = [&](i64 i) { return i == 0 || patches[i - 1].segment != patches[i].segment; };
  const auto total_of = [&](i64 i) { return costs.data<Cost>() + patches[i].segment * area; };
  const auto window_of = [&](i64 i) {
    return is_first(i) ? total_of(i) : spare.data<Cost>() + (i - patches[i].segment - 1) * area;
  };
  std::atomic<bool> fits = true;
  const auto check = [&](const Cost* begin, const Cost* end) {
    if constexpr (std::is_integral_v<Cost>) {
      u64 bits = 0;
      for (const Cost* cost = begin; cost != end; ++cost) bits |= *cost;
      if (bits >> 63 != 0) fits = false;
    }
  };

  const i64 task_rows = ceil_div(displacements_per_task, window);
  const i64 strips = ceil_div(window, task_rows);
  job.parallel_for(segments.batches() * strips, share, [&](i64 task, int) {
    const i64 batch = task / strips;
    const i64 top = task % strips * task_rows;
    const i64 bottom = std::min(window, top + task_rows);
    for (i64 i = segments.first_patch_of_batch(batch); i < segments.first_patch_of_batch(batch + 1); ++i) {
      Cost* out = window_of(i);
      for (i64 y = top; y < bottom; ++y)
        fill_window_row<Sum>(frames, patches[i], y - window / 2, std::span<Cost>(out + y * window, window));
      check(out + top * window, out + bottom * window);
    }
  });

  if (spare.size() == 0) return fits;
  for_ranges(job, area, spare.shape()[0], [&](i64 begin, i64 end) {
    for (i64 i = 0; i < std::ssize(patches); ++i) {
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
  const i64 margin = std::min(costs.shape()[1] / 2, frames.width() - 1);
  const PaddedFrames working{padded(job, frames.a, 0, 0),
                             padded(job, frames.b, margin, margin + shifts_at_once - 1), margin};
  if (is_float(costs.dtype())) return fill_costs<f64, f64>(job, working, segments, costs, share);
  if (is_float(working.a.dtype())) return fill_costs<f64, u64>(job, working, segments, costs, share);
  return fill_costs<u64, u64>(job, working, segments, costs, share);
}

}  // namespace voxpace::flow_detail
