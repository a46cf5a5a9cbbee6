#include "support/faults.hpp"

#include "ops/measure/labels/support.hpp"
#include "support/devices.hpp"
#include "voxpace/label_stats.hpp"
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

TEST_P(LabelFaults, LoseNoStatistics) {
  expect_survives_every_fault(GetParam(), [](const Context& context) -> Attempt {
    // So close together that two reads find the median.
    const Array values = array_of<f32>({1e7, 1e7 + 9, 3, 4, 1e7 + 2, 1e7 + 20, 3, 3}, {2, 4});
    return [=] {
      using enum Statistic;
      const std::vector stats{centroid, bbox, variance, median, argmin, center_of_mass};
      const Table table = label_stats(context, some_labels(), values, {.stats = stats});
      std::vector<Array> columns;
      columns.reserve(table.columns().size());
      for (const Table::Column& column : table.columns()) columns.push_back(column.values);
      return columns;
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
