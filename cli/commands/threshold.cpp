#include <fmt/core.h>

#include <cmath>

#include "cli/command.hpp"
#include "cli/inputs/channels.hpp"
#include "cli/output.hpp"
#include "core/fail.hpp"
#include "voxpace/histogram.hpp"

namespace voxpace::cli {
namespace {

class Threshold final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("IN", &input_, "An image or array");
    arguments.choice("--method", &method_, {"otsu", "li", "triangle"}, "How to choose the threshold");
    arguments.output("-o,--output", &output_, io::check_image_name,
                     "A mask of the samples above the threshold");
    arguments.optional("--channel", &channel_, channel_help);
  }

  void run(const Context& context) override {
    const io::Image image = without_colour(input_.read(), input_.path, channel_);
    if (!output_.empty()) io::check_writable(output_, DType::boolean, image.data.shape(), image.axes);
    const Number level = threshold(context, image.data, {.method = threshold_method_named(method_)});
    if (std::isnan(to_double(level)))
      fail("{} has no finite sample to find a threshold from", input_.path.string());
    if (!output_.empty())
      io::write_image(output_,
                      image.with_other_quantity(compare(context, image.data, Comparison::greater, level)));
    std::visit([](auto value) { fmt::print("{}\n", value); }, level);
    flush_output();
  }

 private:
  ImageInput input_;
  Path output_;
  std::optional<std::string> channel_;
  std::string method_ = "otsu";
};

const Registration<Threshold> registration("threshold",
                                           "Print the level that parts the foreground from the background",
                                           "voxpace threshold scan.nii.gz --method li -o mask.nii.gz");

}  // namespace
}  // namespace voxpace::cli
