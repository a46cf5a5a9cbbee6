#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "core/axes.hpp"
#include "core/shape.hpp"
#include "kernels/diff_index.hpp"
#include "kernels/diff_voxels.hpp"
#include "ops/diff/dispatch.hpp"

namespace voxpace::diff_detail::device {
namespace {

constexpr int group_size = MASK_WORDS;
// How many times longer a tile takes if all its voxels changed than if one did.
constexpr double costliest_fill = 32;

/// How a kernel walks two arrays and their flat indices; see voxels.cl.
class Walk {
 public:
  Walk(const View& first, const View& second, const Dims& index_strides)
      : voxel_bytes_(size_of(first.dtype())),
        axes_(Axes(first.shape(), {first.strides(), second.strides(), index_strides}).collapsed()) {
    const Offsets neighbours{voxel_bytes_, voxel_bytes_, 1};
    if (axes_.size() == 0) axes_.push_back({1, neighbours});
    is_dense_ = axes_.size() == 1 && axes_[0].stride == neighbours && start_alignment(first) == pack_bytes &&
                start_alignment(second) == pack_bytes;
  }
  Walk(const View& first, const View& second) : Walk(first, second, dense_strides(first.shape())) {}

  AxisTable table() const { return axes_.table(); }

  /// With columns in place of flat indices.
  AxisTable table_of_rows() const {
    AxisTable table = axes_.table();
    for (int axis = 0; axis < axes_.size(); ++axis) table.stride[axis][2] = axis == 0 ? 1 : 0;
    return table;
  }

  gpu::Kernel kernel(const char* name) const {
    const DType voxel = visit_size(voxel_bytes_, []<class T>(T) { return dtype_of<T>; });
    return {kernels::diff_voxels,
            name,
            group_size,
            {{"Voxel", voxel}, {"VOXEL_BYTES", voxel_bytes_}, {"IS_DENSE", is_dense_}}};
  }

  gpu::Pass over_all_tiles(i64 tiles, double share) const {
    return {.tiles = tiles, .dearest = costliest_layout(), .share = share};
  }

  gpu::Pass over_dirty_tiles(const Totals& totals, double share) const {
    const double cheapest =
        1 + (costliest_fill - 1) * static_cast<double>(totals.fewest_changes) / +TILE_VOXELS;
    return {.tiles = totals.dirty_tiles,
            .tile_cost = cheapest,
            .dearest = costliest_fill / cheapest * costliest_layout(),
            .share = share};
  }

 private:
  /// All strided layouts share a rate. Short rows and long steps use less of each sector that they read.
  double costliest_layout() const {
    constexpr i64 costliest_long_rows = 4;
    constexpr i64 sector_bytes = 32;
    if (is_dense_) return 1;
    const Axis& row = axes_[axes_.size() - 1];
    const i64 step = std::max(std::abs(row.stride[0]), std::abs(row.stride[1])) / voxel_bytes_;
    const i64 waste = std::clamp<i64>(std::max(step, sector_bytes / row.extent), 1, sector_bytes);
    return static_cast<double>(costliest_long_rows * waste);
  }

  i64 voxel_bytes_;
  Axes axes_;
  bool is_dense_;
};

template <class T>
Array allocate_structs(Job& job, i64 count) {
  return job.allocate(DType::uint8, {count * i64{sizeof(T)}});
}

class DeviceComparison final : public Comparison {
 public:
  DeviceComparison(Job& job, Array before, Array after, double share)
      : job_(job),
        before_(std::move(before)),
        after_(std::move(after)),
        tiles_(ceil_div(after_.size(), TILE_VOXELS)),
        sections_(tiles_ / SECTION_TILES + 1) {
    if (tiles_ == 0) return;
    counts_ = allocate_structs<TileCounts>(job, tiles_);
    masks_ = job.allocate(DType::uint32, {tiles_, MASK_WORDS});
    const Walk walk(before_, after_);
    job.launch(walk.kernel("diff_compare"), walk.over_all_tiles(tiles_, share), before_, after_, counts_,
               masks_, walk.table_of_rows(), after_.size());

    sums_ = allocate_structs<Totals>(job, sections_);
    job.launch({kernels::diff_index, "diff_sum_sections", group_size}, {.tiles = sections_}, counts_, sums_,
               tiles_);
    const Array sums = job.to_host(sums_);
    for (i64 section = 0; section < sections_; ++section) totals_ += sums.data<Totals>()[section];
  }

  void list(const Region& region, const ChangesView& out, double share) const override {
    const Array dirty = allocate_structs<DirtyTile>(job_, totals_.dirty_tiles + 1);
    index_tiles(dirty);
    const Walk walk(before_, after_, region.index_strides());
    job_.launch(walk.kernel("diff_list"), walk.over_dirty_tiles(totals_, share), before_, after_, masks_,
                dirty, out.old_values, out.new_values, out.indices, walk.table(), region.first_index());
  }

  void record(const PatchData& patch, double share) const override {
    index_tiles(patch.dirty_tiles());
    const Walk walk(before_, after_);
    job_.launch(walk.kernel("diff_record"), walk.over_dirty_tiles(totals_, share), before_, after_, masks_,
                patch.dirty_tiles(), patch.values(Side::old_values), patch.values(Side::new_values),
                patch.words(), walk.table());
  }

 private:
  void index_tiles(const View& dirty) const {
    // A section may have no dirty tile or nothing else, and the last must add up all the others.
    const double cost_spread = 4 + static_cast<double>(sections_) / +SECTION_TILES;
    job_.launch({kernels::diff_index, "diff_index_tiles", group_size},
                {.tiles = sections_, .dearest = cost_spread}, counts_, sums_, dirty, tiles_);
  }

  Job& job_;
  Array before_;
  Array after_;
  i64 tiles_;
  i64 sections_;  // they cover one tile more, for the list's closing entry
  Array counts_;
  Array masks_;
  Array sums_;
};

}  // namespace

std::unique_ptr<Comparison> compare(Job& job, const Array& before, const Array& after, double share) {
  return std::make_unique<DeviceComparison>(job, before, after, share);
}

i64 count_mismatches(Job& job, const View& array, const PatchData& patch, Side side, double share) {
  const Array mismatches = job.allocate(DType::uint16, {patch.totals.dirty_tiles});
  const Walk walk(array, array);
  job.launch(walk.kernel("diff_check"), walk.over_dirty_tiles(patch.totals, share), array,
             patch.dirty_tiles(), patch.words(), patch.values(side), mismatches, walk.table());
  const Array fetched = job.to_host(mismatches);
  return std::accumulate(fetched.data<u16>(), fetched.data<u16>() + fetched.size(), i64{0});
}

void write_values(Job& job, const View& array, const PatchData& patch, Side side) {
  const Walk walk(array, array);
  job.launch(walk.kernel("diff_write"), walk.over_dirty_tiles(patch.totals, 0), array, patch.dirty_tiles(),
             patch.words(), patch.values(side), walk.table());
}

}  // namespace voxpace::diff_detail::device
