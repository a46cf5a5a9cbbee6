#pragma once

#include <optional>

#include "io/image.hpp"
#include "voxpace/label_stats.hpp"

namespace voxpace::cli {

/// The middle slice of the values beside its regions, each painted by its mean over the whole image. Without
/// values, that of the labels beside their counts. Regions to which `options` gives no row stay black.
Array plot_regions(const Context& context, const io::Image& labels, const std::optional<View>& values,
                   const LabelStatsOptions& options);

}  // namespace voxpace::cli
