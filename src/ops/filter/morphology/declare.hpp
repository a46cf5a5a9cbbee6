#pragma once

#include "exec/filter.hpp"
#include "voxpace/neighbourhood.hpp"

namespace voxpace {

enum class Morphology : u8 { minimum_filter, maximum_filter, opening, closing, top_hat };

/// The filter for an array of this type and shape, or for parts of it.
exec::Filter declare_morphology(Morphology operation, DType dtype, const Dims& shape,
                                const Neighbourhood& neighbourhood);

}  // namespace voxpace
