#include <algorithm>

#include "cli/command.hpp"
#include "cli/inputs/filter_axes.hpp"
#include "cli/inputs/grid.hpp"
#include "cli/inputs/image_axes.hpp"
#include "cli/plots/picture.hpp"
#include "core/fail.hpp"
#include "core/shape.hpp"
#include "voxpace/gaussian.hpp"

namespace voxpace::cli {
namespace {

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
  return image.look.alpha == io::Alpha::straight && has_axis(image, 'C') &&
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
    arguments.optional("--sigma", &sigmas_,
                       "The Gaussian's standard deviation, in samples (2) or a length (3mm): "
                       "one value, or one per axis (0,2,2)");
    arguments.optional("--fwhm", &fwhms_, "The full width at half the maximum, in place of --sigma");
    arguments.optional("--mask", &mask_,
                       "Only the samples where this image is not 0 count, and the rest become 0");
    arguments.optional("--same-grid", &same_grid_, same_grid_help);
    arguments.optional("--order", &orders_, "0 smooths, 1 and 2 differentiate: one value, or one per axis");
    axes_.declare(arguments);
    arguments.choice("--method", &method_, {"auto", "direct", "young-van-vliet"},
                     "auto costs the same for any sigma, and direct is SciPy's kernel");
    arguments.optional("--truncate", &options_.truncate,
                       "The radius of the direct method's kernel, in sigmas");
    arguments.nan_policy(&options_.nan);
    arguments.optional(
        "--dtype", &dtype_,
        "The result's type; by default float32, or the input's if that is float64 or OUT is a .png");
    arguments.plot(&plot_, "A .png of the middle slice before and after");
  }

  void run(const Context& context) override {
    if (sigmas_.empty() == fwhms_.empty())
      fail<UsageError>("smooth needs one of --sigma and --fwhm; see voxpace smooth --help");
    const Lengths widths = fwhms_.empty() ? Lengths("--sigma", sigmas_, 0) : Lengths("--fwhm", fwhms_, 0);
    options_.cval = axes_.cval;
    options_.method = gaussian_method_named(method_);
    io::Image image = input_.read();
    if (io::is_picture_name(output_)) {
      // Smoothing makes shades that 1 to 4 bits do not have.
      options_.cval *= io::eight_bit_gain(image);
      image = io::in_eight_bits(image);
    }
    image = io::in_colour(image);
    choose_filters(image, widths);
    if (!mask_.path.empty()) options_.mask = mask_for(image);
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

  void choose_filters(const io::Image& image, const Lengths& widths) {
    const FilteredAxes chosen = axes_.choose(image, input_.path, widths, !only_smooths());
    const std::vector<i64> orders = spread("--order", orders_, chosen.axes, image);
    if (std::ranges::count(orders_, 0) + std::ranges::count_if(orders, [](i64 order) { return order != 0; }) <
        std::ssize(orders_)) {
      fail("--order asks for a derivative along an axis that is not filtered: give {} a value for each of {}",
           widths.flag, image.axes);
    }
    options_.axes = chosen.axes;
    options_.spacing = chosen.spacing;
    options_.mode = chosen.mode;
    options_.order.clear();
    for (const i64 order : orders) {
      if (order < 0 || order > 2) fail("--order must be 0, 1 or 2, not {}", order);
      options_.order.push_back(static_cast<int>(order));
    }
    for (const Length& width : chosen.lengths)
      (fwhms_.empty() ? options_.sigma : options_.fwhm).push_back(width.value);
  }

  /// The mask on the image's grid. One of space alone serves every frame and channel.
  View mask_for(const io::Image& image) const {
    const io::Image mask = on_grid_of({input_.path, image}, {mask_.path, mask_.read()}, same_grid_);
    if (mask.data.rank() >= image.data.rank()) return mask.data;
    Dims order;
    int used = 0;
    for (const char letter : image.axes) {
      const bool is_lacking = is_time_or_channel(letter) && !has_axis(mask, letter);
      order.push_back(is_lacking ? io::new_axis : used++);
    }
    return used == mask.data.rank() ? mask.with_axes(order).data : mask.data;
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
  std::vector<std::string> fwhms_;
  ImageInput mask_;
  bool same_grid_ = false;
  std::vector<i64> orders_{0};
  FilterAxesOptions axes_;
  std::string method_ = "auto";
  std::string dtype_;
  GaussianOptions options_;
};

const Registration<Smooth> registration(
    "smooth", "Smooth or differentiate with a Gaussian of any width",
    "voxpace smooth scan.nii.gz smooth.nii.gz --sigma 3mm --plot slices.png");

}  // namespace
}  // namespace voxpace::cli
