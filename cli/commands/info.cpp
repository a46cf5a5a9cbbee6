#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "cli/command.hpp"
#include "cli/json.hpp"
#include "cli/output.hpp"
#include "core/fail.hpp"

namespace voxpace::cli {
namespace {

class Info final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("FILE", &input_, "An image or array");
    arguments.optional("--json", &json_, "Print JSON");
  }

  void run(const Context& context) override {
    const io::Image image = input_.read();
    const bool is_empty = image.data.size() == 0;
    const Extremes range = is_empty ? Extremes{} : minmax(context, image.data, {.nan = NanPolicy::omit});
    if (json_) {
      print_info_json(image, range);
      return;
    }
    std::string spacing;
    for (const double step : image.spacing)
      spacing += (spacing.empty() ? "" : ", ") + (std::isnan(step) ? "none" : fmt::format("{:g}", step));
    fmt::print("shape    ({})\ndtype    {}\naxes     {}\nspacing  {}\n", fmt::join(image.data.shape(), ", "),
               name_of(image.data.dtype()), image.axes, spacing.empty() ? "none" : spacing);
    if (!spacing.empty()) fmt::print("units    mm and s\n");
    if (!is_empty)
      fmt::print("min      {}\nmax      {}\n", element_text(range.min, 0), element_text(range.max, 0));
  }

 private:
  ImageInput input_;
  bool json_ = false;
};

const Registration<Info> registration("info",
                                      "Show a file's shape, type, axes, spacing and range (without NaN)",
                                      "voxpace info scan.nii.gz");

}  // namespace
}  // namespace voxpace::cli
