#include "support/faults.hpp"

#include <limits>

#include "ops/filter/gaussian/reference.hpp"
#include "support/devices.hpp"

namespace voxpace::test {
namespace {

VOXPACE_KERNEL_SUITE(GaussianFaults);

void expect_survives(const std::string& device, const Array& values, const GaussianOptions& options) {
  expect_survives_every_fault(device, [&](const Context& context) -> Attempt {
    const Array input = context.to_device(values);
    return [=] { return std::vector{context.to_host(gaussian(context, input, options))}; };
  });
}

TEST_P(GaussianFaults, InTheRecursionLoseNothing) {
  expect_survives(GetParam(), Random(1).array(DType::float32, {70}), {.sigma = {20}});
}

TEST_P(GaussianFaults, AmongBadSamplesLoseNothing) {
  const Array values = Random(1).array(DType::float32, {9, 20});
  values.data<f32>()[0] = std::numeric_limits<f32>::quiet_NaN();
  expect_survives(GetParam(), values, {.sigma = {1}});
}

}  // namespace
}  // namespace voxpace::test
