#include "ops/measure/labels/statistics/huge_values.hpp"

#include <cmath>

#include "ops/measure/labels/passes.hpp"
#include "ops/measure/labels/values.hpp"

namespace voxpace::labels_detail {
namespace {

// Scaled, the largest float64 is below this too. 2^63 squares of such numbers have a finite sum.
constexpr f64 least_huge = 0x1p440;

/// A cell with an infinity is not, as its variance is NaN at any scale.
bool is_huge(const CellStats& stats) {
  const f64 magnitude =
      std::max(-from_ordered_bits<f64>(stats.least), from_ordered_bits<f64>(stats.greatest));
  return magnitude >= least_huge && std::isfinite(magnitude);
}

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
  if (!may_be_huge(layout.values.dtype(), mask) || std::ranges::none_of(statistics.cells, is_huge)) return;
  Layout smaller = layout;
  smaller.is_scaled = true;
  const Statistics again = (job.on_gpu() ? statistics_on_gpu : statistics_on_cpu)(
      job, labels, smaller, {.sum = true, .squares = true, .moments = mask.moments}, 0);

  const std::size_t rank = statistics.moments.size() / statistics.cells.size();
  for (std::size_t cell = 0; cell < statistics.cells.size(); ++cell) {
    if (!is_huge(statistics.cells[cell])) continue;
    statistics.cells[cell].shifted = again.cells[cell].shifted;
    // Kernels take these from the shifted sums, so they may have overflowed with them.
    replace_if_overflowed(statistics.cells[cell].sum, again.cells[cell].sum);
    for (std::size_t i = cell * rank; i < (cell + 1) * rank; ++i)
      replace_if_overflowed(statistics.moments[i], again.moments[i]);
  }
}

CellStats merged(CellStats a, CellStats b, bool may_be_huge) {
  if (may_be_huge && is_huge(a) != is_huge(b)) {
    ShiftedSums& unscaled = is_huge(a) ? b.shifted : a.shifted;
    unscaled = scaled(unscaled);
  }
  if (a.valid < b.valid) std::swap(a, b);
  merge_into(a, b);
  if (b.valid > 0) centre(a);
  return a;
}

f64 mean_of_float64(const CellStats& stats) {
  const bool has_overflowed = !std::isfinite(stats.sum) && is_huge(stats);
  return has_overflowed ? stats.shifted.shift / huge_scale : stats.sum / static_cast<f64>(stats.valid);
}

f64 variance_of(const CellStats& stats, DType dtype) {
  // This way round, NaN stays.
  const f64 variance = std::max(stats.shifted.second, 0.0) / static_cast<f64>(stats.valid);
  return dtype == DType::float64 && is_huge(stats) ? variance / huge_scale / huge_scale : variance;
}

}  // namespace voxpace::labels_detail
