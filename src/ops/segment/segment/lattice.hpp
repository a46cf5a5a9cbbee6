#pragma once

// What `segment` measures on the host, from a few thousand samples on a lattice that depends on the shape.

#include <optional>
#include <vector>

#include "runtime/job.hpp"

namespace voxpace::segment_detail {

/// The lattice's samples of an array that the job holds. Several may be on their way for one wait.
class LatticeSamples {
 public:
  LatticeSamples(Job& job, const View& array);
  std::vector<double> fetch() const;

 private:
  Job& job_;
  Array samples_;
};

/// Makes NaN of the values that lie outside a field. Returns false, and leaves them, if all do.
bool keep_to_field(Job& job, const View& field, std::vector<double>& values);

/// The order statistic nearest to a quantile of the finite values, or 0 if there is none.
double quantile_of(std::vector<double> values, double q);

/// From the lowest percent of the finite values to the highest.
double range_of(const std::vector<double>& values);

/// The standard deviation of white noise, from the same samples of an image and of its 3 × 3 median.
/// `usual` is the median of those medians.
double noise_of(const std::vector<double>& samples, const std::vector<double>& medians, double usual);

/// The value that pads one wide, noisy field of view, as after stitching or registration, from the lattice
/// samples of an image of this shape and of its median. Padding is zero, or darker than the field; `polarity`
/// is -1 where the objects are dark. Objects on a blank ground are no such field.
std::optional<double> padding_of(const Dims& shape, std::vector<double> samples, std::vector<double> medians,
                                 double polarity);

}  // namespace voxpace::segment_detail
