#pragma once

// The passes over the pixels. Each has one body in cpu/ and one in gpu/, and takes a layout that has pixels.

#include "ops/measure/labels/ids/ids.hpp"
#include "ops/measure/labels/layout.hpp"
#include "ops/measure/labels/statistics/median.hpp"
#include "ops/measure/labels/statistics/statistics.hpp"

namespace voxpace::labels_detail {

// stats.cpp: the records of label_stats. These also find the ids of `labels`, the layout's, if those are
// unknown.

Statistics statistics_on_cpu(Job& job, PreparedLabels& labels, const Layout& layout, const ColumnMask& mask,
                             double share);
Statistics statistics_on_gpu(Job& job, PreparedLabels& labels, const Layout& layout, const ColumnMask& mask,
                             double share);

// sums.cpp: the sums of label_sums.

/// Dense arrays of shape (rows, planes) on the job's device.
struct SumTargets {
  View sums;
  /// If given, integers are also added in float64, and their `sums` wrap around where they would overflow.
  View float_sums = {};

  SumTargets columns(i64 start, i64 stop) const {
    return {sums.sliced(1, start, stop), float_sums.size() > 0 ? float_sums.sliced(1, start, stop) : View()};
  }
};

/// For every row present. It does not look for overflow.
void sum_on_cpu(Job& job, const Layout& layout, NanPolicy nan, const SumTargets& targets, double share);
/// For the selected rows. Without float_sums, an overflow is an error. So the sums need not visit the host.
void sum_on_gpu(Job& job, const Layout& layout, const Selection& rows, NanPolicy nan,
                const SumTargets& targets, double share);

// median.cpp: the histograms of one round of the search for medians, whose brackets are of the layout's
// cells.

Array histograms_on_cpu(Job& job, const Layout& layout, const MedianRound& round);
Array histograms_on_gpu(Job& job, const Layout& layout, const MedianRound& round);

}  // namespace voxpace::labels_detail
