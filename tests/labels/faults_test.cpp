#include "support/faults.hpp"

#include "labels/support.hpp"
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
    const Array values = Random(2).array(DType::uint8, {2, 4});
    return [=] {
      using enum Statistic;
      const Table table =
          label_stats(context, some_labels(), values, {.stats = std::vector{variance, median, argmin, bbox}});
      std::vector<Array> columns;
      columns.reserve(table.columns().size());
      for (const Table::Column& column : table.columns()) columns.push_back(column.values);
      return columns;
    };
  });
}

}  // namespace
}  // namespace voxpace::test
