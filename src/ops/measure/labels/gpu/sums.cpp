#include <algorithm>
#include <bit>

#include "kernels/labels_finalize_sums.hpp"
#include "kernels/labels_sums.hpp"
#include "ops/measure/labels/gpu/accumulator.hpp"
#include "ops/measure/labels/passes.hpp"
#include "ops/measure/labels/values.hpp"

namespace voxpace::labels_detail {
namespace {

#include "ops/measure/labels/gpu/kernels/sums.h"

constexpr i64 warp_size = 32;
// Enough for long stretches of memory, while a group's blocks fit in any device's local memory.
constexpr i64 group_line_bytes = 512;
// With fewer, most lanes of accumulate_sums would idle, and reading the labels again for each plane is
// cheaper.
constexpr i64 least_strip_planes = 8;
// Tiles are as long as they can be while there are still enough of them to fill a large GPU.
constexpr i64 most_steps = 16;
constexpr i64 wanted_tiles = 2048;
// Noise costs a few atomics for each value.
constexpr double worst_case_cost = 16;
// An accumulator is some ten times the size of its sums, so past this it takes the planes in batches.
constexpr i64 ample_accumulator_bytes = 256 * MiB;

void accumulate_sums(Job& job, const Layout& layout, NanPolicy nan, const Accumulator& accumulator,
                     double share) {
  const i64 warps = group_line_bytes / warp_size / size_of(promoted_type(layout.values.dtype()));
  const i64 plane_blocks = ceil_div(layout.planes, warp_size);
  const i64 plane_warps =
      layout.is_interleaved()
          ? std::min(warps, static_cast<i64>(std::bit_ceil(static_cast<u64>(plane_blocks))))
          : 1;
  const i64 group_width = warps / plane_warps * warp_size;

  // Labels last longer down a strip than along a line, so lines are joined only if they are too short.
  Axes slices = layout.pixels;
  if (Axes(slices).take_fastest().extent < group_width * 3 / 4) slices = layout.pixels_without_positions();
  const Axis x = slices.take_fastest();
  Axis y = slices.take_fastest();
  if (y.extent == 1) y = {};

  const i64 plane_tiles = ceil_div(plane_blocks, plane_warps);
  const i64 line_steps = ceil_div(x.extent, group_width);
  const i64 all_steps = plane_tiles * line_steps * y.extent * slices.count();
  const i64 steps = std::min(std::clamp<i64>(all_steps / wanted_tiles, 1, most_steps),
                             y.extent == 1 ? line_steps : y.extent);
  const SumsGeometry geometry{.slices = slices.collapsed().table(),
                              .width = x.extent,
                              .height = y.extent,
                              .x_stride = {x.stride[of_keys], x.stride[of_values]},
                              .y_stride = {y.stride[of_keys], y.stride[of_values]},
                              .plane_stride = layout.plane_stride,
                              .plane_tiles = plane_tiles,
                              .x_tiles = y.extent == 1 ? ceil_div(line_steps, steps) : line_steps,
                              .y_tiles = ceil_div(y.extent, steps),
                              .steps = static_cast<i32>(steps),
                              .plane_warps = static_cast<i32>(plane_warps)};

  const gpu::Kernel kernel =
      layout.with_types({kernels::labels_sums, "accumulate_sums", static_cast<int>(warps * warp_size)})
          .define({"IS_INTERLEAVED", layout.is_interleaved()})
          .define({"OMITS_NAN", is_float(layout.values.dtype()) && nan == NanPolicy::omit});
  const IdTable& table = layout.labels.device_table();
  job.launch(kernel,
             {.tiles = plane_tiles * geometry.x_tiles * geometry.y_tiles * slices.count(),
              .tile_cost = static_cast<double>(steps),
              .cost_spread = worst_case_cost,
              .order = gpu::Order::shuffled_if_cut,
              .share = share},
             layout.keys, layout.values, geometry, table.entries, table.rows, table.bits, accumulator.words,
             accumulator.format);
}

/// Sums as many planes at a time as an accumulator has room for, and finalizes each batch into its columns.
class BatchedSums {
 public:
  BatchedSums(Job& job, const Layout& layout, const Selection& rows, NanPolicy nan)
      : job_(job),
        rows_(rows),
        nan_(nan),
        dtype_(layout.values.dtype()),
        checks_overflow_(may_overflow(dtype_, layout.keys.size())),
        uses_stats_kernel_(layout.planes < least_strip_planes) {
    if (!rows.sources.empty()) sources_ = job.upload<i32>(rows.sources);
  }

  /// Fills a range of columns, a batch of planes at a time.
  void sum(const Layout& layout, const SumTargets& targets, Range range, double share) {
    const i64 plane_bytes =
        words_in(accumulator_format(layout.with_planes(0, 1), mask_, /*counts=*/false, range)) *
        i64{sizeof(u64)};
    const i64 room = std::min(std::max(ample_accumulator_bytes, 2 * targets.sums.nbytes()),
                              job_.session().memory_limit() / 4);
    const i64 batch = std::clamp<i64>(room / plane_bytes, 1, layout.planes);
    for (i64 first = 0; first < layout.planes; first += batch) {
      const i64 count = std::min(batch, layout.planes - first);
      const Layout some = layout.with_planes(first, count);
      const SumTargets columns = targets.columns(first, first + count);
      const double part = share * static_cast<double>(count) / static_cast<double>(layout.planes);
      if (!sum_batch(some, columns, range, part)) sum(some, columns, Range::full, 0);
    }
  }

 private:
  /// Returns whether the range was enough.
  bool sum_batch(const Layout& layout, const SumTargets& targets, Range range, double share) {
    const auto& [sums, float_sums] = targets;
    const Accumulator accumulator(job_, accumulator_format(layout, mask_, /*counts=*/false, range));
    if (uses_stats_kernel_) {
      accumulate_stats(job_, layout, accumulator, share);
    } else {
      accumulate_sums(job_, layout, nan_, accumulator, share);
    }
    job_.launch({kernels::labels_finalize_sums, "finalize_sums", FINALIZE_GROUP_SIZE},
                accumulator.finalize_pass(sums.size()), accumulator.words, accumulator.format, sources_,
                i32{sources_.size() > 0}, rows_.ids.size(), i32{nan_ == NanPolicy::propagate},
                i32{dtype_ == DType::uint64}, sums,
                static_cast<i32>(is_float(sums.dtype()) ? 8 * size_of(sums.dtype()) : 0), float_sums,
                i32{float_sums.size() > 0}, sums.strides()[0] / size_of(sums.dtype()));

    if (dtype_ != DType::float64 && !checks_overflow_) return true;
    const Array header = job_.to_host(accumulator.words.sliced(0, 0, ACCUMULATOR_HEADER_WORDS));
    if (const u64 overflowed = header.data<u64>()[ACCUMULATOR_OVERFLOWED]; overflowed != 0)
      fail_with_overflow(rows_, ~static_cast<u32>(overflowed), sums.dtype());
    return header.data<u64>()[ACCUMULATOR_OUT_OF_RANGE] == 0;
  }

  Job& job_;
  const Selection& rows_;
  NanPolicy nan_;
  DType dtype_;
  bool checks_overflow_;
  bool uses_stats_kernel_;
  ColumnMask mask_{.sum = true};
  Array sources_;
};

}  // namespace

void sum_on_gpu(Job& job, const Layout& layout, const Selection& rows, NanPolicy nan,
                const SumTargets& targets, double share) {
  BatchedSums(job, layout, rows, nan).sum(layout, targets, Range::usual, share);
}

}  // namespace voxpace::labels_detail
