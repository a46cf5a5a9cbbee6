#include <algorithm>
#include <cmath>

#include "cli/inputs/channels.hpp"
#include "cli/inputs/grid.hpp"
#include "cli/inputs/image_axes.hpp"
#include "cli/inputs/label_ids.hpp"
#include "cli/inputs/lengths.hpp"
#include "cli/plots/overlay.hpp"
#include "cli/region_table.hpp"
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

/// Replaces each centre, which is in `spacing` from the first voxel, with its x, y and z in the world.
Table in_world(const Table& table, const io::Image& labels, const std::vector<double>& spacing,
               double millimetres) {
  const Dims axes = labels.space_axes();
  Table moved;
  for (const auto& [name, column] : table.columns()) {
    if (name != "centroid" && name != "center_of_mass") {
      moved.add(name, column);
      continue;
    }
    const Dims shape(column.shape().begin(), column.shape().end() - 1);
    const std::array world{Array(DType::float64, shape), Array(DType::float64, shape),
                           Array(DType::float64, shape)};
    for (i64 i = 0; i < world[0].size(); ++i) {
      Point voxel{};
      for (int from_x = 0; from_x < axes.size(); ++from_x)
        voxel.at(from_x) = column.data<f64>()[i * labels.data.rank() + axes[from_x]] / spacing[axes[from_x]];
      const Point place = place_of(labels.affine.value_or(io::Affine()), voxel);
      for (std::size_t axis = 0; axis < place.size(); ++axis)
        world.at(axis).data<f64>()[i] = place.at(axis) / millimetres;
    }
    for (std::size_t axis = 0; axis < world.size(); ++axis)
      moved.add(fmt::format("{}_{}", name, "xyz"[axis]), world.at(axis));
  }
  return moved;
}

class Stats final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("LABELS", &labels_, "A label image or atlas, or a film of labels");
    arguments.optional("VALUES", &values_, "An image on the same grid, with any time or channel axes");
    arguments.optional("--stats", &stats_,
                       "The columns after label and count. By default "
                       "sum,mean,variance,min,max,centroid,bbox; also std, median, "
                       "argmin, argmax, center_of_mass, volume, diameter, axis_lengths, eccentricity, "
                       "orientation, surface and touches_border");
    arguments.optional("--quantiles", &options_.quantiles,
                       "Fractions from 0 to 1, each of which adds a column");
    arguments.optional("--ids", &ids_, "The rows wanted, in order; by default every id present");
    arguments.optional("--background", &background_, "An id that gets no row");
    arguments.optional(
        "--spacing", &spacing_,
        "A voxel's size along each axis, slowest first (2,0.5,0.5 or 300nm), or 'header' for that of LABELS. "
        "Without it or --unit, lengths are in voxels");
    arguments.choice("--unit", &unit_, length_units(),
                     "The unit of lengths, areas and volumes, from the voxel's size");
    arguments.choice("--coords", &coordinates_, {"voxel", "world"},
                     "With world, centres are x, y and z through the affine");
    region_options_.declare(arguments);
    arguments.optional("--time-series", &time_series_,
                       std::string(time_series_help) + ": its mean, or one of --stats");
    arguments.nan_policy(&options_.nan);
    arguments.output("-o,--output", &output_, check_table_name, "A .csv or .tsv table");
    arguments.plot(&plot_, "A .png of the regions' outlines over the values");
    arguments.optional("--channel", &channel_,
                       "The channel that --plot shows, by index or name; by default all");
    arguments.optional("--slice", &slice_, slice_help);
  }

  void run(const Context& context) override {
    if (time_series_) choose_time_series();
    if (!stats_.empty()) options_.stats = statistics_named(stats_);
    const Regions regions = region_options_.read(labels_, values_, background_);
    options_.ids = parse_ids(ids_, regions.labels.dtype());
    if (background_) options_.background = parse_id("--background", *background_, regions.labels.dtype());
    choose_spacing(regions.frames.front().labels);
    std::vector<Rows> frames = tabulate(regions, [&](const Frame& frame) {
      const Table table = frame.values ? label_stats(context, frame.labels.data, frame.values->data, options_)
                                       : label_stats(context, frame.labels.data, options_);
      restore_coordinates(table, regions, options_.spacing);
      if (is_spacing_from_header_) correct_for_shear(table, frame.labels);
      return is_in_world() ? in_world(table, frame.labels, options_.spacing, millimetres_) : table;
    });
    if (!plot_.empty()) plot(regions.frames[regions.frames.size() / 2]);
    for (Rows& rows : frames) rows.unit = unit_;
    write_table(time_series_ ? as_time_series(regions, frames, stats_.front()) : frames, output_);
  }

 private:
  bool is_in_world() const { return coordinates_ == "world"; }

  void choose_time_series() {
    if (stats_.empty()) stats_ = {"mean"};
    const std::array lists{"centroid", "center_of_mass", "bbox", "axis_lengths"};
    if (stats_.size() > 1 || !options_.quantiles.empty() || std::ranges::count(lists, stats_.front()) > 0)
      fail<UsageError>("--time-series takes one of --stats, with one number for each region");
    if (!background_) background_ = "0";
  }

  void choose_spacing(const io::Image& labels) {
    const bool names_header = spacing_ == std::vector<std::string>{"header"};
    is_spacing_from_header_ = names_header || (spacing_.empty() && (!unit_.empty() || is_in_world()));
    if (is_in_world()) {
      if (!is_spacing_from_header_)
        fail<UsageError>("--coords world takes the voxel's size from the file, and no --spacing");
      if (!labels.affine) fail("--coords world: {} does not say where it lies", labels_.path.string());
      if (unit_.empty()) unit_ = "mm";
    }
    const Lengths typed("--spacing", names_header ? std::vector<std::string>() : spacing_, 0);
    const auto with_unit =
        std::ranges::find_if(typed.values, [](const Length& each) { return !each.unit.empty(); });
    if (unit_.empty() && with_unit != typed.values.end()) unit_ = with_unit->unit;
    millimetres_ = unit_.empty() ? 1 : io::millimetres_in(unit_);
    for (const auto& [value, unit] : typed.values)
      options_.spacing.push_back(
          unit.empty() || unit == unit_ ? value : value * io::millimetres_in(unit) / millimetres_);
    if (!is_spacing_from_header_) return;
    options_.spacing = known_steps(labels, millimetres_);
    if (options_.spacing.empty()) fail("{} gives no voxel size: add --spacing", labels_.path.string());
  }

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
    if (channel_ && leading > 0 && !has_axis(values, 'C')) values.axes[leading - 1] = 'C';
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
  std::string unit_;
  std::string coordinates_ = "voxel";
  RegionOptions region_options_;
  bool time_series_ = false;

  bool is_spacing_from_header_ = false;
  /// In the unit of the table.
  double millimetres_ = 1;
  LabelStatsOptions options_;
};

const Registration<Stats> registration("stats", "Tabulate statistics for each label",
                                       "voxpace stats atlas.nii.gz scan.nii.gz --background 0 --stats "
                                       "mean,median,volume --spacing header -o table.csv");

}  // namespace
}  // namespace voxpace::cli
