#pragma once

// Comparisons whose host arrays pass through the device in slabs, and whose results collect on the host.
// Each needs a job that runs kernels.

#include "ops/diff/patch_data.hpp"
#include "runtime/job.hpp"

namespace voxpace::diff_detail {

/// What make_patch gives, in host memory.
PatchData stream_patch(Job& job, const View& before, const View& after, const Region& region, double share);

/// What count_mismatches gives for an array and a patch on the host. Only the patch's voxels cross the bus.
i64 stream_mismatches(Job& job, const View& array, const PatchData& patch, Side side, double share);

}  // namespace voxpace::diff_detail
