// docs/segment.md describes the method. Every length below follows the objects' radius or the finest spacing,
// and every level follows their contrast or the noise, so that neither magnification nor exposure matters.

#include "voxpace/segment.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

#include "core/fail.hpp"
#include "core/shape.hpp"
#include "exec/slabs.hpp"
#include "ops/segment/peaks/mark.hpp"
#include "ops/segment/segment/pointwise.hpp"
#include "ops/segment/segment/statistics.hpp"
#include "voxpace/compare.hpp"
#include "voxpace/components.hpp"
#include "voxpace/distance.hpp"
#include "voxpace/filter_labels.hpp"
#include "voxpace/gaussian.hpp"
#include "voxpace/median.hpp"
#include "voxpace/morphology.hpp"
#include "voxpace/watershed.hpp"

namespace voxpace {
namespace {

using namespace segment_detail;

constexpr double nan = std::numeric_limits<double>::quiet_NaN();
constexpr double infinity = std::numeric_limits<double>::infinity();
/// One standard deviation below the median of a normal distribution.
constexpr double one_sigma_below = 0.16;

// Lengths, in samples of the finest axis.

/// The band in which objects are first looked for. It passes radii from about 2 to 12, and is moved for more.
constexpr double fine_sigma = 1.5;
constexpr double wide_sigma = 24;
constexpr double largest_radius_in_band = 12;
constexpr double least_sigma = 0.4;
constexpr double least_peak_distance = 2;
/// Noise that a camera or a codec has blurred makes mottles of up to this radius.
constexpr double largest_mottle = 4;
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
constexpr double depth_sigma = 0.15;
constexpr double peak_distance = 0.4;
/// In radii squared or cubed.
constexpr double least_size = 0.3;

// Levels.

/// In deviations of the noise: what it never reaches, and what it reaches only in specks.
constexpr double certain = 6;
constexpr double likely = 4;
/// Uneven light leaks a share of its range into the band, the more so the smaller the image.
constexpr double least_leak = 0.08;
constexpr double most_leak = 0.3;
constexpr double noise_left_by_median = 0.45;
/// The image is smoothed until its noise is this many times below the first threshold.
constexpr double wanted_signal_to_noise = 8;
/// The threshold keeps this many deviations above the background.
constexpr double least_threshold = 4;
/// Each object is cut at this share of its own height, so bright ones do not swell and dim ones survive.
constexpr double height_share = 1.0 / 3;
/// A hole darker than this share of the threshold is a gap between objects, and stays open.
constexpr double darkest_hole = 0.5;

/// A part of the progress. There are about fifty in a call.
constexpr double step = 1.0 / 50;

void check_options(const View& image, const SegmentOptions& options) {
  const Dims& shape = image.shape();
  if (shape.size() != 2 && shape.size() != 3)
    fail("image must be a picture or a volume, but has shape {}: take one channel or frame",
         to_string(shape));
  if (shape.size() == 3 && (shape[2] == 3 || shape[2] == 4) && options.spacing.empty()) {
    fail("image has shape {}, as a colour picture has: take one channel, or give spacing if it is a volume",
         to_string(shape));
  }
  if (options.spacing.size() > 1 && std::ssize(options.spacing) != shape.size())
    fail("spacing must have 1 or {} values, but has {}", shape.size(), options.spacing.size());
  const auto check_length = [](std::string_view name, double length) {
    if (!(length > 0 && length < infinity)) fail("{} must be positive and finite, but is {}", name, length);
  };
  for (const double each : options.spacing) check_length("spacing", each);
  if (options.diameter) check_length("diameter", *options.diameter);
  if (options.threshold && !std::isfinite(*options.threshold))
    fail("threshold must be finite, but is {}", *options.threshold);
  if (options.min_size && *options.min_size < 0)
    fail("min_size must be at least 0, but is {}", *options.min_size);
}

/// Lengths here are in samples of the finest axis.
class Segmenter {
 public:
  Segmenter(Job& job, const View& image, const SegmentOptions& options)
      : job_(job), image_(image), options_(options), pointwise_(job, image) {
    for (int axis = 0; axis < image.rank(); ++axis) {
      spacing_.push_back(options.spacing.empty() ? 1 : options.spacing[axis % options.spacing.size()]);
      if (image.shape()[axis] > 1) axes_.push_back(axis);
    }
    if (axes_.empty()) axes_.push_back(0);
    // Of equal spacings, the last axes count as the finest.
    finest_first_ = axes_;
    std::ranges::sort(finest_first_, {}, [&](i64 axis) { return std::pair(spacing_[axis], -axis); });
    unit_ = spacing_[finest_first_[0]];
    for (double& each : spacing_) each /= unit_;
    for (const i64 axis : axes_) longest_ = std::max(longest_, extent(axis) * spacing_[axis]);
    if (options.diameter) radius_ = std::min(*options.diameter / unit_ / 2, longest_);
  }

  Segmentation run() {
    if (image_.size() == 0) return nothing();
    Array brightness = read_brightness();
    const std::optional<double> contrast = survey(brightness);
    if (!contrast && !options_.threshold) return nothing();
    brightness = level_background(denoised(std::move(brightness), contrast.value_or(infinity)));
    const Array mask = find_objects(brightness);
    if (!options_.diameter) radius_ = typical_radius(mask).value_or(radius_);

    Array labels = options_.split ? split(std::move(brightness), mask) : label(part(4), mask).labels;
    double usual_size = least_size;
    for (const i64 axis : axes_) usual_size *= std::min(radius_ / spacing_[axis], extent(axis));
    const i64 min_size = options_.min_size.value_or(std::llround(usual_size));
    const i64 count = filter_labels(part(2), labels, labels, {.min_size = min_size});
    return {std::move(labels), count, options_.threshold.value_or(scale_.value_of(background_ + threshold_)),
            options_.diameter.value_or(2 * radius_ * unit_)};
  }

 private:
  Context part(double steps) const { return job_.part(steps * step); }
  double extent(i64 axis) const { return static_cast<double>(image_.shape()[static_cast<int>(axis)]); }

  Array smoothed(const View& values, double sigma) const {
    return gaussian(part(2), values, {.sigma = {sigma}, .axes = axes_, .spacing = spacing_});
  }

  bool uses_median() const { return !options_.diameter || 2 * radius_ >= least_diameter_for_median; }

  /// The share of white noise that smoothing leaves.
  double noise_gain(double sigma) const {
    double samples = 1;
    for (const i64 axis : axes_)
      samples *= std::clamp(2 * sigma / spacing_[axis] / std::numbers::inv_sqrtpi, 1.0, extent(axis));
    return std::min(1 / std::sqrt(samples), uses_median() ? noise_left_by_median : 1);
  }

  Neighbourhood box(double reach) const {
    Neighbourhood chosen{.axes = axes_};
    for (const i64 axis : axes_)
      chosen.size.push_back(2 * static_cast<i64>(std::min(reach / spacing_[axis], extent(axis))) + 1);
    return chosen;
  }

  Segmentation nothing() const {
    const Array labels = job_.allocate(DType::int32, image_.shape(), result_order(image_));
    job_.fill_bytes(labels, 0);
    return {labels, 0, nan, options_.diameter.value_or(nan)};
  }

  /// Removes hot pixels with a median, and measures the noise by what that takes away.
  Array read_brightness() {
    const Array image = job_.to_device_dense(image_, result_order(image_));
    const Dims plane(finest_first_.begin(), finest_first_.begin() + std::min(finest_first_.size(), 2));
    const Array medians = median_filter(part(2), image, {.size = {3}, .axes = plane});
    const std::vector<double> noisy = sample_lattice(job_, image);
    std::vector<double> samples = sample_lattice(job_, medians);
    const double polarity = options_.dark ? -1 : 1;
    if (const std::optional<double> padding = padding_of(image.shape(), noisy, samples, polarity)) {
      // Interpolation has blended the field's edge with the padding.
      keep_to_field(minimum_filter(part(0.5), compare(part(0.5), medians, Comparison::not_equal, *padding),
                                   {.size = {3}, .axes = plane}),
                    samples);
    } else if (std::ranges::any_of(samples, [](double each) { return std::isnan(each); })) {
      keep_to_field(compare(part(0.5), medians, Comparison::greater, -infinity), samples);
    }
    const double range = quantile_of(samples, 0.99) - quantile_of(samples, 0.01);
    const double unit =
        range > std::numeric_limits<f32>::min() || image.dtype() == DType::float64 ? range : 0;
    scale_ = {quantile_of(samples, 0.5), polarity / (std::isnormal(unit) ? unit : 1)};
    range_ = range * std::abs(scale_.gain);
    noise_ = noise_of(noisy, samples) * std::abs(scale_.gain);
    return pointwise_.to_brightness(uses_median() ? medians : image, scale_, field_, step);
  }

  /// Leaves what lies outside a field out of all measurements, unless that would leave nothing.
  void keep_to_field(const Array& field, std::vector<double>& lattice) {
    const std::vector<double> inside = sample_lattice(job_, field);
    if (std::ranges::max(inside) == 0) return;
    field_ = field;
    std::ranges::transform(lattice, inside, lattice.begin(),
                           [](double value, double is_inside) { return is_inside != 0 ? value : nan; });
  }

  /// A first look through a band-pass filter, which neither noise nor uneven light gets through. It measures
  /// the radius, and returns the threshold at which it did, or nothing if no object stands out.
  std::optional<double> survey(const View& brightness) {
    const std::optional<double> contrast = look_through_band(brightness);
    if (contrast && !options_.diameter && radius_ > largest_radius_in_band) look_through_band(brightness);
    return contrast;
  }

  std::optional<double> look_through_band(const View& brightness) {
    const double scale = std::max(1.0, radius_ / largest_radius_in_band);
    const double wide = radius_ > largest_radius_in_band ? std::max(2 * wide_sigma, 3 * radius_) : wide_sigma;
    Array band = smoothed(brightness, fine_sigma * scale);
    pointwise_.subtract(band, smoothed(brightness, wide), step);
    Distribution levels(job_, band, step, field_);

    // Noise that is not white shows as a wider spread, but so do crowded objects.
    const double gain = noise_gain(fine_sigma * scale);
    const double spread = levels.quantile(0.5, infinity) - levels.quantile(one_sigma_below, infinity);
    const double deviation = std::clamp(spread, noise_ * gain, 2 * noise_ * gain);
    const double highest = levels.greatest();
    const double lowest = levels.quantile(0, infinity);
    const double leak = std::clamp(wide / longest_, least_leak, most_leak);
    if (highest <= certain * deviation || (highest - lowest) / 2 <= likely * deviation + leak * range_)
      return {};

    levels.cap_outliers(certain * std::max(deviation, spread));
    const double threshold = std::max(levels.otsu(), std::min(likely * deviation, highest / 3));
    if (options_.diameter) return threshold;
    const Array mask = compare(part(0.5), std::exchange(band, {}), Comparison::greater, threshold);
    radius_ = typical_radius(fill_holes(part(1), mask, {.axes = axes_})).value_or(radius_);
    // Such noise has a long tail on either side, and objects on one side at most.
    const bool is_mottled = radius_ < largest_mottle && highest < certain * spread && -lowest > 3 * spread &&
                            highest > 3 * spread;
    return is_mottled ? std::nullopt : std::optional(threshold);
  }

  /// In a ball of radius r in n dimensions, a share q of the samples lies within r (1 - (1 - q)^(1/n)) of the
  /// surface. Quantiles in the middle ignore both specks and clumps.
  std::optional<double> typical_radius(const View& mask) const {
    constexpr std::array shares{0.4, 0.5, 0.6};
    // The surface lies half a sample beyond the last. A fixed range keeps the bins narrow.
    constexpr double surface = 0.5;
    const double deepest = std::max(128.0, radius_);
    const Distribution depths(job_, distance(part(2), mask, {.spacing = spacing_, .axes = axes_}), step,
                              std::nullopt, {{surface, surface + deepest}});
    if (depths.is_empty()) return {};
    double sum = 0;
    for (const double share : shares)
      sum += (depths.quantile(share, infinity) - surface) / (1 - std::pow(1 - share, 1.0 / axes_.size()));
    return std::min(sum / static_cast<double>(shares.size()), longest_);
  }

  /// Smooths no more than the noise demands, so that seams between objects stay open.
  Array denoised(Array brightness, double contrast) {
    while (sigma_ < most_sigma * radius_ && wanted_signal_to_noise * noise_ * noise_gain(sigma_) > contrast)
      sigma_ *= 1.1;
    return smoothed(std::exchange(brightness, {}), sigma_);
  }

  /// A top-hat takes away whatever is much wider than an object. Its box may reach past the border, into a
  /// bright margin, or else light that rises towards a border would be left there as a ridge.
  Array without_background(const View& brightness) const {
    constexpr u8 byte_of_huge_float = 0x7e;
    Dims shape = image_.shape();
    Section inside{Dims::filled(shape.size(), 0), shape};
    for (const i64 each : axes_) {
      const auto axis = static_cast<int>(each);
      inside.origin[axis] =
          std::min(static_cast<i64>(margin_width * radius_ / spacing_[axis]), shape[axis] / 8);
      // Whole packs keep the rows aligned.
      if (axis == result_order(image_).back())
        inside.origin[axis] -= inside.origin[axis] % (pack_bytes / size_of(DType::float32));
      shape[axis] += 2 * inside.origin[axis];
    }
    Array padded = job_.allocate(DType::float32, shape, result_order(image_));
    job_.fill_bytes(padded, byte_of_huge_float);
    job_.copy(brightness, inside.of(padded), step);
    padded = top_hat(part(3), padded, box(background_reach * radius_));
    return job_.to_device_dense(inside.of(padded), result_order(image_));
  }

  /// Also finds the threshold in what is left.
  Array level_background(const View& brightness) {
    const Array level = without_background(brightness);
    Distribution levels(job_, level, step, field_);
    // Where objects are rare, Otsu's method splits the noise.
    const double low = levels.quantile(one_sigma_below, infinity);
    const double above_noise = low + certain * noise_ * noise_gain(sigma_);
    // A textured background is no crowd of dim objects, beside which the true ones would be outliers.
    levels.cap_outliers(std::max(above_noise, low + certain * (levels.quantile(0.5, infinity) - low)));
    const double bright = std::max(levels.otsu(), above_noise);
    ground_ = levels.quantile(0.5, bright);
    const double spread = ground_ - levels.quantile(one_sigma_below, bright);
    threshold_ = std::max(levels.otsu(ground_, /*of_roots=*/true),
                          std::min(least_threshold * spread, bright - ground_));

    std::vector<double> taken = sample_lattice(job_, brightness);
    std::ranges::transform(taken, sample_lattice(job_, level), taken.begin(), std::minus());
    background_ = quantile_of(taken, 0.5) + ground_;
    if (options_.threshold) threshold_ = scale_.brightness_of(*options_.threshold) - background_;
    return level;
  }

  /// The cut at a share of the threshold, and at a share of another array's height.
  Cut cut_at(double threshold_share, double other_share = 0) const {
    const double floor =
        std::clamp<double>(ground_ + threshold_share * threshold_, -MOST_BRIGHTNESS, MOST_BRIGHTNESS);
    return {static_cast<f32>(floor), static_cast<f32>(other_share),
            static_cast<f32>(ground_ * (1 - other_share)), -INFINITY};
  }

  Array without_holes(const View& mask, const View& brightness) const {
    return pointwise_.cut_mask(brightness, cut_at(darkest_hole), {},
                               fill_holes(part(1), mask, {.axes = axes_}), step / 2);
  }

  Array find_objects(const View& brightness) const {
    const Array heights =
        maximum_filter(part(2), smoothed(brightness, height_sigma * radius_), box(height_reach * radius_));
    // A large image has specks of noise above any threshold, but they have no height.
    Cut cut = cut_at(1, height_share);
    const double deviation = noise_ * noise_gain(std::hypot(sigma_, height_sigma * radius_));
    if (!options_.threshold) cut.other_floor = static_cast<f32>(ground_ + certain * deviation);
    return without_holes(pointwise_.cut_mask(brightness, cut, heights, {}, step), brightness);
  }

  /// Each object has one deepest point, once the dark seams between objects are cut out of the mask.
  Array split(Array brightness, const View& mask) const {
    const Array cores = without_holes(
        pointwise_.cut_mask(brightness, cut_at(0, 1), smoothed(brightness, seam_sigma * radius_), mask, step),
        brightness);
    brightness = {};
    const Array depth =
        smoothed(distance(part(2), cores, {.spacing = spacing_, .axes = axes_}), depth_sigma * radius_);
    PeakOptions centres{
        .min_distance = {}, .threshold = 0, .mask = cores, .axes = axes_, .spacing = spacing_};
    for (const i64 axis : axes_)
      centres.min_distance.push_back(
          std::max({std::round(peak_distance * radius_), least_peak_distance, spacing_[axis]}));
    const Array markers = label(part(1), peaks_detail::peak_mask(job_, depth, centres, step)).labels;
    return watershed(part(6), depth, markers, {.mask = mask, .descending = true});
  }

  Job& job_;
  const View& image_;
  const SegmentOptions& options_;
  Pointwise pointwise_;
  /// The axes of more than one sample.
  Dims axes_;
  Dims finest_first_;
  std::vector<double> spacing_;
  /// The finest spacing, in the caller's unit.
  double unit_ = 1;
  double longest_ = 1;
  double sigma_ = least_sigma;
  double radius_ = largest_radius_in_band;
  /// Where there are samples, if some are padding or NaN. Those are flat, and would pass for the background.
  std::optional<Array> field_;

  // The rest are brightnesses.
  Scale scale_;
  double range_ = 0;
  double noise_ = 0;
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
