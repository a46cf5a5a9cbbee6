#pragma once

#include <functional>
#include <vector>

#include "voxpace/context.hpp"

namespace voxpace::test {

/// Runs some work, and returns its results on the host.
using Attempt = std::function<std::vector<Array>()>;

/// Makes each compilation, allocation, transfer and launch of some work fail in turn, inside the driver.
/// Each failure must be a DeviceError, leak no device memory and leave the next attempt right.
/// `prepare` puts the inputs on the device; it is not disturbed.
void expect_survives_every_fault(const std::string& device,
                                 const std::function<Attempt(const Context&)>& prepare);

}  // namespace voxpace::test
