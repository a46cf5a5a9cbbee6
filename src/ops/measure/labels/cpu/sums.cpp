#include "ops/measure/labels/cpu/blocks.hpp"
#include "ops/measure/labels/passes.hpp"
#include "ops/measure/labels/values.hpp"

namespace voxpace::labels_detail {
namespace {

constexpr i64 most_planes_per_task = 256;
constexpr i64 values_per_task = 1 << 21;
// In a block this small, float64 adds 32-bit integers exactly.
constexpr i64 most_block_pixels = 1 << 18;

/// Some planes of one block: [local row][plane].
struct BlockSums {
  i64 first_plane = 0;
  i64 planes = 0;
  std::vector<i32> rows;
  std::vector<f64> sums;
  /// Only for 64-bit integers.
  std::vector<u64> wrapped;
};

void add_wrapping(const ScanlineValues& samples, const Runs& runs, const i32* local_rows, u64* sums) {
  for (i64 plane = 0; plane < samples.planes; ++plane) {
    const u64* const line = reinterpret_cast<const u64*>(samples.first) + plane * samples.plane_step;
    for (i32 run = 0; run < runs.count; ++run) {
      u64 sum = 0;
      for (i32 at = runs.starts[run]; at < runs.starts[run + 1]; ++at) sum += line[at * samples.step];
      sums[local_rows[run] * samples.planes + plane] += sum;
    }
  }
}

BlockSums sum_block(const Layout& layout, const Scanlines& scanlines, i64 block, i64 first_plane, i64 planes,
                    NanPolicy nan) {
  BlockSums part{.first_plane = first_plane, .planes = planes};
  BlockLabels labels(layout);
  scanlines.for_each_in(block, [&](const Scanline& scanline) {
    labels.read(scanlines, scanline);
    const ScanlineValues samples = values_of(layout, scanlines, scanline, first_plane, planes);
    part.sums.resize(static_cast<std::size_t>(labels.count() * planes));
    add_runs(samples, labels.runs(), labels.local_rows(), nan, part.sums.data());
    if (is_wide_integer(samples.dtype)) {
      part.wrapped.resize(part.sums.size());
      add_wrapping(samples, labels.runs(), labels.local_rows(), part.wrapped.data());
    }
  });
  part.rows = labels.global_rows();
  return part;
}

}  // namespace

void sum_on_cpu(Job& job, const Layout& layout, NanPolicy nan, const SumTargets& targets, double share) {
  job.fill_bytes(targets.sums, 0);
  job.fill_bytes(targets.float_sums, 0);
  const bool is_integer = !is_float(layout.values.dtype());
  f64* const floats = (is_integer ? targets.float_sums : targets.sums).data<f64>();  // null if not wanted
  u64* const wrapped = targets.sums.data<u64>();
  const i64 present = layout.labels.count();
  const i64 planes = layout.planes;
  const i64 batches = ceil_div(planes, most_planes_per_task);
  const i64 batch_planes = ceil_div(planes, batches);
  const i64 block_pixels = std::min(values_per_task / batch_planes, most_block_pixels);
  const Scanlines scanlines(layout.pixels_without_positions(), block_pixels);
  const auto reduce = [&](i64 task) {
    const i64 first_plane = task % batches * batch_planes;
    return sum_block(layout, scanlines, task / batches, first_plane,
                     std::min(batch_planes, planes - first_plane), nan);
  };
  const auto merge = [&](const BlockSums& part, i64 local_row) {
    const i64 to = part.rows[local_row] * planes + part.first_plane;
    const i64 from = local_row * part.planes;
    for (i64 i = 0; i < part.planes && floats != nullptr; ++i) floats[to + i] += part.sums[from + i];
    for (i64 i = 0; i < part.planes && is_integer; ++i) {
      wrapped[to + i] += part.wrapped.empty() ? static_cast<u64>(static_cast<i64>(part.sums[from + i]))
                                              : part.wrapped[from + i];
    }
  };
  const i64 part_bytes = std::min(present, block_pixels) * batch_planes * i64{sizeof(f64)};
  reduce_in_order(job, scanlines.blocks() * batches, present, part_bytes, share, reduce, merge);
}

}  // namespace voxpace::labels_detail
