#pragma once

#include <gtest/gtest.h>

#include "voxpace/label_stats.hpp"
#include "voxpace/label_sums.hpp"

namespace voxpace::test {

// Each compares a result with plain loops over dense host arrays, in long double.

testing::AssertionResult are_sums_of(const LabelSums& found, const View& values, const View& labels,
                                     const LabelSumsOptions& options = {});

testing::AssertionResult are_stats_of(const Table& found, const View& labels, const View& values,
                                      const LabelStatsOptions& options = {});

}  // namespace voxpace::test
