#include "support/faults.hpp"

#include "support/arrays.hpp"
#include "support/devices.hpp"
#include "voxpace/minmax.hpp"

namespace voxpace::test {
namespace {

VOXPACE_KERNEL_SUITE(MinMaxFaults);

TEST_P(MinMaxFaults, LoseNothingOfAStreamedCall) {
  const Array values = Random(1).array(DType::float32, {3, 9000});
  const auto prepare = [&](const Context& context) -> Attempt {
    return [=] {
      const Extremes found = minmax(context, values, {.axes = {1}});
      return std::vector{found.min, found.max};
    };
  };
  expect_survives_every_fault(GetParam(), prepare, values.nbytes() - 1);
}

}  // namespace
}  // namespace voxpace::test
