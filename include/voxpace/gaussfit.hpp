#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "voxpace/array.hpp"
#include "voxpace/context.hpp"
#include "voxpace/table.hpp"

namespace voxpace {

/// The fewest points that a bin may have after co-adding.
inline constexpr std::int64_t gaussfit_fewest_points = 16;
/// The most points that a bin may have after co-adding.
inline constexpr std::int64_t gaussfit_most_points = 1024;

/// What makes a fit a hit.
enum class GaussFitTest : std::uint8_t {
  /// It stands out from the noise, which is measured, and looks more like a bell than a spike or a step.
  automatic,
  /// It meets the thresholds of SETI@home's client, which suit raw spectra and reject strong pulses.
  seti
};

/// Which fits to list: the hits, those that pass the gates, or every one.
enum class KeepFits : std::uint8_t { hits, evaluated, all };

/// The test named "auto" or "seti". Throws ValueError for any other name.
GaussFitTest gaussfit_test_named(std::string_view name);
/// The choice named "hits", "evaluated" or "all". Throws ValueError for any other name.
KeepFits keep_fits_named(std::string_view name);

/// The options from `integrations` to `power_thresh` belong to the seti test, and setting any selects it.
struct GaussFitOptions {
  /// The pulse's half width at half maximum, in co-added points.
  double sigma = 0;
  /// Consecutive spectra that are added into one point. It must leave 16 to 1024 points.
  std::int64_t rebin = 1;
  /// Independent power spectra that were added or averaged into each one of the input; by default 1.
  std::optional<double> integrations = {};
  /// A hit's peak is at least this many times its mean; by default 3.2.
  std::optional<double> peak_thresh = {};
  /// A hit's chisq is at most this; by default 1.42.
  std::optional<double> chisq_thresh = {};
  /// A hit's null_chisq is at least this; by default 2.1.
  std::optional<double> null_thresh = {};
  /// Whether to skip the bins that SETI@home's client skips, which can lose hits.
  bool prefilter = false;
  /// With `prefilter`, a bin needs a point above this many times its average; by default 3.
  std::optional<double> power_thresh = {};
  KeepFits keep = KeepFits::hits;
  /// By default the automatic test, unless an option of the seti test is set.
  std::optional<GaussFitTest> test = {};
  /// For the automatic test: the noise's mean² / variance in a point, in place of measuring it.
  std::optional<double> spectra_per_point = {};
};

/// The test that these options select. Throws ValueError if they belong to both.
GaussFitTest test_of(const GaussFitOptions& options);

/// A bell curve on a level floor, fitted to one bin at one time.
struct PulseFit {
  /// The flat C-order index over the axes before time.
  std::int64_t batch = 0;
  std::int64_t bin = 0;
  /// The co-added point on which the curve is centred.
  std::int64_t offset = 0;
  /// The curve's height, in units of the bin's average power.
  float peak = 0;
  /// The floor under the curve, in the same units.
  float mean = 0;
  /// The reduced chi-square of the curve.
  float chisq = 0;
  /// The reduced chi-square of the floor alone.
  float null_chisq = 0;
  /// The log of how much better the curve explains the data than the floor does; 0 at the thresholds.
  double score = 0;
  /// How far the peak stands above the floor, in standard deviations of the noise.
  float z = 0;
};

struct GaussFitResult {
  /// A column for each field of PulseFit, sorted by batch, bin and offset.
  Table hits;
  /// The hit with the highest z or, if there are no hits, the evaluated fit with the highest. The seti test
  /// goes by score, among the fits that meet `chisq_thresh`. The first wins a tie.
  std::optional<PulseFit> best;
  /// Bins that were not searched because they are all zero, or hold NaN or infinity.
  std::int64_t skipped_bins = 0;
  /// The noise that the statistics assume, as the number of raw spectra whose sum is as noisy as a point.
  /// It is infinite for input without noise.
  double spectra_per_point = 0;
};

/// Slides a bell curve along time in every bin of `power[..., time, bin]`, and reports where it fits.
/// Throws ValueError if a power is negative.
GaussFitResult gaussfit(const Context& context, const View& power, const GaussFitOptions& options);

/// The GaussFitResult::spectra_per_point of that search, for which it reads only a sample of the bins.
double gaussfit_noise(const Context& context, const View& power, const GaussFitOptions& options);

/// Throws the ValueError that gaussfit would for this shape and these options, before any data is read.
void check_gaussfit(const Dims& shape, const GaussFitOptions& options);

/// What some of an array's bins hold.
struct GaussFitPartial {
  std::vector<PulseFit> fits;
  std::optional<PulseFit> best;
  /// Orders the best fits of searches with the same options: higher is better, and 0 is none.
  std::uint64_t best_rank = 0;
  std::int64_t skipped_bins = 0;
  double spectra_per_point = 0;
};

/// Searches a chunk that starts at `origin` in an array of `whole_shape` and spans its time axis.
/// The fits have that array's batches and bins. All chunks must assume the same noise, so the automatic
/// test needs `spectra_per_point`: see gaussfit_noise.
GaussFitPartial gaussfit_partial(const Context& context, const View& chunk, const Dims& origin,
                                 const Dims& whole_shape, const GaussFitOptions& options);

/// Joins, in either order, the searches of chunks that share no bin.
GaussFitPartial gaussfit_merge(GaussFitPartial a, const GaussFitPartial& b);

/// The result for all the chunks that were merged.
GaussFitResult gaussfit_finish(const GaussFitPartial& partial);

/// The fits as a table like GaussFitResult::hits.
Table table_of(std::span<const PulseFit> fits);

}  // namespace voxpace
