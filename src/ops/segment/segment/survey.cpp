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
#include "voxpace/compare.hpp"
#include "voxpace/components.hpp"
#include "voxpace/morphology.hpp"

namespace voxpace::segment_detail {
namespace {

using std::numbers::pi;

/// In deviations of the noise: what it reaches only in specks.
constexpr double likely = 4;
constexpr double noise_left_by_median = 0.45;
/// Noise that a camera or a codec has blurred makes mottles of up to this radius.
constexpr double largest_mottle = 4;

/// Pieces of debris, or arcs of light.
constexpr i64 few = 8;

struct Band {
  /// Of larger objects it passes only the rims.
  double largest_radius() const { return wide_sigma * 2 / 3; }

  double fine_sigma;
  double wide_sigma;
};

constexpr Band usual_band{1.5, 24};
/// A vignette is as wide as its image. The steepest leaks this share of its range into a band whose wide
/// sigma is a tenth of the image, where an object gives about a half.
constexpr double vignette_leak = 0.22;
/// An image too small for this is a crop around a few objects.
constexpr double least_wide_sigma = 10;

Band band_for(double radius) {
  if (radius <= usual_band.largest_radius()) return usual_band;
  return {usual_band.fine_sigma * radius / usual_band.largest_radius(), 3 * radius};
}

/// What a band lets through.
struct Sighting {
  bool stands_out_from(double leak) const { return is_signal && half_range > likely * deviation + leak; }

  Band band;
  /// Whether there is more than noise.
  bool is_signal = false;
  double half_range = 0;
  /// Of the noise alone, and of all that is darker than the median.
  double deviation = 0;
  double spread = 0;
  double threshold = 0;
  double radius = 0;
  /// Above the threshold. For each of those, how many are above half of it but no more, and how many are far
  /// below it but still clear of the noise.
  double samples = 0;
  double rim_share = 0;
  double dim_share = 0;
};

class Surveyor {
 public:
  Surveyor(Job& job, const Geometry& geometry, const Brightness& brightness, std::optional<double> radius)
      : job_(job),
        geometry_(geometry),
        brightness_(brightness),
        given_radius_(radius),
        field_(brightness.field) {}

  std::optional<Survey> run() {
    const Sighting first = first_look();
    if (!first.is_signal) return {};
    const std::optional<Sighting> seen = objects_in(first, brightness_.range);
    // The glow of debris that is out of focus passes for uneven light.
    if (!seen) return look_beside(widened(first), /*least_pieces=*/few);
    if (const auto hidden = may_be_debris(*seen) ? look_beside(*seen, 0) : std::nullopt) return hidden;
    return {{seen->threshold, given_radius_.value_or(seen->radius)}};
  }

 private:
  double tenth_of_image() const { return std::max(geometry_.longest / 10, least_wide_sigma); }

  Sighting first_look() {
    const Band for_image{usual_band.fine_sigma, std::min(tenth_of_image(), usual_band.wide_sigma)};
    const double radius = given_radius_.value_or(0);
    return look_through(radius <= for_image.largest_radius() ? for_image : band_for(radius));
  }

  /// Tells objects from uneven light, which is no more than `range`.
  std::optional<Sighting> objects_in(const Sighting& first, double range) {
    const double tenth = tenth_of_image();
    if (first.stands_out_from(vignette_leak * range)) {
      // What is wider than the image is a field stop, unless the image is a small crop around one object.
      const Sighting whole = widened(first);
      const bool is_field_stop =
          tenth > least_wide_sigma && !given_radius_ && whole.radius > geometry_.longest / 2;
      return is_field_stop ? std::nullopt : std::optional(whole);
    }

    // Objects may be dim beside the light. Their edges pass a narrower band, and little of the light does.
    constexpr double narrower = 4;
    constexpr double leak_left = 0.3;
    const auto [fine, wide] = first.band;
    const Sighting narrow = look_through({fine, std::max(wide / narrower, 2 * fine)});
    if (narrow.stands_out_from(leak_left * first.half_range)) return narrow;

    // Or they may be large and soft, though smaller than a vignette.
    if (tenth <= wide) return {};
    const Sighting soft = look_through({fine, tenth});
    if (!soft.stands_out_from(vignette_leak * range)) return {};
    const Sighting whole = widened(soft);
    return whole.radius < geometry_.longest / 5 ? std::optional(whole) : std::nullopt;
  }

  /// This ends, as each band is wider than the last, and no radius is longer than the image.
  Sighting widened(const Sighting& seen) {
    if (given_radius_ || seen.radius <= seen.band.largest_radius()) return seen;
    const Sighting whole = look_through(band_for(seen.radius));
    return whole.is_signal ? widened(whole) : seen;
  }

  Array smoothed(double sigma) const {
    return geometry_.smoothed(job_.part(2 * share_), brightness_.values, sigma, field_);
  }

  Sighting look_through(const Band& band) {
    const Dims erosion = erosion_for(band);
    Levels passed{.values = smoothed(band.fine_sigma), .field = field_, .erosion = erosion};
    passed.background = smoothed(band.wide_sigma);
    Distribution levels(job_, passed, std::exchange(share_, 0));

    // Noise that is not white shows as a wider spread, but so do crowded objects.
    const double white = brightness_.noise_after(geometry_, band.fine_sigma);
    const double spread = levels.quantile(0.5) - levels.quantile(one_sigma_below);
    const double deviation = std::clamp(spread, white, 2 * white);
    const double highest = levels.greatest();
    const double lowest = levels.least();
    if (highest <= certain * deviation) return {band};

    levels.cap_outliers(certain * std::max(deviation, spread));
    const double threshold = std::max(levels.otsu(), std::min(likely * deviation, highest / 3));
    const double samples = std::max(levels.count_above(threshold), 1.0);
    const double radius = radius_from(erosion, 1 - levels.eroded_count_above(threshold) / samples);
    // Such noise has a long tail on either side, and objects on one side at most.
    const bool is_mottled =
        radius < largest_mottle && highest < certain * spread && -lowest > 3 * spread && highest > 3 * spread;
    return {
        .band = band,
        .is_signal = !is_mottled || given_radius_,
        .half_range = (highest - lowest) / 2,
        .deviation = deviation,
        .spread = spread,
        .threshold = threshold,
        .radius = radius,
        .samples = samples,
        .rim_share = levels.count_above(threshold / 2) / samples - 1,
        .dim_share = (levels.count_above(certain * deviation) - levels.count_above(threshold / 3)) / samples};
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

  /// How many balls would have the same outline and hold as much.
  double count_of(const Sighting& seen) const {
    constexpr std::array ball_per_cube{1.0, pi / 4, pi / 6};
    return seen.samples / ball_per_cube.at(geometry_.axes.size() - 1) /
           geometry_.samples_in_cube(2 * seen.radius, 1);
  }

  /// Debris may be so bright that the threshold has passed over the true objects. It is rare, but a fibre or
  /// a ragged flake has the outline of many balls.
  bool may_be_debris(const Sighting& seen) const {
    constexpr double far_apart = 256;
    constexpr double much_left_over = 0.4;
    const double places =
        static_cast<double>(brightness_.values.size()) / geometry_.samples_in_cube(far_apart, 1);
    return count_of(seen) < std::max<double>(few, places) || seen.dim_share > seen.rim_share + much_left_over;
  }

  /// Masks what was seen, and returns the objects that this uncovers, if they are many more.
  std::optional<Survey> look_beside(const Sighting& bright, i64 least_pieces) {
    const double share_seen = bright.samples / static_cast<double>(brightness_.values.size());
    const double level = quantile_of(brightness_.lattice, (1 - share_seen) / 2) + bright.threshold;
    const auto [pieces, rest] = mask_above(level, bright);
    std::vector<double> lattice = brightness_.lattice;
    if (!keep_to_field(job_, rest, lattice)) return {};
    field_ = rest;
    const Sighting first = first_look();
    if (pieces == 0 || !first.stands_out_from(vignette_leak * range_of(lattice))) return {};
    const Sighting dim = widened(first);

    // Haze around a few true objects has many patches too, but they are faint and have no edges. A texture
    // has as many dark patches as bright ones.
    constexpr double times_as_many = 3;
    constexpr double beyond_texture = 1.2;
    const bool were_hidden = count_of(dim) > times_as_many * static_cast<double>(pieces) &&
                             dim.threshold > certain * dim.deviation && dim.rim_share < 1 &&
                             dim.threshold > beyond_texture * dim.spread;
    // Light that the mask cuts through leaks into long arcs, which have the outline of many balls too.
    const auto half_the_balls = static_cast<i64>(count_of(dim) / 2);
    if (!were_hidden || pieces_of(dim) <= std::max(least_pieces, half_the_balls)) return {};
    return {{dim.threshold, given_radius_.value_or(dim.radius), Debris{level, rest}}};
  }

  i64 pieces_of(const Sighting& seen) const {
    const Array fine = smoothed(seen.band.fine_sigma);
    const Cut cut{-INFINITY, 1, static_cast<f32>(seen.threshold), -INFINITY, INFINITY};
    const Array mask = Pointwise(job_, fine).cut_mask(fine, cut, smoothed(seen.band.wide_sigma), {}, 0);
    return label(job_.part(0), mask).count;
  }

  /// How many pieces are above a level, and the field beside them. Smoothing leaves smaller objects out, and
  /// the margin follows the softness of the edge.
  std::pair<i64, Array> mask_above(double level, const Sighting& seen) const {
    constexpr double margin_in_rims = 5;
    const double rim = seen.rim_share * seen.radius / geometry_.axes.size();
    const double margin = std::min(margin_in_rims * rim + 2 * usual_band.fine_sigma, geometry_.longest / 8);
    const Array smooth = geometry_.smoothed(job_.part(0), brightness_.values, seen.radius / 2);
    const i64 pieces = label(job_.part(0), compare(job_.part(0), smooth, Comparison::greater, level)).count;
    const Array nearby = maximum_filter(job_.part(0), smooth, geometry_.box(margin));
    // A value is below the level if it is above twice itself less the level.
    const Cut below{-INFINITY, 2, static_cast<f32>(-level), -INFINITY, INFINITY};
    return {pieces, Pointwise(job_, nearby).cut_mask(nearby, below, nearby, field_.value_or(Array()), 0)};
  }

  Job& job_;
  const Geometry& geometry_;
  const Brightness& brightness_;
  std::optional<double> given_radius_;
  std::optional<Array> field_;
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
