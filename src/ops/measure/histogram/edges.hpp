#pragma once

#include <optional>

#include "ops/measure/histogram/keys.hpp"

namespace voxpace::histogram_detail {

/// The edges of equal bins, on the host, rounded as NumPy's linspace rounds them. Empty if two would be
/// equal. This is for a range that was found among samples of this type.
std::optional<Array> edges_of_samples(DType dtype, const KeyRange& keys, i64 bins);

/// The edges of a histogram whose samples have this range. Throws ValueError if they cannot be made.
Array histogram_edges(DType dtype, const KeyRange& keys, i64 bins);

/// The same for a range that the caller chose.
Array histogram_edges(DType dtype, f64 low, f64 high, i64 bins);

/// Throws ValueError unless these host values can be the edges of bins.
void check_edges(const View& edges);

void check_bin_count(i64 bins);

}  // namespace voxpace::histogram_detail
