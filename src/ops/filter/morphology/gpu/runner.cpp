#include <algorithm>
#include <array>
#include <bit>

#include "core/shape.hpp"
#include "kernels/morphology_box.hpp"
#include "kernels/morphology_chords.hpp"
#include "kernels/morphology_columns.hpp"
#include "kernels/morphology_cube.hpp"
#include "kernels/morphology_subtract.hpp"
#include "ops/filter/morphology/pass.hpp"

namespace voxpace::morphology_detail {
namespace {

#define FUNCTION inline
#include "ops/filter/morphology/gpu/access.h"
#undef FUNCTION

constexpr int group_size = 256;

/// With the table of rows, a buffer fills the local memory: 32 KB on every device, and 48 KB on most GPUs.
i64 packs_per_item(const DeviceInfo& device) {
  return device.is_gpu && device.local_memory >= 48 * KiB ? 10 : 7;
}

TileLimits tile_limits(const DeviceInfo& device) {
  const i64 packs = group_size * packs_per_item(device);
  return {.packs = packs,
          .rows = packs / least_pitch,
          .cached_packs = packs,
          .least_packs = packs * 7 / 8,
          .pitch_unit = 1,
          .column_block = packs_per_item(device),
          .tile_cost = 14000,
          .row_cost = 8};
}

DType unsigned_of_size(i64 bytes) {
  return visit_size(bytes, []<class T>(T) { return dtype_of<T>; });
}

/// Whether it suits maximum_of_cube, if it is in whole packs.
bool is_plain_cube(const Pass& pass) {
  const auto is_plain = [&](int axis) {
    return pass.box.start[axis] == -1 && pass.box.span[axis] == 2 &&
           pass.tiling.border[axis].is_constant != 0;
  };
  return is_plain(Z) && is_plain(Y) && is_plain(X);
}

/// It needs no buffer, so it has tiles of its own. They are deep, unless that would leave too few.
void run_cube(Job& job, const Pass& pass, const View& input, const View& out, double share) {
  constexpr i64 rows_per_item = 4;
  constexpr i64 enough_tiles = 1024;
  Tiling tiling = pass.tiling;
  const i64 pack_samples = 8 * pack_bytes / pass.sample_bits;
  const auto row_packs = std::min<i64>(std::bit_ceil(static_cast<u64>(tiling.width / pack_samples)), 32);
  const i64 depth =
      std::clamp<i64>(input.nbytes() / (group_size * rows_per_item * pack_bytes * enough_tiles), 4, 32);
  const std::array core{depth, group_size / row_packs * rows_per_item, row_packs * pack_samples};
  i64 tiles = pass.tile_count;
  for (const int axis : {Z, Y, X}) {
    tiles /= tiling.tiles[axis];
    tiling.core[axis] = static_cast<i32>(core[axis]);
    tiling.tiles[axis] = ceil_div(tiling.border[axis].length, core[axis]);
    tiles *= tiling.tiles[axis];
  }
  const gpu::Kernel kernel = gpu::Kernel(kernels::morphology_cube, "maximum_of_cube", group_size,
                                         {{"SAMPLE_BITS", pass.sample_bits}, {"CUBE_ROWS", rows_per_item}})
                                 .keep_resident(2);
  job.launch(kernel,
             {.tiles = tiles, .tile_cost = static_cast<double>(depth + 2), .cost_spread = 2, .share = share},
             input, out, tiling, pass.keys);
}

void run_pass(Job& job, const Pass& pass, const View& input, const View& out, double share) {
  const i64 row_bytes = pass.tiling.row_stride * pass.sample_bits / 8;
  const bool is_aligned = start_alignment(input) == pack_bytes && start_alignment(out) == pack_bytes &&
                          (row_bytes % pack_bytes == 0 || row_bytes == input.nbytes());
  const bool in_whole_packs = is_aligned && pass.tiling.border[X].is_constant != 0 &&
                              pass.tiling.width * pass.sample_bits % (8 * pack_bytes) == 0;
  if (in_whole_packs && is_plain_cube(pass)) {
    run_cube(job, pass, input, out, share);
    return;
  }

  const i64 packs = packs_per_item(job.device());
  const auto kernel = [&](const gpu::KernelSource& source, const char* name) {
    // As many as the registers allow. Chords keep their results there too.
    const i64 resident_groups = pass.fragments.empty() ? 4 : 2;
    return gpu::Kernel(source, name, group_size,
                       {{"SAMPLE_BITS", pass.sample_bits},
                        {"Unit", unsigned_of_size(size_of(input.dtype()))},
                        // Only the kernel for chords is so slow to compile that it needs a second variant.
                        {"IN_WHOLE_PACKS", in_whole_packs && !pass.fragments.empty()},
                        {"PACKS_PER_ITEM", packs},
                        {"MOST_ROWS", group_size * packs / least_pitch}})
        .keep_resident(resident_groups);
  };
  const auto row_packs = static_cast<i32>(pass.tiling.pitch * pass.sample_bits / (8 * pack_bytes));
  const Access access{row_packs, reciprocal_of(row_packs), reciprocal_of(pass.tiling.height),
                      is_aligned ? 1 : 0};
  // Borders, and rows that are not aligned, cost more than the plan knows.
  const gpu::Pass tiles{
      .tiles = pass.tile_count, .tile_cost = pass.tile_cost, .cost_spread = 4, .share = share};
  if (pass.fragments.empty()) {
    job.launch(pass.is_columns ? kernel(kernels::morphology_columns, "maximum_of_columns")
                               : kernel(kernels::morphology_box, "maximum_of_box"),
               tiles, input, out, pass.tiling, pass.box, pass.keys, access);
    return;
  }
  const View outer_axes = pass.outer_axes.empty() ? View{} : job.upload<Border>(pass.outer_axes);
  job.launch(kernel(kernels::morphology_chords, "maximum_of_chords"), tiles, input, out, pass.tiling,
             outer_axes, static_cast<i32>(pass.outer_axes.size()), job.upload<Fragment>(pass.fragments),
             static_cast<i32>(pass.fragments.size()), job.upload<Tap>(pass.taps), pass.chord_stride,
             pass.keys, access);
}

void subtract_from(Job& job, DType dtype, const View& minuend, const View& values, double share) {
  constexpr i64 elements_per_item = 8;
  const gpu::Kernel kernel(kernels::morphology_subtract, "subtract_from", group_size,
                           {{"T", is_float(dtype) ? dtype : unsigned_of_size(size_of(values.dtype()))},
                            {"MINUS", dtype == DType::boolean ? "^" : "-"},
                            {"ELEMENTS_PER_ITEM", elements_per_item}});
  job.launch(kernel, {.tiles = ceil_div(values.size(), group_size * elements_per_item), .share = share},
             minuend, values, values.size());
}

}  // namespace

const Runner gpu_runner{tile_limits, run_pass, subtract_from};

}  // namespace voxpace::morphology_detail
