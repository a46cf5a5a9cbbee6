#include "ops/filter/gaussian/design/band.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

namespace voxpace::gaussian_detail {

std::vector<double> weights_of_steps(std::span<const double> weights, i64 nearest) {
  // A step counts for all the samples beyond it. Sums start from the small weights at the ends.
  std::vector<double> steps(weights.size() - 1);
  std::partial_sum(weights.rbegin(), weights.rend() - nearest - 1, steps.rbegin());
  std::transform_inclusive_scan(weights.begin(), weights.begin() + nearest, steps.begin(), std::plus(),
                                std::negate());
  return steps;
}

namespace {

/// Gives a result the weights of the steps from a sample of its window on.
void set_result(Band& band, i64 result, i64 first_sample, i64 nearest, std::span<const double> steps) {
  double* column = &band.table[band.table_of(result / BAND_ROWS) + result % BAND_ROWS];
  column[0] = static_cast<double>(first_sample + nearest);
  for (i64 i = 0; i < std::ssize(steps); ++i) column[(1 + first_sample + i) * BAND_ROWS] = steps[i];
}

}  // namespace

Band make_dense_band(const std::vector<std::vector<double>>& rows, double gain) {
  const i64 length = std::ssize(rows);
  Band band{.up = ceil_div(length, BAND_ROWS), .down = 0, .steps = length - 1, .gain = gain};
  band.table.resize(band.up * band.rows_per_block() * BAND_ROWS);
  for (i64 result = 0; result < length; ++result) {
    // Equal rows then round alike.
    const i64 heaviest = std::ranges::max_element(rows[result]) - rows[result].begin();
    set_result(band, result, 0, heaviest, weights_of_steps(rows[result], heaviest));
  }
  return band;
}

Band make_band(std::span<const double> weights, i64 up, i64 down, double gain) {
  const i64 last = std::ssize(weights) - 1;
  Band band{.up = up, .down = down, .gain = gain};
  for (i64 block = 0; block < up; ++block) {
    const i64 last_result = (block + 1) * BAND_ROWS - 1;
    band.steps = std::max(band.steps, (last_result * down + last) / up - band.start_of(block));
  }
  band.table.resize(up * band.rows_per_block() * BAND_ROWS);

  // Results that are `up` apart have the same weights.
  for (i64 first_result = 0; first_result < up; ++first_result) {
    const i64 first_weight = (up - first_result) % up;
    std::vector<double> own;
    for (i64 i = first_weight; i <= last; i += up) own.push_back(weights[i]);
    const i64 nearest = (last / 2 - first_weight + up / 2) / up;
    const std::vector<double> steps = weights_of_steps(own, nearest);
    for (i64 result = first_result; result < up * BAND_ROWS; result += up)
      set_result(band, result, ceil_div(result * down, up) - band.start_of(result / BAND_ROWS), nearest,
                 steps);
  }
  return band;
}

}  // namespace voxpace::gaussian_detail
