#pragma once

#include "ops/filter/morphology/apply.hpp"

namespace voxpace::morphology_detail {

/// Streams a recipe whose stencils are boxes of more than one sample. Where their halos would fill the slabs,
/// it takes one step and a few axes at a time.
void stream_boxes(Job& job, const Recipe& recipe, const exec::FilterBox& box);

}  // namespace voxpace::morphology_detail
