#pragma once

// Segment costs of host frames that do not fit the device.

#include "ops/flow/costs.hpp"
#include "voxpace/flow.hpp"

namespace voxpace::flow_detail {

/// Whether the frames, and labels that are not yet prepared, are in host memory.
bool may_stream(const FramePair& frames, const LabelsRef& labels);

/// The CPU, for work that comes before the first progress of a call with these options. It can be cancelled.
Context preparing_on_host(const ContextOptions& options);

/// A host copy of the ids of labels that may be streamed.
Array ids_on_host(const Context& context, const LabelsRef& labels);

/// Host costs with a row for each of `ids`. Each slab of the frames, with a halo of the radius, needs device
/// memory only for the segments in it. `on_device` is as for stream_slabs.
Array costs_in_slabs(const Context& context, const FramePair& frames, const LabelsRef& labels,
                     const View& ids, const SegmentCostsOptions& options, const View& on_device);

}  // namespace voxpace::flow_detail
