#pragma once

// Segment costs of host frames that do not fit the device.

#include "ops/flow/costs.hpp"
#include "voxpace/flow.hpp"

namespace voxpace::flow_detail {

/// Whether the frames, and labels that are not yet prepared, are in host memory.
bool may_stream(const FramePair& frames, const LabelsRef& labels);

/// A host copy of the ids of labels that may be streamed.
Array ids_on_host(Job& job, const LabelsRef& labels);

/// Host costs with a row for each of `ids`. Each slab of the frames, with a halo of the radius, needs device
/// memory only for the segments in it.
Array costs_in_slabs(Job& job, const FramePair& frames, const LabelsRef& labels, const View& ids,
                     const SegmentCostsOptions& options);

}  // namespace voxpace::flow_detail
