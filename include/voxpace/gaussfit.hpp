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

/// The lengths that a bin may have after co-adding.
inline constexpr std::int64_t gaussfit_fewest_points = 16;
inline constexpr std::int64_t gaussfit_most_points = 1024;

/// Which fits to list: those that meet the thresholds, those that pass the gates, or every one.
enum class KeepFits : std::uint8_t { hits, evaluated, all };

/// The choice with this name. Throws ValueError if there is none.
KeepFits keep_fits_named(std::string_view name);

/// The default thresholds are SETI@home's, for 64 points of the power of Gaussian noise.
struct GaussFitOptions {
  /// The pulse's half width at half maximum, in co-added points.
  double sigma = 0;
  /// Consecutive spectra that are added into one point. It must leave 16 to 1024 points.
  std::int64_t rebin = 1;
  /// Independent power spectra that were added or averaged into each one of the input.
  double integrations = 1;
  /// A hit's peak is at least this many times its mean.
  double peak_thresh = 3.2;
  /// A hit's chisq is at most this. Infinity keeps pulses of any strength.
  double chisq_thresh = 1.42;
  /// A hit's null_chisq is at least this.
  double null_thresh = 2.1;
  /// Whether to pass over the bins that SETI@home's client does, which can lose hits.
  bool prefilter = false;
  /// With `prefilter`, a bin needs a point above this many times its average.
  double power_thresh = 3;
  KeepFits keep = KeepFits::hits;
};

/// A bell curve on a level floor, fitted to one bin at one time.
struct PulseFit {
  /// The flat C-order index over the axes before time.
  std::int64_t batch = 0;
  std::int64_t bin = 0;
  /// The co-added point on which the curve is centred.
  std::int64_t offset = 0;
  /// The curve's height and the floor under it, in units of the bin's average power.
  float peak = 0;
  float mean = 0;
  /// The reduced chi-square of the curve, and of the floor alone.
  float chisq = 0;
  float null_chisq = 0;
  /// The log of how much better the curve explains the data than the floor does; 0 at the thresholds.
  double score = 0;
};

struct GaussFitResult {
  /// A column for each field of PulseFit, sorted by batch, bin and offset.
  Table hits;
  /// The hit with the highest score or, if there are no hits, the highest among the evaluated fits that meet
  /// `chisq_thresh`. The first wins a tie.
  std::optional<PulseFit> best;
  /// Bins that were not searched because they are all zero, or hold a negative or non-finite power.
  std::int64_t skipped_bins = 0;
};

/// Slides a bell curve along time in every bin of `power[..., time, bin]`, and reports where it fits.
GaussFitResult gaussfit(const Context& context, const View& power, const GaussFitOptions& options);

/// Throws the ValueError that gaussfit would for this shape and these options, before any data is read.
void check_gaussfit(const Dims& shape, const GaussFitOptions& options);

/// What some of an array's bins hold.
struct GaussFitPartial {
  std::vector<PulseFit> fits;
  std::optional<PulseFit> best;
  /// Orders the best fits of searches with the same options: higher is better, and 0 is none.
  std::uint64_t best_rank = 0;
  std::int64_t skipped_bins = 0;
};

/// Searches a chunk that starts at `origin` in an array of `whole_shape` and spans its time axis.
/// The fits have that array's batches and bins.
GaussFitPartial gaussfit_partial(const Context& context, const View& chunk, const Dims& origin,
                                 const Dims& whole_shape, const GaussFitOptions& options);

/// Joins, in either order, the searches of chunks that share no bin.
GaussFitPartial gaussfit_merge(GaussFitPartial a, const GaussFitPartial& b);

GaussFitResult gaussfit_finish(const GaussFitPartial& partial);

/// The fits as a table like GaussFitResult::hits.
Table table_of(std::span<const PulseFit> fits);

}  // namespace voxpace
