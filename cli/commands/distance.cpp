#include "voxpace/distance.hpp"

#include <algorithm>

#include "cli/command.hpp"
#include "cli/inputs/channels.hpp"
#include "cli/inputs/image_axes.hpp"
#include "cli/inputs/lengths.hpp"
#include "core/fail.hpp"

namespace voxpace::cli {
namespace {

class Distance final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("IN", &input_, "A mask or labels: any image or array");
    arguments.result(&output_, "The distance to the nearest zero, as float32 on the same grid");
    arguments.optional("--axes", &axes_,
                       "The axes of one image, slowest first from 0; by default all but channels and time");
    arguments.optional("--spacing", &spacing_,
                       "The distance between samples, in place of the file's: one value, or one per axis");
    arguments.choice("--unit", &unit_, length_units(),
                     "The unit of the result, from the file's spacing; by default mm");
    arguments.optional("--channel", &channel_, channel_help);
  }

  void run(const Context& context) override {
    if (!unit_.empty() && !spacing_.empty())
      fail<UsageError>("--unit converts the file's spacing, so it cannot go with --spacing");
    const io::Image image =
        axes_.empty() || channel_ ? without_colour(input_.read(), input_.path, channel_) : input_.read();
    io::check_writable(output_, DType::float32, image.data.shape(), image.axes);
    const Dims axes = axes_in_space(image, input_.path, axes_);
    const bool has_unit = spacing_.empty() && (!unit_.empty() || has_spacing(image, axes));
    const std::string unit = unit_.empty() ? "mm" : unit_;
    DistanceOptions options{.axes = axes};
    if (has_unit) options.spacing = spacing_in(unit, image, axes);
    if (!spacing_.empty()) options.spacing = spacing_;

    io::Image result = image.with_other_quantity(distance(context, image.data, options));
    if (has_unit) result.value_unit = unit;
    io::write_image(output_, result);
  }

 private:
  static bool has_spacing(const io::Image& image, const Dims& axes) {
    return std::ranges::any_of(axes,
                               [&](i64 axis) { return io::is_step(image.step(static_cast<int>(axis))); });
  }

  std::vector<double> spacing_in(const std::string& unit, const io::Image& image, const Dims& axes) const {
    std::vector<double> spacing;
    for (const i64 each : axes) {
      const auto axis = static_cast<int>(each);
      const bool is_known = !is_time_or_channel(image.axes[axis]) && io::is_step(image.step(axis));
      if (!is_known && image.data.shape()[axis] > 1)
        fail("{} gives axis {} no spacing in {}: add --spacing", input_.path.string(), axis, unit);
      spacing.push_back(is_known ? image.step(axis) / io::millimetres_in(unit) : 1);
    }
    return spacing;
  }

  ImageInput input_;
  Path output_;
  std::optional<std::string> channel_;
  std::vector<i64> axes_;
  std::vector<double> spacing_;
  std::string unit_;
};

const Registration<Distance> registration("distance", "Measure each sample's distance to the nearest zero",
                                          "voxpace distance atlas.nii.gz depth.nii.gz");

}  // namespace
}  // namespace voxpace::cli
