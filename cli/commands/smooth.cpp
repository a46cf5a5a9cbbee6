#include <algorithm>
#include <charconv>
#include <cmath>

#include "cli/command.hpp"
#include "cli/plots/picture.hpp"
#include "core/fail.hpp"
#include "core/shape.hpp"
#include "voxpace/gaussian.hpp"

namespace voxpace::cli {
namespace {

struct Sigma {
  double value = 0;
  bool is_millimetres = false;
};

Sigma parse_sigma(const std::string& text) {
  Sigma sigma;
  const char* end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, sigma.value);
  const std::string_view unit(rest, end);
  if (error != std::errc() || (!unit.empty() && unit != "mm")) {
    fail<UsageError>("--sigma takes numbers of samples or of millimetres, such as 2 or 3mm, not '{}'", text);
  }
  sigma.is_millimetres = !unit.empty();
  return sigma;
}

bool is_spatial(char letter) { return letter != 'C' && letter != 'T'; }

Array converted(const View& values, DType dtype) {
  return gaussian(Context(), values, {.sigma = {0}, .dtype = dtype});
}

/// Replaces each colour value of a dense float32 picture with `change(colour, alpha)`.
template <class Change>
void change_colours(const View& picture, int channel_axis, const Change& change) {
  const i64 run = dense_strides(picture.shape())[channel_axis];
  const i64 colours = picture.shape()[channel_axis] - 1;
  f32* const first = picture.data<f32>();
  for (f32* block = first; block != first + picture.size(); block += (colours + 1) * run) {
    for (i64 channel = 0; channel < colours; ++channel) {
      f32* const colour = block + channel * run;
      std::transform(colour, colour + run, block + colours * run, colour, change);
    }
  }
}

bool has_straight_alpha(const io::Image& image) {
  const DType dtype = image.data.dtype();
  return image.look.alpha == io::Alpha::straight && image.axes.find('C') != std::string::npos &&
         (dtype == DType::uint8 || dtype == DType::uint16);
}

/// Weighs colours by their opacity, so that those of transparent pixels do not show.
Array smooth_with_alpha(const Context& context, const io::Image& image, GaussianOptions options,
                        bool only_smooths) {
  const View& picture = image.data;
  const auto channel_axis = static_cast<int>(image.axes.rfind('C'));
  const f32 opaque = picture.dtype() == DType::uint16 ? 65535 : 255;
  const DType dtype = options.dtype.value_or(DType::float32);
  const Array weighted = converted(picture, DType::float32);
  change_colours(weighted, channel_axis, [&](f32 colour, f32 alpha) { return colour * alpha / opaque; });
  options.dtype = DType::float32;
  const Array smooth = gaussian(context, weighted, options);
  if (only_smooths) {
    // An opacity that rounds to 0 leaves no colour to speak of.
    change_colours(smooth, channel_axis, [&](f32 colour, f32 alpha) {
      return alpha < 0.5F ? 0 : std::min(colour / alpha, 1.0F) * opaque;
    });
  }
  return converted(smooth, dtype);
}

class Smooth final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("IN", &input_, "An image or array");
    arguments.result(&output_, "The result, on the same grid");
    arguments.required("--sigma", &sigmas_,
                       "In samples (2) or millimetres (3mm): one value, or one per axis (0,2,2)");
    arguments.optional("--order", &orders_, "0 smooths, 1 and 2 differentiate: one value, or one per axis");
    arguments.optional("--mode", &modes_, "The border: reflect (default), mirror, nearest, wrap or constant");
    arguments.optional("--cval", &options_.cval, "The value beyond a constant border");
    arguments.optional("--axes", &axes_,
                       "The axes to filter, slowest first from 0; by default all but channels and time");
    arguments.optional("--spacing", &spacing_, "The distance between samples, in the unit of sigma");
    arguments.choice("--method", &method_, {"auto", "direct", "young-van-vliet"}, "How to filter");
    arguments.optional("--truncate", &options_.truncate,
                       "The radius of the direct method's kernel, in sigmas");
    arguments.nan_policy(&options_.nan);
    arguments.optional(
        "--dtype", &dtype_,
        "The result's type; by default float32, or the input's if that is float64 or OUT is a .png");
    arguments.plot(&plot_, "A .png of the middle slice before and after");
  }

  void run(const Context& context) override {
    std::vector<Sigma> sigmas;
    sigmas.reserve(sigmas_.size());
    for (const std::string& text : sigmas_) sigmas.push_back(parse_sigma(text));
    options_.method = gaussian_method_named(method_);
    io::Image image = input_.read();
    if (io::is_picture_name(output_)) {
      // Smoothing makes shades that 1 to 4 bits do not have.
      options_.cval *= io::eight_bit_gain(image);
      image = io::in_eight_bits(image);
    }
    image = io::in_colour(image);
    if (sigmas.size() == 1 && sigmas.front().value > 0 && axes_.empty()) require_known_axes(image);
    choose_filters(image, sigmas);
    const DType dtype = chosen_dtype(image);
    options_.dtype = dtype;
    io::check_writable(output_, dtype, image.data.shape(), image.axes);

    const Array values = has_straight_alpha(image)
                             ? smooth_with_alpha(context, image, options_, only_smooths())
                             : gaussian(context, image.data, options_);
    const io::Image smooth = only_smooths() ? image.with_data(values) : image.with_other_quantity(values);
    io::write_image(output_, smooth);
    if (!plot_.empty()) plot(middle_slice(image), middle_slice(smooth));
  }

 private:
  bool only_smooths() const { return std::ranges::count(orders_, 0) == std::ssize(orders_); }

  /// Those that were named; else all, if sigma has a value for each; else those in space.
  Dims chosen_axes(const io::Image& image) const {
    const int rank = image.data.rank();
    if (!axes_.empty()) return checked_axes(Dims(axes_.begin(), axes_.end()), rank);
    Dims axes;
    for (int axis = 0; axis < rank; ++axis) {
      if (std::ssize(sigmas_) == rank || is_spatial(image.axes[axis])) axes.push_back(axis);
    }
    return axes;
  }

  /// Refuses one sigma for all axes where one of them may hold channels, which it would blur together.
  void require_known_axes(const io::Image& image) const {
    constexpr i64 most_channels = 4;
    const Dims& shape = image.data.shape();
    std::string doubtful;
    std::string sigmas;
    for (int axis = 0; axis < shape.size(); ++axis) {
      const bool is_short = image.axes[axis] == 'Q' && shape[axis] <= most_channels;
      // Only a constant border or a derivative changes anything along an axis of one sample.
      const bool is_changed =
          shape[axis] > 1 || std::ranges::count(modes_, "constant") > 0 || !only_smooths();
      if (is_short && is_changed && doubtful.empty()) doubtful = std::to_string(axis);
      sigmas += (axis > 0 ? "," : "") + (is_short || !is_spatial(image.axes[axis]) ? "0" : sigmas_.front());
    }
    if (shape.size() == 1 || doubtful.empty()) return;
    fail(
        "{} has shape {} and does not say whether axis {} is space or channels: give a value for each axis, "
        "such as --sigma {} to keep channels apart, or list the axes to smooth with --axes",
        input_.path.string(), to_string(shape), doubtful, sigmas);
  }

  /// One value for each chosen axis, from one for all, one for each, or one for each axis of the image.
  template <class T>
  static std::vector<T> spread(const char* flag, const std::vector<T>& values, const Dims& axes,
                               const io::Image& image) {
    if (std::ssize(values) == axes.size()) return values;
    if (values.size() != 1 && std::ssize(values) != image.data.rank()) {
      fail("{} has {} values, but the axes are {}, of which {} are filtered", flag, values.size(), image.axes,
           axes.size());
    }
    std::vector<T> each;
    for (const i64 axis : axes) each.push_back(values[values.size() == 1 ? 0 : axis]);
    return each;
  }

  void choose_filters(const io::Image& image, const std::vector<Sigma>& given_sigmas) {
    const Dims axes = chosen_axes(image);
    const std::vector<Sigma> sigmas = spread("--sigma", given_sigmas, axes, image);
    const std::vector<i64> orders = spread("--order", orders_, axes, image);
    if (std::ranges::count(orders_, 0) + std::ranges::count_if(orders, [](i64 order) { return order != 0; }) <
        std::ssize(orders_)) {
      fail(
          "--order asks for a derivative along an axis that is not filtered: give --sigma a value for each "
          "of {}",
          image.axes);
    }
    options_.axes = axes;
    options_.spacing = spread("--spacing", spacing_.empty() ? std::vector{1.0} : spacing_, axes, image);
    options_.order.clear();
    options_.mode.clear();
    for (const std::string& name : spread("--mode", modes_, axes, image))
      options_.mode.push_back(border_mode_named(name));
    for (int i = 0; i < axes.size(); ++i) {
      if (orders[i] < 0 || orders[i] > 2) fail("--order must be 0, 1 or 2, not {}", orders[i]);
      options_.order.push_back(static_cast<int>(orders[i]));
      options_.sigma.push_back(sigmas[i].value);
      if (!sigmas[i].is_millimetres || sigmas[i].value == 0 || !spacing_.empty()) continue;
      if (!io::is_step(image.step(static_cast<int>(axes[i]))) || !is_spatial(image.axes[axes[i]])) {
        fail(
            "--sigma is in mm, but {} gives axis {} no spacing in mm: add --spacing, or give sigma in "
            "samples",
            input_.path.string(), axes[i]);
      }
      options_.spacing[i] = image.spacing[axes[i]];
    }
  }

  DType chosen_dtype(const io::Image& image) const {
    if (io::is_picture_name(output_) && !only_smooths())
      fail("{} cannot hold the negative values of a derivative: write a .tif or .npy", output_.string());
    if (!dtype_.empty()) return dtype_named(dtype_);
    if (io::is_picture_name(output_)) return image.data.dtype();
    const DType stored = image.stored_dtype.value_or(image.data.dtype());
    return stored == DType::float64 ? DType::float64 : DType::float32;
  }

  void plot(const View& before, const View& after) const {
    const Range range = finite_range(before);
    write_picture(plot_, side_by_side({picture_of(before, range),
                                       picture_of(after, only_smooths() ? range : finite_range(after))}));
  }

  ImageInput input_;
  Path output_;
  Path plot_;
  std::vector<std::string> sigmas_;
  std::vector<i64> orders_{0};
  std::vector<std::string> modes_{"reflect"};
  std::vector<i64> axes_;
  std::vector<double> spacing_;
  std::string method_ = "auto";
  std::string dtype_;
  GaussianOptions options_;
};

const Registration<Smooth> registration(
    "smooth", "Smooth or differentiate with a Gaussian of any width",
    "voxpace smooth scan.nii.gz smooth.nii.gz --sigma 3mm --plot slices.png");

}  // namespace
}  // namespace voxpace::cli
