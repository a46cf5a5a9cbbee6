#include "voxpace/label_sums.hpp"

#include "cli/inputs/label_ids.hpp"
#include "cli/region_table.hpp"
#include "core/fail.hpp"
#include "voxpace/label_stats.hpp"

namespace voxpace::cli {
namespace {

class Sums final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("VALUES", &values_, "An image or array, with any leading axes");
    arguments.required("LABELS", &labels_, "A label image or atlas on the same grid");
    arguments.optional("--border", &options_.border, "Pixels to leave out at both ends of each axis");
    arguments.optional("--ids", &ids_, "The rows wanted, in order; by default every id present, ascending");
    region_options_.declare(arguments);
    arguments.optional("--time-series", &time_series_, time_series_help);
    arguments.nan_policy(&options_.nan);
    arguments.output("-o,--output", &output_, check_table_or_image_name,
                     "A .csv or .tsv table, or an array of the sums alone");
  }

  void run(const Context& context) override {
    const bool wants_table = is_table_name(output_);
    if (time_series_ && !wants_table) fail<UsageError>("--time-series writes a .csv or .tsv table");
    if (!wants_table) io::check_writable(output_, DType::float64, {1, 1});
    const Regions regions = region_options_.read(labels_, values_);
    options_.ids = parse_ids(ids_, regions.labels.dtype());
    if (!wants_table) {
      io::write_image(output_, {.data = array_of(context, regions)});
      return;
    }
    const auto table_of = [&](const Frame& frame) {
      const auto [ids, sums] = sums_of(context, frame);
      Table table;
      table.add("label", ids);
      table.add("sum", sums);
      return table;
    };
    const std::vector<Rows> frames = tabulate(regions, table_of);
    write_table(time_series_ ? as_time_series(regions, frames, "sum") : frames, output_);
  }

 private:
  LabelSums sums_of(const Context& context, const Frame& frame) const {
    return label_sums(context, frame.values ? frame.values->data : Array(), frame.labels.data, options_);
  }

  /// sums[row, ...]. For a film it is sums[row, frame, ...], with a row for each id of any frame.
  Array array_of(const Context& context, const Regions& regions) {
    if (!regions.is_film) return sums_of(context, regions.frames.front()).sums;
    if (!options_.ids) {
      const Array ids = label_stats(context, regions.labels, {.stats = std::vector<Statistic>{}})["label"];
      options_.ids.emplace(ids.data<const i64>(), ids.data<const i64>() + ids.size());
    }
    Array all;
    for (i64 time = 0; time < std::ssize(regions.frames); ++time) {
      const Array sums = sums_of(context, regions.frames[time]).sums;
      Dims shape{sums.shape()[0], std::ssize(regions.frames)};
      for (int axis = 1; axis < sums.rank(); ++axis) shape.push_back(sums.shape()[axis]);
      if (time == 0) all = Array(sums.dtype(), shape);
      Context().copy(sums, all.indexed(1, time));
    }
    return all;
  }

  ImageInput values_;
  ImageInput labels_;
  Path output_;
  std::vector<std::string> ids_;
  RegionOptions region_options_;
  bool time_series_ = false;
  LabelSumsOptions options_;
};

const Registration<Sums> registration("label-sums", "Add up each label's pixels in every frame or plane",
                                      "voxpace label-sums fmri.nii.gz atlas.nii.gz -o time_courses.csv");

}  // namespace
}  // namespace voxpace::cli
