#pragma once

/// @file
/// Each result has the input's type, and is where the input is. Any neighbourhood that holds a NaN gives NaN.
/// The forms with `out` write into it, and it may be the input or overlap it.

#include "voxpace/array.hpp"
#include "voxpace/context.hpp"
#include "voxpace/neighbourhood.hpp"

namespace voxpace {

/// The least sample of each neighbourhood. On bool this is erosion.
Array minimum_filter(const Context& context, const View& input, const Neighbourhood& neighbourhood);
void minimum_filter(const Context& context, const View& input, const View& out,
                    const Neighbourhood& neighbourhood);

/// The greatest sample of each neighbourhood. On bool this is dilation by the mirrored neighbourhood.
Array maximum_filter(const Context& context, const View& input, const Neighbourhood& neighbourhood);
void maximum_filter(const Context& context, const View& input, const View& out,
                    const Neighbourhood& neighbourhood);

/// Erosion and then dilation, which removes the bright things that the neighbourhood does not fit into.
Array opening(const Context& context, const View& input, const Neighbourhood& neighbourhood);
void opening(const Context& context, const View& input, const View& out, const Neighbourhood& neighbourhood);

/// Dilation and then erosion, which fills the dark things that the neighbourhood does not fit into.
Array closing(const Context& context, const View& input, const Neighbourhood& neighbourhood);
void closing(const Context& context, const View& input, const View& out, const Neighbourhood& neighbourhood);

/// The input minus its opening: the small bright things, without their background.
/// As in SciPy, a difference that an integer type cannot hold wraps around.
Array top_hat(const Context& context, const View& input, const Neighbourhood& neighbourhood);
void top_hat(const Context& context, const View& input, const View& out, const Neighbourhood& neighbourhood);

}  // namespace voxpace
