#pragma once

// The optional features of a GPU. VOXPACE_HIDE takes some away, so that one device can stand in for another.

#include <string>

#include "voxpace/device.hpp"

namespace voxpace::gpu {

/// Clears the features that are hidden. Throws DeviceError if the variable names an unknown one.
DeviceInfo without_hidden_features(DeviceInfo info);

/// Whether NVIDIA's devices must run the kernels of other vendors.
bool is_ptx_hidden();

/// The lines that tell a kernel what it may use. They go before the dialect.
std::string feature_defines(const DeviceInfo& info, bool has_ptx);

}  // namespace voxpace::gpu
