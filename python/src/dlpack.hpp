#pragma once

// DLPack 1.x, for host and CUDA memory. nanobind's own support ignores streams, so we speak it ourselves.

#include <utility>

#include "binding.hpp"

namespace voxpace::python {

/// Takes over the tensor in a capsule. One that its producer marks as a copy becomes read-only.
Array from_capsule(nb::handle capsule);

/// The consumer may go on using the memory on `stream` after it has let go of the capsule's tensor.
nb::object to_capsule(const Array& array, bool versioned, std::optional<i64> stream);

/// DLPack's device type and number.
std::pair<int, int> dlpack_device(const View& view);

}  // namespace voxpace::python
