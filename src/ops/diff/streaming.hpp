#pragma once

// Comparisons whose host arrays pass through the device in slabs, and whose results collect on the host.
// Each needs a job that runs kernels and holds no device memory yet.

#include "ops/diff/patch_data.hpp"
#include "runtime/job.hpp"

namespace voxpace::diff_detail {

/// Whether a comparison that ran out of device memory could work in slabs.
bool may_stream(const Context& context, const View& before, const View& after);

/// What make_patch gives, in host memory.
PatchData stream_patch(Job& job, const View& before, const View& after, const Region& region, double share);

/// What count_mismatches gives for an array and a patch on the host. Only the patch's voxels cross the bus.
i64 stream_mismatches(Job& job, const View& array, const PatchData& patch, Side side, double share);

}  // namespace voxpace::diff_detail
