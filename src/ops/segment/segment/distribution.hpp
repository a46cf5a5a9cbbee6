#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "runtime/job.hpp"

namespace voxpace::segment_detail {

/// One standard deviation below the median of a normal distribution.
inline constexpr double one_sigma_below = 0.16;

/// The levels of an image: its values, less a background if there is one. The job holds the arrays, which are
/// in one memory order, and only the background may have gaps between its rows.
struct Levels {
  View values;
  View background = {};
  /// Any higher background counts as this.
  double most_background = INFINITY;
  /// Where to count, if not everywhere.
  std::optional<View> field = {};
  /// Receives the levels, unless it is empty.
  View out = {};
  /// If given, the levels are also counted once eroded by a sample this far on along each axis.
  Dims erosion = {};
};

/// A histogram of levels, from one pass. Its bins are about a twentieth of their level wide.
class Distribution {
 public:
  Distribution(Job& job, const Levels& levels, double share);

  bool is_empty() const { return counts_.empty(); }

  double least() const { return levels_.front(); }
  double greatest() const { return levels_.back(); }
  double count_above(double level) const;
  double eroded_count_above(double level) const;
  void drop_up_to(double level);
  /// Lowers the few values that dwarf all others above `floor`, as a speck does, so that they do not sway a
  /// threshold.
  void cap_outliers(double floor);
  /// A quantile of the values up to `limit`.
  double quantile(double q, double limit = INFINITY) const;
  /// Otsu's threshold of the values' heights above `ground`. That of their square roots gives a few bright
  /// objects less weight against many dim ones.
  double otsu(double ground = 0, bool of_roots = false) const;

 private:
  i64 bins_up_to(double level) const;

  /// The middle of each bin that is not empty.
  std::vector<double> levels_;
  std::vector<double> counts_;
  std::vector<double> eroded_counts_;
};

}  // namespace voxpace::segment_detail
