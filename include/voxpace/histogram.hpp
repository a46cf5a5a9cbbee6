#pragma once

/// @file
/// How the samples of a whole array are distributed: histograms, quantiles and thresholds.
///
/// Each takes a mask, whose zeros leave samples out. It is broadcast to the input's shape.

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "voxpace/array.hpp"
#include "voxpace/compare.hpp"
#include "voxpace/context.hpp"

namespace voxpace {

/// The most bins that a histogram can have.
inline constexpr std::int64_t max_bins = 1 << 24;

struct HistogramOptions {
  /// The number of equal bins.
  std::int64_t bins = 256;
  /// The first edge and the last; by default the least sample and the greatest. Others are left out.
  std::optional<std::array<Number, 2>> range = {};
  /// Ascending edges of any type, in place of equal bins.
  std::optional<View> edges = {};
  std::optional<View> mask = {};
};

struct Histogram {
  /// int64. A bin holds its lower edge, and the last holds its upper edge too.
  Array counts;
  /// One more than the counts. Those of equal bins are float32 for a float32 input, and otherwise float64.
  Array edges;
};

/// Counts the samples in each bin, exactly as NumPy does. NaN is left out. The result is where the input is.
/// Throws ValueError if the range is not finite, or too narrow for the edges to differ.
Histogram histogram(const Context& context, const View& input, const HistogramOptions& options = {});

struct QuantilesOptions {
  std::optional<View> mask = {};
  /// With `propagate`, one NaN makes every quantile NaN. With `omit`, NaN is left out.
  NanPolicy nan = NanPolicy::propagate;
};

/// The exact quantile for each `q` from 0 to 1, by NumPy's linear rule, as float64 where the input is.
/// They are NaN if there is no sample.
Array quantiles(const Context& context, const View& input, const std::vector<double>& q,
                const QuantilesOptions& options = {});

/// The same, written into the caller's view, which may have any shape with an element for each `q`.
void quantiles(const Context& context, const View& input, const View& out, const std::vector<double>& q,
               const QuantilesOptions& options = {});

enum class ThresholdMethod : std::uint8_t { otsu, li, triangle };

/// Throws ValueError unless the name is "otsu", "li" or "triangle".
ThresholdMethod threshold_method_named(std::string_view name);

struct ThresholdOptions {
  ThresholdMethod method = ThresholdMethod::otsu;
  std::optional<View> mask = {};
};

/// The level above which samples are foreground, as scikit-image finds it. `compare` takes it as it is.
/// NaN and infinities are left out. It is the samples' value if they are all equal, and NaN if there is none.
Number threshold(const Context& context, const View& input, const ThresholdOptions& options = {});

/// A Number as a double, which rounds integers beyond 2^53.
inline double to_double(Number number) {
  return std::visit([](auto value) { return static_cast<double>(value); }, number);
}

}  // namespace voxpace
