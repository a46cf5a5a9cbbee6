#include <fmt/format.h>

#include <cmath>

#include "cli/batch.hpp"
#include "cli/inputs/channels.hpp"
#include "core/fail.hpp"
#include "voxpace/histogram.hpp"

namespace voxpace::cli {
namespace {

class Threshold final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.batch(&batch_, "Images or arrays", "A mask of one input's samples above the threshold");
    arguments.choice("--method", &method_, {"otsu", "li", "triangle"}, "How to choose the threshold");
    arguments.optional("--channel", &channel_, channel_help);
  }

  void run(const Context& context) override {
    const auto process_one = [&](const Context& own, i64 index) { process(own, index); };
    report_failures(for_each_file(context, batch_.inputs, process_one), std::ssize(batch_.inputs));
  }

 private:
  void process(const Context& context, i64 index) const {
    const Path& path = batch_.inputs[index];
    const Path output = batch_.results.empty() ? Path() : batch_.results[index];
    const io::Image image = without_colour(batch_.read(index), path, channel_);
    if (!output.empty()) io::check_writable(output, DType::boolean, image.data.shape(), image.axes);
    const Number level = threshold(context, image.data, {.method = threshold_method_named(method_)});
    if (std::isnan(to_double(level))) fail("{} has no finite sample to find a threshold from", path.string());
    if (!output.empty())
      io::write_image(output,
                      image.with_other_quantity(compare(context, image.data, Comparison::greater, level)));
    print_result(std::visit([](auto value) { return fmt::format("{}", value); }, level));
  }

  Batch batch_;
  std::optional<std::string> channel_;
  std::string method_ = "otsu";
};

const Registration<Threshold> registration("threshold",
                                           "Find the threshold between foreground and background",
                                           "voxpace threshold scan.nii.gz --method li -o mask.nii.gz");

}  // namespace
}  // namespace voxpace::cli
