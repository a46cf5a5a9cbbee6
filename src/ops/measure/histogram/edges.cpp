#include "ops/measure/histogram/edges.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "core/fail.hpp"

namespace voxpace::histogram_detail {
namespace {

/// Computes in Real, and stores as Edge.
template <class Real, class Edge>
std::optional<Array> linspace(Real low, Real high, i64 bins) {
  if (low == high) {
    low -= Real{0.5};
    high += Real{0.5};
  }
  Array array(dtype_of<Edge>, {bins + 1});
  const std::span<Edge> edges = array.elements<Edge>();
  // A range that overflows is halved on the way, which is exact.
  const Real unit = std::isinf(high - low) ? 2 : 1;
  const Real step = (high / unit - low / unit) / static_cast<Real>(bins);
  for (i64 i = 0; i < bins; ++i) {
    const volatile Real product = static_cast<Real>(i) * step;  // so that it is not fused with the sum
    edges[i] = static_cast<Edge>((product + low / unit) * unit);
  }
  edges.back() = static_cast<Edge>(high);
  if (std::ranges::adjacent_find(edges, std::greater_equal()) != edges.end()) return std::nullopt;
  return array;
}

Array required(const std::optional<Array>& edges, f64 low, f64 high, i64 bins) {
  if (!edges)
    fail("the range from {} to {} is too narrow for bins={}: some edges would be equal", low, high, bins);
  return *edges;
}

}  // namespace

std::optional<Array> edges_of_samples(DType dtype, const KeyRange& keys, i64 bins) {
  if (dtype == DType::float32)
    return linspace<f32, f32>(from_sort_key<f32>(keys.first), from_sort_key<f32>(keys.last), bins);
  return linspace<f64, f64>(to_double(value_of(dtype, keys.first)), to_double(value_of(dtype, keys.last)),
                            bins);
}

Array histogram_edges(DType dtype, const KeyRange& keys, i64 bins) {
  if (keys.is_empty()) return histogram_edges(dtype, 0, 1, bins);
  const f64 low = to_double(value_of(dtype, keys.first));
  const f64 high = to_double(value_of(dtype, keys.last));
  if (std::isinf(low) || std::isinf(high))
    fail("the samples run from {} to {}, which is not finite: give a range", low, high);
  return required(edges_of_samples(dtype, keys, bins), low, high, bins);
}

Array histogram_edges(DType dtype, f64 low, f64 high, i64 bins) {
  const bool is_narrow = dtype == DType::float32;
  const f64 largest = is_narrow ? std::numeric_limits<f32>::max() : std::numeric_limits<f64>::max();
  if (!(-largest <= low && low <= high && high <= largest))
    fail("range must be finite and ascending, but is from {} to {}", low, high);
  return required((is_narrow ? linspace<f64, f32> : linspace<f64, f64>)(low, high, bins), low, high, bins);
}

void check_edges(const View& edges) {
  if (edges.rank() != 1 || edges.size() < 2 || edges.size() > max_bins + 1) {
    fail("the edges of bins must be a list of 2 to {} numbers, but have shape {}", max_bins + 1,
         to_string(edges.shape()));
  }
  for (i64 i = 1; i < edges.size(); ++i) {
    const Number before = number_at(edges, i - 1);
    const Number edge = number_at(edges, i);
    if (is_below(edge, before) || !(to_double(before) <= to_double(edge)))
      fail("the edges of bins must ascend, but {} follows {}", to_double(edge), to_double(before));
  }
}

void check_bin_count(i64 bins) {
  if (bins < 1 || bins > max_bins) fail("bins must be from 1 to {}, but is {}", max_bins, bins);
}

}  // namespace voxpace::histogram_detail
