#pragma once

// The passes over the pixels. Each has one body in cpu/ and one in gpu/, and takes a layout that has pixels.
// A function named prepare_* starts to compile the kernels of its pass.

#include "ops/measure/labels/ids/ids.hpp"
#include "ops/measure/labels/layout.hpp"
#include "ops/measure/labels/query.hpp"
#include "ops/measure/labels/statistics/quantiles.hpp"
#include "ops/measure/labels/statistics/surface.hpp"

namespace voxpace::labels_detail {

/// A GPU takes no more at a time, so that counts, coordinates and positions have 32 bits.
inline constexpr i64 most_gpu_pixels = (i64{1} << 32) - 1;

// stats.cpp: the records of label_stats. These also find the ids of `labels`, the layout's, if those are
// unknown. The quantiles and the exits have room, but are left to their own passes.

Statistics statistics_on_cpu(Job& job, PreparedLabels& labels, const Layout& layout, const ColumnMask& mask,
                             double share);
DeviceStatistics statistics_on_gpu(Job& job, PreparedLabels& labels, const Layout& layout,
                                   const ColumnMask& mask, double share);
Statistics download(Job& job, const Layout& layout, const ColumnMask& mask,
                    const DeviceStatistics& statistics);

// quantiles.cpp: fills `ranked`, from the counts and extremes.

/// The planes of the statistics are in C order.
void quantiles_on_cpu(Job& job, const Layout& layout, const QuantileSearch& search, Statistics& statistics);
void prepare_quantiles_on_gpu(Job& job, const Layout& layout);
void quantiles_on_gpu(Job& job, const Layout& layout, const QuantileSearch& search,
                      const DeviceStatistics& statistics);
/// The bits of a bin's number, for histograms of so many cells that have at most `most_bins` together.
i32 gpu_bin_bits(Job& job, i64 cells, i64 most_bins);
/// Adds a slab to the histograms. `cells` has the search's number for each of the layout's.
void count_in_brackets_on_gpu(Job& job, const Layout& layout, std::span<const i64> cells, HostSearch& search,
                              double share);

// surface.cpp: fills `exits`.

void exits_on_cpu(Job& job, const PreparedLabels& labels, const PaddedLabels& padded, std::span<u64> exits,
                  double share);
void prepare_exits_on_gpu(Job& job, const View& keys);
void exits_on_gpu(Job& job, const PreparedLabels& labels, const PaddedLabels& padded, const View& exits,
                  double share);

// table.cpp: the table of a whole image whose planes are in C order, with one download. It needs float64.
// There is none if it has no room or a sum overflows, which is for the host to see to.

void prepare_table_on_gpu(Job& job, const Query& query);
std::optional<Table> table_on_gpu(Job& job, const Query& query, const Selection& rows,
                                  const DeviceStatistics& statistics);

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

/// For every row present, as their default type. It does not look for overflow.
void sum_on_cpu(Job& job, const Layout& layout, NanPolicy nan, const SumTargets& targets, double share);
/// For the selected rows. Without float_sums, an overflow is an error. So the sums need not visit the host.
void sum_on_gpu(Job& job, const Layout& layout, const Selection& rows, NanPolicy nan,
                const SumTargets& targets, double share);

}  // namespace voxpace::labels_detail
