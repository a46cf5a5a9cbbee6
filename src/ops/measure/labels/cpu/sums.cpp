#include "ops/measure/labels/cpu/blocks.hpp"
#include "ops/measure/labels/passes.hpp"
#include "ops/measure/labels/values.hpp"

namespace voxpace::labels_detail {
namespace {

constexpr i64 most_planes_per_task = 256;
constexpr i64 values_per_task = 1 << 21;

/// Some planes of one block: [local row][plane].
struct BlockSums {
  i64 first_plane = 0;
  i64 planes = 0;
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

void sum_block(const Layout& layout, const Scanlines& scanlines, i64 block, NanPolicy nan,
               BlockLabels& labels, BlockSums& part) {
  const i64 planes = part.planes;
  part.sums.clear();
  part.wrapped.clear();
  scanlines.for_each_in(block, [&](const Scanline& scanline) {
    labels.read(layout.keys, scanlines, scanline);
    const ScanlineValues samples = values_of(layout, scanlines, scanline, part.first_plane, planes);
    part.sums.resize(static_cast<std::size_t>(labels.count() * planes));
    add_runs(samples, labels.runs(), labels.local_rows(), nan, part.sums.data());
    if (is_wide_integer(samples.dtype)) {
      part.wrapped.resize(part.sums.size());
      add_wrapping(samples, labels.runs(), labels.local_rows(), part.wrapped.data());
    }
  });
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
  const i64 block_pixels = std::min(values_per_task / batch_planes, block_pixels_for(present));
  const Scanlines scanlines(layout.pixels_without_positions(), block_pixels);
  const auto reduce = [&](i64 task, BlockLabels& labels, BlockSums& part) {
    part.first_plane = task % batches * batch_planes;
    part.planes = std::min(batch_planes, planes - part.first_plane);
    if (present * batch_planes <= block_pixels) labels.take_all_rows();
    sum_block(layout, scanlines, task / batches, nan, labels, part);
  };
  const auto merge = [&](const BlockSums& part, i64 local_row, i64 row) {
    const i64 to = row * planes + part.first_plane;
    const i64 from = local_row * part.planes;
    for (i64 i = 0; i < part.planes && floats != nullptr; ++i) floats[to + i] += part.sums[from + i];
    for (i64 i = 0; i < part.planes && is_integer; ++i) {
      wrapped[to + i] += part.wrapped.empty() ? static_cast<u64>(static_cast<i64>(part.sums[from + i]))
                                              : part.wrapped[from + i];
    }
  };
  const i64 part_bytes = std::min(present, block_pixels) * batch_planes * i64{sizeof(f64)};
  reduce_in_order<BlockSums>(job, layout.labels, scanlines.blocks() * batches, part_bytes, share, reduce,
                             merge);
}

}  // namespace voxpace::labels_detail
