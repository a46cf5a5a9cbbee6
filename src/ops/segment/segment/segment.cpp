// docs/internals/segment.md describes the method. Every length below follows the objects' radius or the
// finest spacing, and every level follows their contrast or the noise, so that neither magnification nor
// exposure matters.

#include "voxpace/segment.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "core/fail.hpp"
#include "core/option_checks.hpp"
#include "core/shape.hpp"
#include "exec/slabs.hpp"
#include "ops/segment/components/runs.hpp"
#include "ops/segment/filter_labels/table.hpp"
#include "ops/segment/peaks/mark.hpp"
#include "ops/segment/segment/distribution.hpp"
#include "ops/segment/segment/lattice.hpp"
#include "ops/segment/segment/pointwise.hpp"
#include "ops/segment/segment/survey.hpp"
#include "ops/segment/watershed/landscape.hpp"
#include "voxpace/compare.hpp"
#include "voxpace/components.hpp"
#include "voxpace/distance.hpp"
#include "voxpace/filter_labels.hpp"
#include "voxpace/median.hpp"
#include "voxpace/morphology.hpp"
#include "voxpace/watershed.hpp"

namespace voxpace {
namespace {

using namespace segment_detail;

constexpr double nan = std::numeric_limits<double>::quiet_NaN();
constexpr double infinity = std::numeric_limits<double>::infinity();

// Lengths, in samples of the finest axis.

/// For a given threshold, where nothing stands out.
constexpr double usual_radius = 12;
constexpr double least_sigma = 0.4;
constexpr double least_peak_distance = 2;
constexpr double least_depth_limit = 5.5;
/// Anything narrower does not survive a 3 × 3 median.
constexpr double least_diameter_for_median = 4;

// Lengths, in radii.

constexpr double background_reach = 3;
constexpr double margin_width = 2;
constexpr double most_sigma = 1.0 / 3;
/// An object's height is its brightest spot nearby, once its texture is smoothed away.
constexpr double height_sigma = 0.3;
constexpr double height_reach = 0.7;
/// A seam between two objects is darker than the mean over this length.
constexpr double seam_sigma = 0.8;
constexpr double depth_limit = 1.5;
constexpr double depth_sigma = 0.15;
constexpr double peak_distance = 0.4;
/// In radii squared or cubed.
constexpr double least_size = 0.3;

// Levels.

/// The image is smoothed until its noise is this many times below the first threshold.
constexpr double wanted_signal_to_noise = 8;
/// The threshold keeps this many deviations above the background.
constexpr double least_threshold = 4;
/// Each object is cut at this share of its own height, so bright ones do not swell and dim ones survive.
constexpr double height_share = 1.0 / 3;
/// A hole darker than this share of the threshold is a gap between objects, and stays open.
constexpr double darkest_hole = 0.5;

void check_options(const View& image, const SegmentOptions& options) {
  const Dims& shape = image.shape();
  if (shape.size() != 2 && shape.size() != 3)
    fail("image must be a picture or a volume, but has shape {}: take one channel or frame",
         to_string(shape));
  const auto may_be_channels = [](i64 extent) { return extent >= 2 && extent <= 4; };
  if (shape.size() == 3 && options.spacing.empty() &&
      (may_be_channels(shape[0]) || may_be_channels(shape[2]))) {
    fail(
        "image has shape {}, as a picture of several channels has: take one channel, or give spacing if it "
        "is a volume",
        to_string(shape));
  }
  if (options.diameter) check_finite_positive("diameter", *options.diameter);
  if (options.threshold && !std::isfinite(*options.threshold))
    fail("threshold must be finite, but is {}", *options.threshold);
  if (options.min_size) check_not_negative("min_size", *options.min_size);
}

class Segmenter {
 public:
  Segmenter(Job& job, const View& image, const SegmentOptions& options)
      : job_(job),
        image_(image),
        options_(options),
        geometry_(image.shape(), options.spacing),
        pointwise_(job, image) {
    if (options.diameter) radius_ = std::min(*options.diameter / geometry_.unit / 2, geometry_.longest);
  }

  Segmentation run() {
    if (image_.size() == 0) return nothing();
    read_brightness();
    const std::optional<Survey> seen =
        survey(job_, geometry_, brightness_, options_.diameter ? std::optional(radius_) : std::nullopt);
    if (!seen && !options_.threshold) return nothing();
    if (job_.on_gpu()) prepare_last_steps();
    Array levels = level_background(seen.value_or(Survey{infinity, radius_}));
    const Array mask = find_objects(levels);
    if (!options_.diameter) measure_radius(mask, debris_ ? debris_->rest : mask);

    Array labels = options_.split ? split(std::move(levels), mask) : label(part(4), mask).labels;
    const i64 min_size =
        options_.min_size.value_or(std::llround(least_size * geometry_.samples_in_cube(radius_)));
    const i64 count = filter_labels(part(2), labels, labels, {.min_size = min_size});
    return {std::move(labels), count, options_.threshold.value_or(scale_.value_of(background_ + threshold_)),
            options_.diameter.value_or(2 * radius_ * geometry_.unit)};
  }

 private:
  Context part(double steps) const { return job_.part(steps * step); }

  Array smoothed(const View& values, double sigma) const {
    return geometry_.smoothed(part(2), values, sigma);
  }

  Array depths_in(const View& mask) const {
    return distance(part(1.5), mask, {.spacing = geometry_.spacing, .axes = geometry_.axes});
  }

  double noise_after(double sigma) const { return brightness_.noise_after(geometry_, sigma); }

  /// In a first call, their kernels compile beside those of the filters before them.
  void prepare_last_steps() const {
    components_detail::prepare_holes(job_);
    if (options_.split)
      watershed_detail::prepare_flood(job_, DType::float32, DType::int32, geometry_.axes.size());
    filter_labels_detail::prepare_small_ids(job_, DType::int32);
  }

  Segmentation nothing() const {
    const Array labels = job_.allocate(DType::int32, image_.shape(), result_order(image_));
    job_.fill_bytes(labels, 0);
    return {labels, 0, nan, options_.diameter.value_or(nan)};
  }

  /// Removes hot pixels with a median, and measures the noise by what that takes away.
  void read_brightness() {
    const Array image = job_.to_device_dense(image_, result_order(image_));
    const Neighbourhood square{.size = {3}, .axes = geometry_.plane};
    const LatticeSamples of_image(job_, image);
    const Array medians = median_filter(part(1), image, square);
    std::vector<double> samples = LatticeSamples(job_, medians).fetch();
    const std::vector<double> noisy = of_image.fetch();

    const double polarity = options_.dark ? -1 : 1;
    std::optional<Array> field;
    if (const std::optional<double> padding = padding_of(image.shape(), noisy, samples, polarity)) {
      // Interpolation has blended the field's edge with the padding.
      field = minimum_filter(part(0), compare(part(0), medians, Comparison::not_equal, *padding), square);
    } else if (std::ranges::any_of(samples, [](double each) { return std::isnan(each); })) {
      field = compare(part(0), medians, Comparison::greater, -infinity);
    }
    if (field && keep_to_field(job_, *field, samples)) brightness_.field = field;

    const double range = range_of(samples);
    scale_ = scale_for(samples, range, polarity);
    brightness_.is_median = !options_.diameter || 2 * radius_ >= least_diameter_for_median;
    brightness_.values =
        pointwise_.to_brightness(brightness_.is_median ? medians : image, scale_, brightness_.field, step);
    brightness_.noise = noise_of(noisy, samples, scale_.origin) * std::abs(scale_.gain);
    brightness_.range = range * std::abs(scale_.gain);
    for (double& each : samples) each = scale_.brightness_of(each);
    brightness_.lattice = std::move(samples);
  }

  Scale scale_for(const std::vector<double>& samples, double range, double polarity) const {
    if (range == 0) range = quantile_of(samples, 1) - quantile_of(samples, 0);
    const bool has_inverse = range > std::numeric_limits<f32>::min() || image_.dtype() == DType::float64;
    return {quantile_of(samples, 0.5), polarity / (has_inverse && std::isnormal(range) ? range : 1)};
  }

  /// An opening keeps whatever is much wider than an object. Its box may reach past the border, into a bright
  /// margin, or else light that rises towards a border would be left there as a ridge.
  Array background_of(const View& values) const {
    constexpr u8 byte_of_huge_float = 0x7e;
    Dims shape = image_.shape();
    Section inside{Dims::filled(shape.size(), 0), shape};
    for (const i64 each : geometry_.axes) {
      const auto axis = static_cast<int>(each);
      inside.origin[axis] =
          std::min(static_cast<i64>(margin_width * radius_ / geometry_.spacing[axis]), shape[axis] / 8);
      // Whole packs keep the rows aligned.
      if (axis == result_order(image_).back())
        inside.origin[axis] -= inside.origin[axis] % (pack_bytes / size_of(DType::float32));
      shape[axis] += 2 * inside.origin[axis];
    }
    const Array padded = job_.allocate(DType::float32, shape, result_order(image_));
    job_.fill_bytes(padded, byte_of_huge_float);
    job_.copy(values, inside.of(padded), step / 2);
    const Array opened = opening(part(3), padded, geometry_.box(background_reach * radius_));
    return opened.sharing(inside.of(opened));
  }

  /// Also finds the threshold in what is left.
  Array level_background(const Survey& seen) {
    radius_ = seen.radius;
    debris_ = seen.debris;
    // Smooth no more than the noise demands, so that seams between objects stay open.
    while (sigma_ < most_sigma * radius_ && wanted_signal_to_noise * noise_after(sigma_) > seen.contrast)
      sigma_ *= 1.1;
    Levels source{.values = smoothed(std::exchange(brightness_.values, {}), sigma_),
                  .field = brightness_.field};
    source.background = background_of(source.values);
    // Debris stays whole, where the opening would leave slivers of its edge.
    if (debris_) {
      source.most_background = debris_->level;
      source.field = debris_->rest;
    }
    const Array out = job_.allocate(DType::float32, image_.shape(), result_order(image_));
    source.out = out;
    const LatticeSamples taken(job_, source.background);
    choose_threshold(Distribution(job_, source, step));
    background_ = quantile_of(taken.fetch(), 0.5) + ground_;
    if (options_.threshold) threshold_ = scale_.brightness_of(*options_.threshold) - background_;
    return out;
  }

  void choose_threshold(Distribution levels) {
    // Where objects are rare, Otsu's method splits the noise.
    const double low = levels.quantile(one_sigma_below);
    const double above_noise = low + certain * noise_after(sigma_);
    // A textured background is no crowd of dim objects, beside which the true ones would be outliers.
    levels.cap_outliers(std::max(above_noise, low + certain * (levels.quantile(0.5) - low)));
    const double bright = std::max(levels.otsu(), above_noise);
    ground_ = levels.quantile(0.5, bright);
    const double spread = ground_ - levels.quantile(one_sigma_below, bright);
    threshold_ = std::max(levels.otsu(ground_, /*of_roots=*/true),
                          std::min(least_threshold * spread, bright - ground_));
  }

  /// The cut at a share of the threshold, and at a share of another array's height.
  Cut cut_at(double threshold_share, double other_share = 0) const {
    const double floor =
        std::clamp<double>(ground_ + threshold_share * threshold_, -MOST_BRIGHTNESS, MOST_BRIGHTNESS);
    return {static_cast<f32>(floor), static_cast<f32>(other_share),
            static_cast<f32>(ground_ * (1 - other_share)), -INFINITY, INFINITY};
  }

  Array without_holes(const View& mask, const View& levels) const {
    return pointwise_.cut_mask(levels, cut_at(darkest_hole), {},
                               fill_holes(part(1), mask, {.axes = geometry_.axes}), step / 2);
  }

  Array find_objects(const View& levels) const {
    const Array heights = maximum_filter(part(1), smoothed(levels, height_sigma * radius_),
                                         geometry_.box(height_reach * radius_));
    // A large image has specks of noise above any threshold, but they have no height.
    Cut cut = cut_at(1, height_share);
    const double deviation = noise_after(std::hypot(sigma_, height_sigma * radius_));
    if (!options_.threshold) cut.other_floor = static_cast<f32>(ground_ + certain * deviation);
    return without_holes(pointwise_.cut_mask(levels, cut, heights, {}, step / 2), levels);
  }

  /// In a ball of radius r in n dimensions, a share q of the samples lies within r (1 - (1 - q)^(1/n)) of the
  /// surface. Quantiles in the middle ignore both specks and clumps, and many of them even out the steps
  /// between the depths that a grid can have.
  void measure_radius(const View& mask, const View& field) {
    constexpr std::array shares{0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.65, 0.7};
    // The surface lies half a sample beyond the last.
    constexpr double surface = 0.5;
    Distribution depths(job_, {.values = depths_in(mask), .field = field}, step / 2);
    depths.drop_up_to(0);
    if (depths.is_empty()) return;
    // Depths count up to a limit that follows the radius upwards, so the inside of one huge object does not.
    for (double limit = least_depth_limit;;) {
      double sum = 0;
      for (const double share : shares)
        sum += (depths.quantile(share, limit) - surface) /
               (1 - std::pow(1 - share, 1.0 / geometry_.axes.size()));
      radius_ = std::min(sum / static_cast<double>(shares.size()), geometry_.longest);
      const double next = depth_limit * radius_ + 1;
      if (next <= std::exchange(limit, next)) return;
    }
  }

  /// Each object has one deepest point, once the dark seams between objects are cut out of the mask.
  Array split(Array levels, const View& mask) const {
    // The noise on debris makes no seams.
    Cut seams = cut_at(0, 1);
    if (debris_) seams.most_other = static_cast<f32>(debris_->level / 2);
    const Array cores = without_holes(
        pointwise_.cut_mask(levels, seams, smoothed(levels, seam_sigma * radius_), mask, step / 2), levels);
    levels = {};
    const Array depth = smoothed(depths_in(cores), depth_sigma * radius_);
    PeakOptions centres{.min_distance = {},
                        .threshold = 0,
                        .mask = cores,
                        .axes = geometry_.axes,
                        .spacing = geometry_.spacing};
    for (const i64 axis : geometry_.axes)
      centres.min_distance.push_back(
          std::max({std::round(peak_distance * radius_), least_peak_distance, geometry_.spacing[axis]}));
    const Array markers = peaks_detail::peak_markers(job_, depth, centres, 1.5 * step);
    return watershed(part(6), depth, markers, {.mask = mask, .descending = true});
  }

  Job& job_;
  const View& image_;
  const SegmentOptions& options_;
  Geometry geometry_;
  Pointwise pointwise_;
  double sigma_ = least_sigma;
  double radius_ = usual_radius;
  Scale scale_;
  Brightness brightness_;
  std::optional<Debris> debris_;

  // The rest are brightnesses.

  /// The median background before it is levelled, and after.
  double background_ = 0;
  double ground_ = 0;
  /// A height above the background.
  double threshold_ = 0;
};

}  // namespace

Segmentation segment(const Context& context, const View& image, const SegmentOptions& options) {
  check_options(image, options);
  Job job(context, {image});
  Segmentation found = Segmenter(job, image, options).run();
  found.labels = job.copy_back(found.labels, image);
  job.finish();
  return found;
}

}  // namespace voxpace
