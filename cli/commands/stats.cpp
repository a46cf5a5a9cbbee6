#include <algorithm>
#include <charconv>
#include <cmath>

#include "cli/inputs/channels.hpp"
#include "cli/inputs/grid.hpp"
#include "cli/inputs/label_ids.hpp"
#include "cli/inputs/regions.hpp"
#include "cli/output.hpp"
#include "cli/plots/overlay.hpp"
#include "core/fail.hpp"
#include "core/shape.hpp"
#include "voxpace/label_stats.hpp"

namespace voxpace::cli {
namespace {

/// A flat index into the part of a frame that has values, as one into the whole frame.
i64 index_in_whole(i64 index, const Regions& regions) {
  const Dims& part = regions.frames.front().labels.data.shape();
  const Dims strides = dense_strides(regions.whole_shape);
  i64 in_whole = 0;
  for (int axis = part.size() - 1; axis >= 0; index /= part[axis--])
    in_whole += (index % part[axis] + regions.origin[axis]) * strides[axis];
  return in_whole;
}

/// Where only part of the labels has values, changes that part's coordinates into the label file's.
void restore_coordinates(const Table& table, const Regions& regions, const std::vector<double>& spacing) {
  if (regions.frames.front().labels.data.shape() == regions.whole_shape) return;
  const int rank = regions.whole_shape.size();
  const auto step = [&](int axis) { return spacing.empty() ? 1 : spacing[spacing.size() == 1 ? 0 : axis]; };
  const i64* counts = table["count"].data<const i64>();
  for (const auto& [name, column] : table.columns()) {
    for (i64 i = 0; i < column.size(); ++i) {
      const auto axis = static_cast<int>(i % rank);
      if (name == "centroid" || name == "center_of_mass") {
        column.data<f64>()[i] += static_cast<double>(regions.origin[axis]) * step(axis);
      } else if (name == "bbox" && counts[i / rank / 2] > 0) {
        column.data<i64>()[i] += regions.origin[axis];
      } else if ((name == "argmin" || name == "argmax") && column.data<i64>()[i] >= 0) {
        column.data<i64>()[i] = index_in_whole(column.data<i64>()[i], regions);
      }
    }
  }
}

/// A sheared voxel, as from a tilted gantry, is smaller than the product of its steps.
void correct_for_shear(const Table& table, const io::Image& labels) {
  if (!labels.affine || labels.data.rank() != 3) return;
  double share = std::abs(io::determinant(*labels.affine));
  for (int axis = 0; axis < 3; ++axis) share /= io::step_of(*labels.affine, axis);
  constexpr double rounding = 1e-9;
  for (const auto& [name, column] : table.columns()) {
    if (name != "volume" || !(share < 1 - rounding)) continue;
    for (f64& volume : column.elements<f64>()) volume *= share;
  }
}

class Stats final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("LABELS", &labels_, "A label image or atlas, or a film of labels");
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
    arguments.optional("--same-grid", &same_grid_, same_grid_help);
    arguments.nan_policy(&options_.nan);
    arguments.output("-o,--output", &output_, check_table_name, "A .csv table");
    arguments.plot(&plot_, "A .png of the regions' outlines over the values");
    arguments.optional("--channel", &channel_,
                       "The channel that --plot shows, by index or name; by default all");
    arguments.optional("--slice", &slice_, slice_help);
  }

  void run(const Context& context) override {
    if (!stats_.empty()) options_.stats = statistics_named(stats_);
    const Regions regions = read_regions(labels_, values_, same_grid_);
    options_.ids = parse_ids(ids_, regions.labels.dtype());
    if (background_) options_.background = parse_id("--background", *background_, regions.labels.dtype());
    options_.spacing = spacing_for(regions.frames.front().labels);
    const Table table = tabulate(regions, [&](const Frame& frame) {
      Table of_frame = frame.values ? label_stats(context, frame.labels.data, frame.values->data, options_)
                                    : label_stats(context, frame.labels.data, options_);
      restore_coordinates(of_frame, regions, options_.spacing);
      if (is_spacing_from_header()) correct_for_shear(of_frame, frame.labels);
      return of_frame;
    });
    if (!plot_.empty()) plot(regions.frames[regions.frames.size() / 2]);
    write_table(table, output_);
  }

 private:
  void plot(const Frame& frame) const {
    Overlay overlay{.labels = frame.labels, .background = options_.background.value_or(0), .slice = slice_};
    if (frame.values) overlay.channels = channels_of(*frame.values, frame.labels.data.rank());
    write_picture(plot_, draw_overlay(overlay));
  }

  /// At the middle of any other leading axis, such as time. Where none is called channels, --channel picks
  /// along the last.
  std::vector<View> channels_of(io::Image values, int rank) const {
    if (values.data.size() == 0)
      fail("values of shape {} have nothing to plot", to_string(values.data.shape()));
    const int leading = values.data.rank() - rank;
    if (channel_ && leading > 0 && values.axes.find('C') == std::string::npos) values.axes[leading - 1] = 'C';
    for (int axis = leading - 1; axis >= 0; --axis) {
      if (values.axes.find('C') != static_cast<std::size_t>(axis))
        values = values.indexed(axis, values.data.shape()[axis] / 2);
    }
    const bool has_channels = values.data.rank() > rank;
    const std::vector<std::string> names =
        has_channels ? channel_names(values) : std::vector<std::string>{"0"};
    std::vector<View> channels;
    for (i64 i = 0; i < std::ssize(names); ++i) {
      if (!channel_ || i == channel_index(*channel_, names))
        channels.push_back(has_channels ? values.data.indexed(0, i) : values.data);
    }
    return channels;
  }

  bool is_spacing_from_header() const { return spacing_ == std::vector<std::string>{"header"}; }

  std::vector<double> spacing_for(const io::Image& labels) const {
    if (is_spacing_from_header()) {
      if (labels.spacing.empty() ||
          std::ranges::any_of(labels.spacing, [](double step) { return std::isnan(step); }))
        fail("--spacing header: {} gives no voxel size", labels_.path.string());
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

  ImageInput labels_;
  ImageInput values_;
  Path output_;
  Path plot_;
  std::vector<std::string> stats_;
  std::vector<std::string> spacing_;
  std::vector<std::string> ids_;
  std::optional<std::string> background_;
  std::optional<std::string> channel_;
  std::vector<i64> slice_;
  bool same_grid_ = false;
  LabelStatsOptions options_;
};

const Registration<Stats> registration("stats", "Tabulate statistics for each label",
                                       "voxpace stats atlas.nii.gz scan.nii.gz --background 0 --stats "
                                       "mean,median,volume --spacing header -o table.csv");

}  // namespace
}  // namespace voxpace::cli
