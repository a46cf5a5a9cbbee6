#include "voxpace/label_sums.hpp"

#include "cli/grid.hpp"
#include "cli/label_ids.hpp"
#include "cli/output.hpp"

namespace voxpace::cli {
namespace {

class Sums final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("VALUES", &values_, "An image or array, with any leading axes");
    arguments.required("LABELS", &labels_, "A label image or atlas on the same grid");
    arguments.optional("--border", &options_.border, "Pixels to leave out at both ends of each axis");
    arguments.optional("--ids", &ids_, "The rows wanted, in order; by default every id present, ascending");
    arguments.nan_policy(&options_.nan);
    arguments.output("-o,--output", &output_, check_table_or_image_name, "A .csv table, or an array of the sums alone");
  }

  void run(const Context& context) override {
    const bool wants_table = is_table_name(output_);
    if (!wants_table) io::check_writable(output_, DType::float64, {1, 1});
    const io::Image labels = read_labels(labels_);
    options_.ids = parse_ids(ids_, labels.data.dtype());
    const auto [ids, sums] = label_sums(context, read_values_on_grid(values_, labels), labels.data, options_);
    if (wants_table) {
      Table table;
      table.add("label", ids);
      table.add("sum", sums);
      write_table(table, output_);
    } else {
      io::write_image(output_, {.data = sums});
    }
  }

 private:
  Path values_;
  Path labels_;
  Path output_;
  std::vector<std::string> ids_;
  LabelSumsOptions options_;
};

const Registration<Sums> registration("label-sums", "Add up each label's pixels in every frame or plane",
                                      "voxpace label-sums fmri.nii.gz atlas.nii.gz -o time_courses.csv");

}  // namespace
}  // namespace voxpace::cli
