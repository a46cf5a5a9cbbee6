#include "ops/measure/labels/statistics/huge_values.hpp"

#include <algorithm>
#include <cmath>

#include "ops/measure/labels/passes.hpp"
#include "ops/measure/labels/values.hpp"

namespace voxpace::labels_detail {
namespace {

/// What underflows here is far below the rounding of a huge cell.
ShiftedSums scaled(const ShiftedSums& shifted) {
  return {shifted.shift * huge_scale, shifted.first * huge_scale, shifted.second * huge_scale * huge_scale};
}

void replace_if_overflowed(f64& sum, f64 scaled_sum) {
  if (!std::isfinite(sum)) sum = scaled_sum / huge_scale;
}

}  // namespace

void rescale_huge_cells(Job& job, PreparedLabels& labels, const Layout& layout, const ColumnMask& mask,
                        Statistics& statistics) {
  if (!may_be_huge(layout.values.dtype(), mask) ||
      std::ranges::none_of(statistics.cells, [](const CellStats& cell) { return is_huge(&cell); }))
    return;
  Layout smaller = layout;
  smaller.is_scaled = true;
  const ColumnMask sums{.sum = true, .squares = true, .moments = mask.moments};
  const Statistics again =
      job.on_gpu() ? download(job, smaller, sums, statistics_on_gpu(job, labels, smaller, sums, 0))
                   : statistics_on_cpu(job, labels, smaller, sums, 0);

  const std::size_t rank = statistics.moments.size() / statistics.cells.size();
  for (std::size_t cell = 0; cell < statistics.cells.size(); ++cell) {
    if (!is_huge(&statistics.cells[cell])) continue;
    statistics.cells[cell].shifted = again.cells[cell].shifted;
    // Kernels take these from the shifted sums, so they may have overflowed with them.
    replace_if_overflowed(statistics.cells[cell].sum, again.cells[cell].sum);
    for (std::size_t i = cell * rank; i < (cell + 1) * rank; ++i)
      replace_if_overflowed(statistics.moments[i], again.moments[i]);
  }
}

void match_scales(CellStats& a, CellStats& b) {
  if (is_huge(&a) == is_huge(&b)) return;
  ShiftedSums& unscaled = is_huge(&a) ? b.shifted : a.shifted;
  unscaled = scaled(unscaled);
}

}  // namespace voxpace::labels_detail
