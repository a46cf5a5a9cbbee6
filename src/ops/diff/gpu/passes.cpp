#include "ops/diff/gpu/passes.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "core/shape.hpp"
#include "kernels/diff_index.hpp"

namespace voxpace::diff_detail::device {

Walk::Walk(const View& first, const View& second, const Dims& index_strides)
    : dtype_(first.dtype()),
      axes_(Axes(first.shape(), {first.strides(), second.strides(), index_strides}).collapsed()) {
  const Offsets neighbours{size_of(dtype_), size_of(dtype_), 1};
  if (axes_.size() == 0) axes_.push_back({1, neighbours});
  is_dense_ = axes_.size() == 1 && axes_[0].stride == neighbours && start_alignment(first) == pack_bytes &&
              start_alignment(second) == pack_bytes;
}

Walk::Walk(const View& first, const View& second) : Walk(first, second, dense_strides(first.shape())) {}

RowAids Walk::row_aids() const {
  RowAids aids{.end = {size_of(dtype_), size_of(dtype_)}};
  for (int axis = 0; axis < axes_.size(); ++axis) {
    const Axis& each = axes_[axes_.size() - 1 - axis];
    aids.reciprocal[axis] = ~u64{0} / static_cast<u64>(each.extent);
    for (const int array : {0, 1})
      aids.end[array] += std::max<i64>(each.stride[array], 0) * (each.extent - 1);
  }
  return aids;
}

gpu::Kernel Walk::kernel(const gpu::KernelSource& source, const char* name) const {
  const DType voxel = visit_size(size_of(dtype_), []<class T>(T) { return dtype_of<T>; });
  return {source,
          name,
          group_size,
          {{"Voxel", voxel},
           {"VOXEL_BYTES", size_of(dtype_)},
           {"IS_BOOL", dtype_ == DType::boolean},
           {"IS_DENSE", is_dense_}}};
}

gpu::Pass Walk::over_all_tiles(i64 tiles, double share, double cost_spread) const {
  return {.tiles = tiles, .cost_spread = cost_spread * layout_cost(), .share = share};
}

gpu::Pass Walk::over_dirty_tiles(const Totals& totals, double share) const {
  // How many times longer a tile takes if all its voxels changed than if one did.
  constexpr double full_tile_cost = 32;
  const double cheapest =
      1 + (full_tile_cost - 1) * static_cast<double>(totals.fewest_changes) / +TILE_VOXELS;
  return {.tiles = totals.dirty_tiles,
          .tile_cost = cheapest,
          .cost_spread = full_tile_cost / cheapest * layout_cost(),
          .share = share};
}

/// All strided layouts share a rate. Short rows and long steps use less of each sector that they read.
double Walk::layout_cost() const {
  constexpr i64 long_rows_cost = 4;
  constexpr i64 sector_bytes = 32;
  if (is_dense_) return 1;
  const Axis& row = axes_[axes_.size() - 1];
  const i64 step = std::max(std::abs(row.stride[0]), std::abs(row.stride[1])) / size_of(dtype_);
  const i64 waste = std::clamp<i64>(std::max(step, sector_bytes / row.extent), 1, sector_bytes);
  return static_cast<double>(long_rows_cost * waste);
}

void index_tiles(Job& job, const View& counts, const View& sums, i64 tiles, const View& dirty) {
  // A section may have no dirty tile or nothing else, and the last must add up all the others.
  const i64 sections = sections_for(tiles);
  const double cost_spread = 4 + static_cast<double>(sections) / +SECTION_TILES;
  job.launch({kernels::diff_index, "diff_index_tiles", group_size},
             {.tiles = sections, .cost_spread = cost_spread}, counts, sums, dirty, tiles);
}

i64 sum_of(Job& job, const View& counts) {
  const Array on_host = job.to_host(counts);
  return std::accumulate(on_host.data<u16>(), on_host.data<u16>() + on_host.size(), i64{0});
}

}  // namespace voxpace::diff_detail::device
