#pragma once

// Arrays to and from nanobind's DLPack tensors, in host and CUDA memory. nanobind ignores streams, so the
// Python package asks producers for their capsules itself, and an export is told the consumer's stream.

#include <utility>

#include "binding.hpp"

namespace voxpace::python {

/// Takes over the tensor in a capsule.
Array from_capsule(nb::handle capsule);

/// An object whose __dlpack__ shares `array`. The consumer may go on using the memory on `stream` after it
/// has let go of the tensor.
nb::object dlpack_exporter(const Array& array, std::optional<i64> stream);

/// DLPack's device type and number.
std::pair<int, int> dlpack_device(const View& view);

}  // namespace voxpace::python
