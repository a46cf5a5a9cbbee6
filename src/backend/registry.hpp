#pragma once

// The process's devices. Each API is loaded on first use, and its devices then live until exit. The device
// for a caller's own OpenCL context goes some time after its last user.

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "backend/device.hpp"

namespace voxpace {

const DeviceInfo& cpu_info();

}  // namespace voxpace

namespace voxpace::gpu {

/// The device for "gpu", "cuda[:n]" or "opencl[:n]". A `stream` brings its own device.
/// Throws ValueError for any other name, and DeviceError if there is no such device.
std::shared_ptr<Device> device_named(std::string_view name, void* stream = nullptr);

/// Whether a name without a number, such as "cuda", leaves a call free to follow its arrays to this device.
bool may_run_on(Device& device, std::string_view name, void* stream);

/// The device that holds a view in CUDA or OpenCL memory.
std::shared_ptr<Device> device_holding(const View& view);

/// Throws DeviceError in a forked child, where the drivers cannot be used.
void require_unforked();

}  // namespace voxpace::gpu
