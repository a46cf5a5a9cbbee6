// Objects are looked for through a band-pass filter, which lets little noise or uneven light through.

#include "ops/segment/segment/survey.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include "ops/segment/segment/distribution.hpp"
#include "ops/segment/segment/lattice.hpp"
#include "ops/segment/segment/pointwise.hpp"
#include "voxpace/morphology.hpp"

namespace voxpace::segment_detail {
namespace {

using std::numbers::pi;

/// In deviations of the noise: what it reaches only in specks.
constexpr double likely = 4;
constexpr double noise_left_by_median = 0.45;
/// Noise that a camera or a codec has blurred makes mottles of up to this radius.
constexpr double largest_mottle = 4;

/// The usual band passes radii from about 2 to 16.
constexpr double usual_fine_sigma = 1.5;
constexpr double usual_wide_sigma = 24;

struct Band {
  /// Of larger objects it passes only the rims.
  double largest_radius() const { return wide_sigma * 2 / 3; }

  double fine_sigma;
  double wide_sigma;
  /// The share of its range that the steepest vignette leaks into the band. An object gives about a half.
  double leak;
};

/// For objects of a radius, if that is known. A vignette is as wide as its image, so a small image needs a
/// narrower band.
Band band_for(const Geometry& geometry, double radius) {
  constexpr double leak = 0.22;
  const Band usual{usual_fine_sigma,
                   std::clamp(geometry.longest / 10, 3 * usual_fine_sigma, usual_wide_sigma), leak};
  if (radius <= usual.largest_radius()) return usual;
  const Band widened{usual_fine_sigma, usual_wide_sigma, leak};
  if (radius <= widened.largest_radius()) return widened;
  return {usual_fine_sigma * radius / widened.largest_radius(), 3 * radius, leak};
}

/// For objects that are dim beside the uneven light. An edge passes any band, but smooth light leaks about as
/// the square of the wide sigma, and its slope at a border as that sigma itself.
Band narrowed(const Geometry& geometry, const Band& band) {
  const double wide_sigma = std::max(band.wide_sigma / 4, 2 * band.fine_sigma);
  return {band.fine_sigma, wide_sigma, std::max(band.leak / 12, 1.5 * wide_sigma / geometry.longest)};
}

/// What stands out in a band.
struct Sighting {
  double threshold;
  /// Of the noise alone, and of all that is darker than the median.
  double deviation;
  double spread;
  double radius;
  double samples;
  /// How many samples are between half the threshold and the threshold, for each that is above.
  double rim_share;
};

class Surveyor {
 public:
  Surveyor(Job& job, const Geometry& geometry, const Brightness& brightness, std::optional<double> radius)
      : job_(job), geometry_(geometry), brightness_(brightness), given_radius_(radius) {}

  std::optional<Survey> run() {
    const std::optional<Sighting> first = look(brightness_.field, brightness_.range);
    if (!first) return {};
    if (are_few(*first)) {
      const Array rest = field_beside(*first);
      std::vector<double> lattice = brightness_.lattice;
      const auto second = keep_to_field(job_, rest, lattice) ? look(rest, range_of(lattice)) : std::nullopt;
      if (second && were_hidden(*second, *first))
        return {{second->threshold, radius_of(*second), Debris{first->threshold, rest}}};
    }
    return {{first->threshold, radius_of(*first)}};
  }

 private:
  double radius_of(const Sighting& seen) const { return given_radius_.value_or(seen.radius); }

  std::optional<Sighting> look(const std::optional<Array>& field, double range) {
    Band band = band_for(geometry_, given_radius_.value_or(0));
    std::optional<Sighting> seen = look_through(band, field, range);
    if (!seen) return look_through(narrowed(geometry_, band), field, range);
    // This ends, as each band is wider than the last, and no radius is longer than the image.
    while (!given_radius_ && seen->radius > band.largest_radius()) {
      band = band_for(geometry_, seen->radius);
      const std::optional<Sighting> whole = look_through(band, field, 0);
      if (!whole) break;
      seen = whole;
    }
    return seen;
  }

  Array smoothed(double sigma, const std::optional<Array>& field) const {
    GaussianOptions options = geometry_.smoothing(sigma);
    options.mask = field;
    return gaussian(job_.part(2 * share_), brightness_.values, options);
  }

  /// The uneven light is no more than `range`.
  std::optional<Sighting> look_through(const Band& band, const std::optional<Array>& field, double range) {
    const Dims erosion = erosion_for(band);
    Levels passed{.values = smoothed(band.fine_sigma, field), .field = field, .erosion = erosion};
    passed.background = smoothed(band.wide_sigma, field);
    const double leak = band.leak * range;
    Distribution levels(job_, passed, std::exchange(share_, 0));

    // Noise that is not white shows as a wider spread, but so do crowded objects.
    const double white = brightness_.noise_after(geometry_, band.fine_sigma);
    const double spread = levels.quantile(0.5) - levels.quantile(one_sigma_below);
    const double deviation = std::clamp(spread, white, 2 * white);
    const double highest = levels.greatest();
    const double lowest = levels.least();
    if (highest <= certain * deviation || (highest - lowest) / 2 <= likely * deviation + leak) return {};

    levels.cap_outliers(certain * std::max(deviation, spread));
    const double threshold = std::max(levels.otsu(), std::min(likely * deviation, highest / 3));
    const double samples = std::max(levels.count_above(threshold), 1.0);
    const double radius = radius_from(erosion, 1 - levels.eroded_count_above(threshold) / samples);
    // Such noise has a long tail on either side, and objects on one side at most.
    const bool is_mottled =
        radius < largest_mottle && highest < certain * spread && -lowest > 3 * spread && highest > 3 * spread;
    if (is_mottled && !given_radius_) return {};
    return {{threshold, deviation, spread, radius, samples, levels.count_above(threshold / 2) / samples - 1}};
  }

  /// A step a little longer than the fine sigma overlooks the roughness of an outline.
  Dims erosion_for(const Band& band) const {
    Dims steps = Dims::filled(geometry_.shape.size(), 0);
    for (const i64 axis : geometry_.plane)
      steps[static_cast<int>(axis)] =
          std::llround(std::max(4 * band.fine_sigma / 3 / geometry_.spacing[axis], 1.0));
    return steps;
  }

  /// By Cauchy's formula, erosion by a small triangle takes from a ball a share that follows the triangle's
  /// perimeter over the ball's radius.
  double radius_from(const Dims& erosion, double share_lost) const {
    constexpr std::array by_rank{1.0 / 4, 1 / pi, 3.0 / 8};
    double sides = 0;
    double diagonal = 0;
    for (const i64 axis : geometry_.plane) {
      const double side = static_cast<double>(erosion[static_cast<int>(axis)]) * geometry_.spacing[axis];
      sides += side;
      diagonal = std::hypot(diagonal, side);
    }
    return std::min(by_rank.at(geometry_.axes.size() - 1) * (sides + diagonal) / share_lost,
                    geometry_.longest);
  }

  double count_of(const Sighting& seen) const {
    constexpr std::array ball_per_cube{1.0, pi / 4, pi / 6};
    return seen.samples / ball_per_cube.at(geometry_.axes.size() - 1) /
           geometry_.samples_in_cube(2 * seen.radius, 1);
  }

  /// Then they may be debris, so bright that the threshold has passed over the true objects.
  bool are_few(const Sighting& seen) const {
    constexpr double few = 16;
    constexpr double far_apart = 128;
    const double places =
        static_cast<double>(brightness_.values.size()) / geometry_.samples_in_cube(far_apart, 1);
    return count_of(seen) < std::max(few, places);
  }

  /// Smoothing keeps small objects out of what is masked, and the margin follows the softness of its edge.
  Array field_beside(const Sighting& seen) const {
    constexpr double margin_in_rims = 5;
    const double rim = seen.rim_share * seen.radius / geometry_.axes.size();
    const double margin = std::min(margin_in_rims * rim + 2 * usual_fine_sigma, geometry_.longest / 8);
    const Array nearby =
        maximum_filter(job_.part(0), smoothed(seen.radius / 2, std::nullopt), geometry_.box(margin));
    const Cut below{-INFINITY, 0, -INFINITY, -INFINITY, static_cast<f32>(seen.threshold)};
    return Pointwise(job_, nearby).cut_mask(nearby, below, nearby, brightness_.field.value_or(Array()), 0);
  }

  /// Haze around a few true objects has many patches too, but they are faint and have no edges. A texture
  /// has as many dark patches as bright ones.
  bool were_hidden(const Sighting& dim, const Sighting& bright) const {
    constexpr double times_as_many = 3;
    constexpr double beyond_texture = 1.2;
    return count_of(dim) > times_as_many * count_of(bright) && dim.threshold > certain * dim.deviation &&
           dim.rim_share < 1 && dim.threshold > beyond_texture * dim.spread;
  }

  Job& job_;
  const Geometry& geometry_;
  const Brightness& brightness_;
  std::optional<double> given_radius_;
  /// Only the first look, which is usually the last, counts in the progress.
  double share_ = step;
};

}  // namespace

double Brightness::noise_after(const Geometry& geometry, double sigma) const {
  const double averaged = geometry.samples_in_cube(2 * sigma / std::numbers::inv_sqrtpi, 1);
  return noise * std::min(1 / std::sqrt(averaged), is_median ? noise_left_by_median : 1);
}

std::optional<Survey> survey(Job& job, const Geometry& geometry, const Brightness& brightness,
                             std::optional<double> radius) {
  return Surveyor(job, geometry, brightness, radius).run();
}

}  // namespace voxpace::segment_detail
