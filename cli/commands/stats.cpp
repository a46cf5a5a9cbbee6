#include <algorithm>
#include <charconv>
#include <cmath>

#include "cli/grid.hpp"
#include "cli/label_ids.hpp"
#include "cli/output.hpp"
#include "cli/picture.hpp"
#include "cli/region_plot.hpp"
#include "core/fail.hpp"
#include "voxpace/label_stats.hpp"

namespace voxpace::cli {
namespace {

class Stats final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("LABELS", &labels_, "A label image or atlas");
    arguments.optional("VALUES", &values_, "An image on the same grid, with any time or channel axes");
    arguments.optional(
        "--stats", &stats_,
        "The columns after label and count. By default sum,mean,variance,min,max,centroid,bbox; "
        "also median, argmin, argmax, center_of_mass and volume");
    arguments.optional("--ids", &ids_, "The rows wanted, in order; by default every id present");
    arguments.optional("--background", &background_, "An id that gets no row");
    arguments.optional(
        "--spacing", &spacing_,
        "A voxel's size along each axis, slowest first, or 'header' for that of LABELS. Without "
        "it, centres and volumes are in voxels");
    arguments.nan_policy(&options_.nan);
    arguments.output("-o,--output", &output_, check_table_name, "A .csv table");
    arguments.plot(&plot_, "A .png of the middle slice beside its regions' means, or counts");
  }

  void run(const Context& context) override {
    if (!stats_.empty()) options_.stats = statistics_named(stats_);
    const io::Image labels = read_labels(labels_);
    options_.ids = parse_ids(ids_, labels.data.dtype());
    if (background_) options_.background = parse_id("--background", *background_, labels.data.dtype());
    options_.spacing = spacing_for(labels);
    std::optional<Array> values;
    if (!values_.empty()) values = read_values_on_grid(values_, labels);
    const Table table = values ? label_stats(context, labels.data, *values, options_)
                               : label_stats(context, labels.data, options_);
    if (!plot_.empty()) write_picture(plot_, plot_regions(context, labels, values, options_));
    write_table(table, output_);
  }

 private:
  std::vector<double> spacing_for(const io::Image& labels) const {
    if (spacing_ == std::vector<std::string>{"header"}) {
      if (labels.spacing.empty() ||
          std::ranges::any_of(labels.spacing, [](double step) { return std::isnan(step); }))
        fail("--spacing header: {} gives no voxel size", labels_.string());
      return labels.spacing;
    }
    std::vector<double> steps;
    for (const std::string& text : spacing_) {
      const char* const end = text.data() + text.size();
      const auto [stop, error] = std::from_chars(text.data(), end, steps.emplace_back());
      if (stop != end || error != std::errc())
        fail<UsageError>("--spacing takes numbers or 'header', not '{}'", text);
    }
    return steps;
  }

  Path labels_;
  Path values_;
  Path output_;
  Path plot_;
  std::vector<std::string> stats_;
  std::vector<std::string> spacing_;
  std::vector<std::string> ids_;
  std::optional<std::string> background_;
  LabelStatsOptions options_;
};

const Registration<Stats> registration("stats", "Tabulate statistics for each label",
                                       "voxpace stats atlas.nii.gz scan.nii.gz --background 0 --stats "
                                       "mean,median,volume --spacing header -o table.csv");

}  // namespace
}  // namespace voxpace::cli
