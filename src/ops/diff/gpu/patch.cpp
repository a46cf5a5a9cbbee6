#include <utility>

#include "kernels/diff_index.hpp"
#include "kernels/diff_patch.hpp"
#include "ops/diff/dispatch.hpp"
#include "ops/diff/gpu/passes.hpp"

namespace voxpace::diff_detail::device {
namespace {

class DeviceComparison final : public Comparison {
 public:
  DeviceComparison(Job& job, Array before, Array after, double share)
      : job_(job),
        before_(std::move(before)),
        after_(std::move(after)),
        tiles_(ceil_div(after_.size(), TILE_VOXELS)),
        sections_(sections_for(tiles_)) {
    if (tiles_ == 0) return;
    counts_ = allocate_structs<TileCounts>(job, tiles_);
    masks_ = job.allocate(DType::uint32, {tiles_, MASK_WORDS});
    const Walk walk(before_, after_);
    job.launch(walk.kernel(kernels::diff_patch, "diff_compare"), walk.over_all_tiles(tiles_, share), before_,
               after_, counts_, masks_, walk.table(), walk.row_aids(), after_.size());

    sums_ = allocate_structs<Totals>(job, sections_);
    job.launch({kernels::diff_index, "diff_sum_sections", group_size}, {.tiles = sections_}, counts_, sums_,
               tiles_);
    const Array sums = job.to_host(sums_);
    for (i64 section = 0; section < sections_; ++section) totals_ += sums.data<Totals>()[section];
  }

  void list(const Region& region, const ChangesView& out, double share) const override {
    const Array dirty = allocate_structs<DirtyTile>(job_, totals_.dirty_tiles + 1);
    index_tiles(job_, counts_, sums_, tiles_, dirty);
    const Walk walk(before_, after_, region.index_strides());
    job_.launch(walk.kernel(kernels::diff_patch, "diff_list"), walk.over_dirty_tiles(totals_, share), before_,
                after_, masks_, dirty, out.old_values, out.new_values, out.indices, walk.table(),
                region.first_index());
  }

  void record(const PatchData& patch, double share) const override {
    index_tiles(job_, counts_, sums_, tiles_, patch.dirty_tiles());
    const Walk walk(before_, after_);
    job_.launch(walk.kernel(kernels::diff_patch, "diff_record"), walk.over_dirty_tiles(totals_, share),
                before_, after_, masks_, patch.dirty_tiles(), patch.values(Side::old_values),
                patch.values(Side::new_values), patch.words(), walk.table());
  }

 private:
  Job& job_;
  Array before_;
  Array after_;
  i64 tiles_;
  i64 sections_;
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
  job.launch(walk.kernel(kernels::diff_patch, "diff_check"), walk.over_dirty_tiles(patch.totals, share),
             array, patch.dirty_tiles(), patch.words(), patch.values(side), mismatches, walk.table());
  return sum_of(job, mismatches);
}

void write_values(Job& job, const View& array, const PatchData& patch, Side side) {
  const Walk walk(array, array);
  job.launch(walk.kernel(kernels::diff_patch, "diff_write"), walk.over_dirty_tiles(patch.totals, 0), array,
             patch.dirty_tiles(), patch.words(), patch.values(side), walk.table());
}

}  // namespace voxpace::diff_detail::device
