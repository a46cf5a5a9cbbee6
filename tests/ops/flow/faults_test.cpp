#include "support/faults.hpp"

#include "support/arrays.hpp"
#include "support/devices.hpp"
#include "voxpace/flow.hpp"

namespace voxpace::test {
namespace {

VOXPACE_KERNEL_SUITE(FlowFaults);

Array small_labels() { return array_of<i32>({4, 4, 9, 4, 9, 9, 4, 0, 9, 4, 4, 4}, {4, 3}); }

TEST_P(FlowFaults, InCostsLoseNothing) {
  expect_survives_every_fault(GetParam(), [](const Context& context) -> Attempt {
    const Array a = Random(1).array(DType::float32, {4, 3});
    const Array b = Random(2).array(DType::float32, {4, 3});
    return [=] {
      const SegmentCosts found = segment_costs(context, a, b, small_labels(), {.radius = 1});
      return std::vector{found.ids, found.costs};
    };
  });
}

TEST_P(FlowFaults, InFlowLoseNothing) {
  expect_survives_every_fault(GetParam(), [](const Context& context) -> Attempt {
    const Array a = context.to_device(Random(1).array(DType::uint8, {4, 3}));
    const Array b = context.to_device(Random(2).array(DType::uint8, {4, 3}));
    const Array labels = context.to_device(small_labels());
    return [=] {
      const SegmentFlow flow = segment_flow(context, a, b, labels, {.radius = 1});
      return std::vector{context.to_host(flow.field), context.to_host(flow.reliable)};
    };
  });
}

}  // namespace
}  // namespace voxpace::test
