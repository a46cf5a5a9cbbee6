#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/numbers.hpp"
#include "voxpace/context.hpp"

namespace voxpace::test {

/// Runs some work, and returns its results on the host.
using Attempt = std::function<std::vector<Array>()>;

/// Makes each compilation, allocation, transfer and launch of some work fail in turn, inside the driver.
/// Each failure must be a DeviceError, leak no device memory and leave the next attempt right.
/// `prepare` puts the inputs on the device; it is not disturbed. With a `memory_limit`, host arrays are
/// streamed.
void expect_survives_every_fault(const std::string& device,
                                 const std::function<Attempt(const Context&)>& prepare,
                                 std::optional<i64> memory_limit = {});

}  // namespace voxpace::test
