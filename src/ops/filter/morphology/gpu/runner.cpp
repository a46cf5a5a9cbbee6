#include "core/shape.hpp"
#include "kernels/morphology_box.hpp"
#include "kernels/morphology_chords.hpp"
#include "kernels/morphology_columns.hpp"
#include "kernels/morphology_subtract.hpp"
#include "ops/filter/morphology/pass.hpp"

namespace voxpace::morphology_detail {
namespace {

#define FUNCTION inline
#include "ops/filter/morphology/gpu/access.h"
#undef FUNCTION

constexpr int group_size = 256;
/// With the table of rows, these fill the 32 KB of local memory that every device has.
constexpr i64 packs_per_item = 7;
constexpr i64 tile_packs = group_size * packs_per_item;
constexpr i64 most_rows = tile_packs / least_pitch;

DType unsigned_of_size(i64 bytes) {
  return visit_size(bytes, []<class T>(T) { return dtype_of<T>; });
}

void run_pass(Job& job, const Pass& pass, const View& input, const View& out, double share) {
  const auto kernel = [&](const gpu::KernelSource& source, const char* name, int resident_groups) {
    return gpu::Kernel(source, name, group_size,
                       {{"SAMPLE_BITS", pass.sample_bits},
                        {"Unit", unsigned_of_size(size_of(input.dtype()))},
                        {"PACKS_PER_ITEM", packs_per_item},
                        {"MOST_ROWS", most_rows},
                        {"MIN_RESIDENT_GROUPS", resident_groups}});
  };
  const i64 row_bytes = pass.tiling.row_stride * pass.sample_bits / 8;
  const bool is_aligned = start_alignment(input) == pack_bytes && start_alignment(out) == pack_bytes &&
                          (row_bytes % pack_bytes == 0 || row_bytes == input.nbytes());
  const auto row_packs = static_cast<i32>(pass.tiling.pitch * pass.sample_bits / (8 * pack_bytes));
  const Access access{row_packs, reciprocal_of(row_packs), reciprocal_of(pass.tiling.height),
                      is_aligned ? 1 : 0};
  // Samples that go one at a time, at a border or in rows that are not aligned, cost more than the plan
  // knows.
  const gpu::Pass tiles{
      .tiles = pass.tile_count, .tile_cost = pass.tile_cost, .cost_spread = 4, .share = share};
  if (pass.fragments.empty()) {
    const gpu::Kernel of_box = pass.is_columns ? kernel(kernels::morphology_columns, "maximum_of_columns", 4)
                                               : kernel(kernels::morphology_box, "maximum_of_box", 4);
    job.launch(of_box, tiles, input, out, pass.tiling, pass.box, pass.keys, access);
    return;
  }
  const View outer_axes = pass.outer_axes.empty() ? View{} : job.upload<Border>(pass.outer_axes);
  job.launch(kernel(kernels::morphology_chords, "maximum_of_chords", 2), tiles, input, out, pass.tiling,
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

const Runner gpu_runner{.limits = {.packs = tile_packs,
                                   .rows = most_rows,
                                   .cached_packs = tile_packs,
                                   .least_packs = tile_packs * 7 / 8,
                                   .pitch_unit = 1,
                                   .column_block = packs_per_item,
                                   .tile_cost = 12000,
                                   .row_cost = 8},
                        .run = run_pass,
                        .subtract_from = subtract_from};

}  // namespace voxpace::morphology_detail
