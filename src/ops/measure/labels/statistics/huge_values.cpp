#include "ops/measure/labels/statistics/huge_values.hpp"

#include <cmath>

#include "ops/measure/labels/values.hpp"

namespace voxpace::labels_detail {
namespace {

// Scaled, the largest float64 is below this too. 2^63 squares of such numbers have a finite sum.
constexpr f64 least_vast = 0x1p440;

/// A cell with an infinity is not, as its variance is NaN at any scale.
bool is_vast(const Tally& tally) {
  const f64 magnitude = std::max(-value_with_order<f64>(tally.least), value_with_order<f64>(tally.greatest));
  return magnitude >= least_vast && std::isfinite(magnitude);
}

/// What underflows here is far below the rounding of a vast cell.
Powers scaled(const Powers& powers) {
  return {powers.shift * vast_scale, powers.first * vast_scale, powers.second * vast_scale * vast_scale};
}

void replace_if_overflowed(f64& sum, f64 scaled_sum) {
  if (!std::isfinite(sum)) sum = scaled_sum / vast_scale;
}

}  // namespace

void tally_vast_cells(Job& job, PreparedLabels& labels, const Scene& scene, const Wanted& wanted,
                      Tallies& tallies) {
  if (!may_be_vast(scene.values.dtype(), wanted) || std::ranges::none_of(tallies.cells, is_vast)) return;
  Scene smaller = scene;
  smaller.is_scaled = true;
  const Tallies again = (job.on_gpu() ? tally_on_gpu : tally_on_cpu)(
      job, labels, smaller, {.sum = true, .deviation = true, .moments = wanted.moments}, 0);

  const std::size_t rank = tallies.moments.size() / tallies.cells.size();
  for (std::size_t cell = 0; cell < tallies.cells.size(); ++cell) {
    if (!is_vast(tallies.cells[cell])) continue;
    tallies.cells[cell].powers = again.cells[cell].powers;
    // Kernels take these from the powers, so they may have overflowed with them.
    replace_if_overflowed(tallies.cells[cell].sum, again.cells[cell].sum);
    for (std::size_t i = cell * rank; i < (cell + 1) * rank; ++i)
      replace_if_overflowed(tallies.moments[i], again.moments[i]);
  }
}

Tally joined(Tally a, Tally b, bool may_be_vast) {
  if (may_be_vast && is_vast(a) != is_vast(b)) {
    Powers& unscaled = is_vast(a) ? b.powers : a.powers;
    unscaled = scaled(unscaled);
  }
  if (a.valid < b.valid) std::swap(a, b);
  join(a, b);
  if (b.valid > 0) centre(a);
  return a;
}

f64 mean_of_float64(const Tally& tally) {
  const bool has_overflowed = !std::isfinite(tally.sum) && is_vast(tally);
  return has_overflowed ? tally.powers.shift / vast_scale : tally.sum / static_cast<f64>(tally.valid);
}

f64 variance_of(const Tally& tally, DType dtype) {
  // This way round, NaN stays.
  const f64 variance = std::max(tally.powers.second, 0.0) / static_cast<f64>(tally.valid);
  return dtype == DType::float64 && is_vast(tally) ? variance / vast_scale / vast_scale : variance;
}

}  // namespace voxpace::labels_detail
