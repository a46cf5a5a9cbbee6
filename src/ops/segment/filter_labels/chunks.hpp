#pragma once

// The two reads of labels that come in chunks, each of which starts at `origin` in an array of `whole_shape`.
// Between them go sort_and_join and choose_survivors.

#include "ops/segment/filter_labels/objects.hpp"

namespace voxpace::filter_labels_detail {

std::vector<Object> list_chunk(const Context& context, const View& chunk, const Dims& origin,
                               const Dims& whole_shape, const FilterLabelsOptions& options);

/// The filtered chunk, where the chunk is.
Array paint_chunk(const Context& context, const View& chunk, const Dims& origin, const Dims& whole_shape,
                  const FilterLabelsOptions& options, std::span<const Survivor> survivors);

}  // namespace voxpace::filter_labels_detail
