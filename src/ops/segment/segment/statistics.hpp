#pragma once

// What `segment` measures on the host, from a few samples or a histogram.

#include <array>
#include <optional>
#include <vector>

#include "runtime/job.hpp"
#include "voxpace/compare.hpp"

namespace voxpace::segment_detail {

/// A few thousand samples, on a lattice that depends on the shape alone.
std::vector<double> sample_lattice(Job& job, const View& image);

/// The order statistic nearest to a quantile of the finite values, or 0 if there is none.
double quantile_of(std::vector<double> values, double q);

/// The standard deviation of white noise, from the same samples of an image and of its 3 × 3 median.
double noise_of(const std::vector<double>& samples, const std::vector<double>& medians);

/// The value that pads one wide, noisy field of view, as after stitching or registration, from the lattice
/// samples of an image of this shape and of its median. Padding is zero, or darker than the field; `polarity`
/// is -1 where the objects are dark. Objects on a blank ground are no such field.
std::optional<double> padding_of(const Dims& shape, std::vector<double> samples, std::vector<double> medians,
                                 double polarity);

/// A histogram of a float32 array.
class Distribution {
 public:
  /// Values outside a given mask or range are left out.
  Distribution(Job& job, const View& values, double share, const std::optional<View>& mask,
               std::optional<std::array<Number, 2>> range = {});

  bool is_empty() const { return counts_.empty(); }

  double greatest() const { return levels_.back(); }
  /// Lowers the few values that dwarf all others above `floor`, as debris does, so that they do not sway a
  /// threshold.
  void cap_outliers(double floor);
  /// A quantile of the values up to `limit`.
  double quantile(double q, double limit) const;
  /// Otsu's threshold of the values' heights above `ground`. That of their square roots gives a few bright
  /// objects less weight against many dim ones.
  double otsu(double ground = 0, bool of_roots = false) const;

 private:
  /// The middle of each bin.
  std::vector<double> levels_;
  std::vector<double> counts_;
};

}  // namespace voxpace::segment_detail
