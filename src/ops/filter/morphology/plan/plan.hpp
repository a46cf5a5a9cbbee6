#pragma once

#include <vector>

#include "ops/filter/morphology/plan/grid.hpp"
#include "primitives/neighbourhood.hpp"

namespace voxpace::morphology_detail {

enum class Extreme : u8 { minimum, maximum };

/// A stencil with the same extremes on an array of this shape. A box or ball reaches little further than
/// that.
Stencil shortened(Stencil stencil, const Dims& shape);

/// Appends the passes of one filter, of which there is at least one. The stencil has been shortened.
void plan_filter(std::vector<Pass>& passes, const SampleLayout& layout, const TileLimits& limits, DType dtype,
                 Extreme extreme, const Stencil& stencil);

/// The axes along which a stencil has more than the offset 0.
AxisSet filtered_axes(const Stencil& stencil);
/// The last of a set, or -1.
int last_of(AxisSet axes);

/// For a box from -before to after, which is at most twice as long as the array along each axis.
void plan_box(std::vector<Pass>& passes, const PassSetting& setting, const Dims& before, const Dims& after);

/// For chords that run along the last of the `filtered` axes.
void plan_chords(std::vector<Pass>& passes, const PassSetting& setting, AxisSet filtered,
                 const std::vector<Chord>& chords);

}  // namespace voxpace::morphology_detail
