#pragma once

#include <cstdint>

#include "voxpace/array.hpp"
#include "voxpace/context.hpp"
#include "voxpace/neighbourhood.hpp"

namespace voxpace {

/// The most samples in the box around a median's neighbourhood: 512 × 512, or 64 × 64 × 64.
inline constexpr std::int64_t largest_median_window = std::int64_t{1} << 18;

/// The median of each sample's neighbourhood, exactly. It has the input's type, and is where the input is.
///
/// The median of an even count is the upper middle value, and that of a neighbourhood with a NaN is NaN.
/// Throws ValueError for a neighbourhood that passes largest_median_window.
Array median_filter(const Context& context, const View& input, const Neighbourhood& neighbourhood);

/// The same, written into the caller's view, which may overlap the input.
void median_filter(const Context& context, const View& input, const View& out,
                   const Neighbourhood& neighbourhood);

}  // namespace voxpace
