#pragma once

// What the commands print under --json. Keys are the Python names.

#include <vector>

#include "bench/bench.hpp"
#include "voxpace/io/image.hpp"
#include "voxpace/minmax.hpp"

namespace voxpace::cli {

void print_devices_json(const std::vector<DeviceInfo>& devices);

/// `range` is empty for an image with no elements.
void print_info_json(const io::Image& image, const Extremes& range);

void print_bench_json(const DeviceInfo& device, double copy_rate, const std::vector<bench::Case>& cases,
                      const std::vector<bench::Measurement>& measurements);

}  // namespace voxpace::cli
