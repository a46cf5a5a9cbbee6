#pragma once

// Values that a file stores as codes.

#include "core/function_ref.hpp"
#include "voxpace/array.hpp"

namespace voxpace::io {

/// `value_of` each code in a dense array of 8 or 16 bits, whose bits are taken as unsigned. `dtype` must hold
/// every result.
Array decoded(const View& codes, DType dtype, FunctionRef<double(unsigned)> value_of);

/// The float32 values of an array that holds the bits of float16.
Array widened_halves(const View& halves);

}  // namespace voxpace::io
