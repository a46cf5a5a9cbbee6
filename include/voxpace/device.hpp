#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "voxpace/standard.hpp"

namespace voxpace {

struct DeviceInfo {
  /// What to pass as a device: "cpu", "cuda:0", "opencl:1".
  std::string id;
  std::string name;
  /// Total bytes.
  std::int64_t memory = 0;
  /// False for the CPU path, and for OpenCL devices that run on the CPU.
  bool is_gpu = false;
  bool has_float64 = true;
  bool has_int64_atomics = true;
  /// Whether the system resets the device when a launch runs long; empty if it does not say.
  std::optional<bool> watchdog;
  int compute_units = 1;
  /// Bytes of local memory that a work-group may declare.
  std::int64_t local_memory = 0;
};

/// Every usable device, the CPU first.
std::vector<DeviceInfo> devices();

/// Why CUDA or OpenCL devices are missing from devices(), and how to mend it: one sentence each.
std::vector<std::string> device_problems();

/// Adds a folder in which to look for NVRTC. Call it before the first use of CUDA.
void add_nvrtc_folder(const std::filesystem::path& folder);

/// Hands back to the drivers the device memory that voxpace keeps for reuse.
void release_cached_memory();

}  // namespace voxpace
