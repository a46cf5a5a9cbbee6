#pragma once

// What the GPU drivers of patches and deltas share.

#include "core/axes.hpp"
#include "ops/diff/patch_data.hpp"
#include "runtime/job.hpp"

namespace voxpace::diff_detail::device {

#include "ops/diff/gpu/row_aids.h"

inline constexpr int group_size = MASK_WORDS;

/// How a kernel walks two arrays and their flat indices; see voxels.cl.
class Walk {
 public:
  Walk(const View& first, const View& second, const Dims& index_strides);
  Walk(const View& first, const View& second);

  AxisTable table() const { return axes_.table(); }
  RowAids row_aids() const;

  gpu::Kernel kernel(const gpu::KernelSource& source, const char* name) const;

  /// `cost_spread` is how many times longer a dirty tile can take than a clean one.
  gpu::Pass over_all_tiles(i64 tiles, double share, double cost_spread = 1) const;
  gpu::Pass over_dirty_tiles(const Totals& totals, double share) const;

 private:
  double layout_cost() const;

  DType dtype_;
  Axes axes_;
  bool is_dense_;
};

template <class T>
Array allocate_structs(Job& job, i64 count) {
  return job.allocate(DType::uint8, {count * i64{sizeof(T)}});
}

/// The sections cover one tile more, for the list's closing entry.
constexpr i64 sections_for(i64 tiles) { return tiles / SECTION_TILES + 1; }

/// Fills a list of DirtyTile from each tile's TileCounts and each section's Totals.
void index_tiles(Job& job, const View& counts, const View& sums, i64 tiles, const View& dirty);

/// The sum of a uint16 array on the device.
i64 sum_of(Job& job, const View& counts);

}  // namespace voxpace::diff_detail::device
