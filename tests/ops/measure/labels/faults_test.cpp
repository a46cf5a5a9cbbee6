#include "support/faults.hpp"

#include "ops/measure/labels/support.hpp"
#include "support/devices.hpp"
#include "voxpace/label_sums.hpp"

namespace voxpace::test {
namespace {

VOXPACE_KERNEL_SUITE(LabelFaults);

Array some_labels() { return array_of<i32>({7, 7, -1, 1000000, 7, 7, -1, -1}, {2, 4}); }

TEST_P(LabelFaults, LoseNoSums) {
  expect_survives_every_fault(GetParam(), [](const Context& context) -> Attempt {
    const Array values = Random(1).array(DType::float32, {9, 2, 4});
    return [=] {
      const Labels prepared(context, some_labels());
      const auto [ids, sums] = label_sums(context, values, prepared);
      return std::vector{ids, sums};
    };
  });
}

TEST_P(LabelFaults, LoseNothingOfAStreamedCall) {
  const Array labels = Array::zeros(DType::int32, {2, 1000});
  labels.elements<i32>().back() = 5;
  const Array values = Random(1).array(DType::float32, {32, 2, 1000});
  const auto prepare = [&](const Context& context) -> Attempt {
    return [=] {
      const auto [ids, sums] = label_sums(context, values, labels);
      return std::vector{ids, sums};
    };
  };
  expect_survives_every_fault(GetParam(), prepare, values.nbytes());
}

}  // namespace
}  // namespace voxpace::test
