#pragma once

// A scan often has its subject in the middle, and only gaps around it. Those need no filtering.

#include <optional>
#include <span>

#include "exec/slabs.hpp"
#include "ops/filter/gaussian/plan.hpp"

namespace voxpace::gaussian_detail {

/// A box outside which every result is 0, with a mask, or else NaN. `plan` gives those inside from the box
/// alone.
struct Crop {
  Section box;
  GaussianPlan plan;
};

/// For arrays on the host, which are the samples and then any mask. Nothing if it would save little.
std::optional<Crop> crop_to_valid_samples(Job& job, const GaussianPlan& plan, std::span<const View> inputs);

/// Sets every byte of an array outside a box.
void fill_around(Job& job, View array, const Section& box, u8 byte);

}  // namespace voxpace::gaussian_detail
