#include "voxpace/segment.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include "cli/batch.hpp"
#include "cli/inputs/channels.hpp"
#include "cli/inputs/filter_axes.hpp"
#include "cli/inputs/image_axes.hpp"
#include "cli/output.hpp"
#include "cli/plots/overlay.hpp"
#include "core/fail.hpp"
#include "core/shape.hpp"
#include "voxpace/changes.hpp"
#include "voxpace/label_stats.hpp"

namespace voxpace::cli {
namespace {

/// The side of a contact sheet, shared among its pictures, and the limits for each.
constexpr double sheet_side = 3000;
constexpr i64 least_thumbnail = 96;
constexpr i64 most_thumbnail = 512;

bool is_in_image(char letter) { return letter != 'C' && letter != 'T'; }

std::optional<int> axis_of(const io::Image& image, char letter) {
  const std::size_t axis = image.axes.find(letter);
  return axis == std::string::npos ? std::nullopt : std::optional(static_cast<int>(axis));
}

/// One index of the axis with this letter, if there is one.
io::Image at(const io::Image& image, char letter, i64 index) {
  const std::optional<int> axis = axis_of(image, letter);
  return axis ? image.indexed(*axis, index) : image;
}

/// Drops unnamed axes of one sample, if there are more than a volume has.
io::Image without_spare_axes(io::Image image) {
  const auto rank = [&] { return std::ranges::count_if(image.axes, is_in_image); };
  if (rank() <= 3) return image;
  for (int axis = image.data.rank() - 1; axis >= 0 && rank() > 2; --axis) {
    if (image.axes[axis] == 'Q' && image.data.shape()[axis] == 1) image = image.indexed(axis, 0);
  }
  return image;
}

io::Image frame_of(const io::Image& film, i64 frame) { return without_spare_axes(at(film, 'T', frame)); }

bool is_of_shape(Statistic each) {
  return each == Statistic::volume || (each >= Statistic::touches_border && each <= Statistic::surface);
}

Array as_uint16(const View& labels) {
  const std::span ids = labels.elements<const i32>();
  if (std::ranges::max(ids) > std::numeric_limits<u16>::max())
    fail("a PNG cannot hold {} objects: write a .tif, with -o or --format", std::ranges::max(ids));
  Array narrow(DType::uint16, labels.shape());
  std::ranges::copy(ids, narrow.data<u16>());
  return narrow;
}

class Segment final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.batch(&batch_, "Pictures, volumes or films", "The labels of one input, on its grid");
    arguments.output("--table", &table_, check_table_name,
                     "A .csv with a row for each object. With no other output, it is printed");
    arguments.plot(&plot_, "A .png of the outlines over the image; a contact sheet for many");
    arguments.optional("--channel", &channel_,
                       "The channel that shows the objects, by index from 0 or by name");
    arguments.optional("--diameter", &diameter_,
                       "A typical object's width, in samples (20) or a length (12um); by default measured");
    arguments.optional("--threshold", &options_.threshold,
                       "The least brightness within an object; by default found from the image");
    arguments.optional("--dark", &options_.dark, "The objects are darker than their background");
    arguments.optional("--no-split", &keeps_clumps_, "Leave objects that touch as one");
    arguments.optional("--min-size", &options_.min_size, "Leave out objects with fewer samples than this");
    arguments.optional("--axes", &axes_,
                       "The axes in space, slowest first from 0, where the file does not name them");
    arguments.optional("--spacing", &spacing_,
                       "The distance between samples in --unit, in place of the file's");
    arguments.choice("--unit", &unit_, {"nm", "um", "mm", "cm"},
                     "The unit of the table's lengths, areas and volumes");
    arguments.optional("--stats", &stats_,
                       "The table's columns: see voxpace stats --help. Each channel is measured");
    arguments.optional("--slice", &slice_, slice_help);
  }

  void run(const Context& context) override {
    options_.split = !keeps_clumps_;
    for (const Statistic each : statistics_named(stats_))
      (is_of_shape(each) ? shape_statistics_ : statistics_).push_back(each);
    if (diameter_) width_ = Lengths("--diameter", {*diameter_}, 0).values.front();
    prints_table_ = table_.empty() ? plot_.empty() && batch_.results.empty() : is_standard_output(table_);

    std::vector<Findings> all(batch_.inputs.size());
    const i64 failed = for_each_file(
        context, batch_.inputs, [&](const Context& own, i64 index) { all[index] = process(own, index); });
    std::vector<Rows> rows;
    std::vector<Thumbnail> thumbnails;
    for (Findings& each : all) {
      std::ranges::move(each.rows, std::back_inserter(rows));
      if (each.thumbnail) thumbnails.push_back(*each.thumbnail);
    }
    if (!rows.empty()) write_table(rows, table_);
    if (!thumbnails.empty())
      write_picture(plot_, all.size() == 1 ? thumbnails.front().picture : contact_sheet(thumbnails));
    report_failures(failed, std::ssize(all));
  }

 private:
  struct Findings {
    /// Of each frame.
    std::vector<Rows> rows;
    std::optional<Thumbnail> thumbnail;
  };

  Findings process(const Context& context, i64 index) const {
    const Path& path = batch_.inputs[index];
    const io::Image image = with_named_axes(io::in_colour(batch_.read(index)), path);
    const io::Image film = at(image, 'C', chosen_channel(image, path));
    // A colour picture that needed no choice of channel is a grey one.
    const io::Image& measured = !channel_ && image.look.colours == io::Colours::rgb ? film : image;
    const i64 frames = film.extent_along('T');
    if (film.data.size() == 0)
      fail("{} has shape {}, and so no samples", path.string(), to_string(image.data.shape()));
    const Path output = batch_.results.empty() ? Path() : batch_.results[index];
    const bool is_png = io::is_picture_name(output);
    if (!output.empty())
      io::check_writable(output, is_png ? DType::uint16 : DType::int32, film.data.shape(), film.axes);

    io::Image labels = film.with_other_quantity(Array(DType::int32, film.data.shape()));
    Findings findings;
    i64 count = 0;
    for (i64 frame = 0; frame < frames; ++frame) {
      const io::Image still = frame_of(film, frame);
      // Its labels stay on the device for the table.
      const View samples = context.device().id == "cpu" ? still.data : context.to_device(still.data);
      const Segmentation found = segment(context, samples, options_for(still, path));
      context.copy(found.labels, frame_of(labels, frame).data);
      count += found.count;
      if (table_.empty() && !prints_table_) continue;
      Rows& rows = findings.rows.emplace_back(
          Rows{{{"file", file_name_text(path)}}, measure(context, found.labels, frame_of(measured, frame))});
      if (axis_of(film, 'T')) rows.texts.emplace_back("frame", std::to_string(frame));
    }
    if (!plot_.empty()) {
      Overlay overlay{.labels = frame_of(labels, frames / 2),
                      .channels = {frame_of(film, frames / 2).data},
                      .slice = slice_};
      overlay.labels.spacing = steps_of(overlay.labels);
      findings.thumbnail = {draw(overlay), fmt::format("{}: {}", path.filename().string(), count)};
    }
    if (is_png) labels.data = as_uint16(labels.data);
    if (!output.empty()) io::write_image(output, labels);
    if (!prints_table_) print_result(fmt::format("{} object{}", count, count == 1 ? "" : "s"));
    return findings;
  }

  /// Makes time or channels of the axes that are not in space. An unnamed one holds channels if it is short
  /// and --channel is given.
  io::Image with_named_axes(io::Image image, const Path& path) const {
    const Dims& shape = image.data.shape();
    const std::string given = image.axes;
    std::string& letters = image.axes;
    const Dims listed = checked_axes(Dims(axes_.begin(), axes_.end()), shape.size());
    for (int axis = 0; channel_ && axis < shape.size(); ++axis) {
      const bool is_listed = !axes_.empty() && std::ranges::count(listed, axis) > 0;
      if (!is_listed && may_hold_channels(image, axis)) letters[axis] = 'C';
    }
    const Dims in_space = axes_in_space(image, path, axes_, "choose a channel with --channel, or ");
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (std::ranges::count(in_space, axis) == 0) {
        if (letters[axis] != 'C') letters[axis] = 'T';
      } else if (!axes_.empty() && !io::is_in_space(letters[axis])) {
        letters[axis] = 'Q';
      }
    }
    const auto in_image = std::ranges::count_if(without_spare_axes({image.data, letters}).axes, is_in_image);
    if (in_image < 2 || in_image > 3 || std::ranges::count(letters, 'T') > 1 ||
        std::ranges::count(letters, 'C') > 1) {
      fail(
          "{} has axes {} and shape {}, but needs 2 or 3 in space, with at most one of time and one of "
          "channels: list those in space with --axes",
          path.string(), letters, to_string(shape));
    }
    for (int axis = 0; axis < std::ssize(image.spacing); ++axis) {
      if (letters[axis] != given[axis]) image.spacing[axis] = io::no_step;
    }
    if (letters != given) image.source.has_same_axes = false;
    return image;
  }

  /// A grey picture that was saved in colour needs no choice.
  i64 chosen_channel(const io::Image& image, const Path& path) const {
    const std::vector<std::string> names = channel_names(image);
    if (channel_) return channel_index(*channel_, names);
    for (i64 other = 1; other < std::ssize(names); ++other) {
      if (changed_indices(Context(), at(image, 'C', 0).data, at(image, 'C', other).data).size() == 0)
        continue;
      fail("{} has the channels {}: choose the one that shows the objects with --channel", path.string(),
           fmt::join(names, ", "));
    }
    return 0;
  }

  /// In --unit; empty if it is not known.
  std::vector<double> steps_of(const io::Image& still) const {
    if (!spacing_.empty()) return spread("--spacing", spacing_, checked_axes({}, still.data.rank()), still);
    return known_steps(still, io::millimetres_in(unit_));
  }

  SegmentOptions options_for(const io::Image& still, const Path& path) const {
    SegmentOptions options = options_;
    options.spacing = steps_of(still);
    if (width_ && !width_->unit.empty() && options.spacing.empty())
      fail("--diameter is in {}, but {} gives no spacing: add --spacing, or give it in samples", width_->unit,
           path.string());
    if (options.spacing.empty()) options.spacing = {1};
    if (width_) {
      options.diameter = width_->value * (width_->unit.empty()
                                              ? options.spacing.back()
                                              : io::millimetres_in(width_->unit) / io::millimetres_in(unit_));
    }
    return options;
  }

  Table measure(const Context& context, const View& labels, const io::Image& frame) const {
    const std::vector<std::string> names = channel_names(frame);
    Table table;
    for (i64 channel = 0; channel < std::ssize(names); ++channel) {
      const io::Image still = at(frame, 'C', channel);
      const Table own = label_stats(context, labels, still.data, {.stats = statistics_, .background = 0});
      for (const auto& [name, column] : own.columns()) {
        if (statistic_named(name) >= Statistic::valid) {
          table.add(names.size() == 1 && !frame.has_channel_names() ? name : name + "_" + names[channel],
                    column);
        } else if (channel == 0) {
          table.add(name, column);
          if (name == "count") add_shapes(context, table, labels, still);
        }
      }
    }
    return table;
  }

  /// Size and shape, in --unit where the spacing is known, such as area_um2. A volume of one slice is a
  /// picture.
  void add_shapes(const Context& context, Table& table, const View& labels, const io::Image& still) const {
    const std::vector<double> steps = steps_of(still);
    LabelStatsOptions options{.stats = shape_statistics_, .background = 0};
    View in_space = labels;
    for (int axis = labels.rank() - 1; axis >= 0; --axis) {
      if (labels.shape()[axis] == 1 && in_space.rank() == 3) {
        in_space = in_space.indexed(axis, 0);
      } else if (!steps.empty()) {
        options.spacing.insert(options.spacing.begin(), steps[axis]);
      }
    }
    const int rank = in_space.rank();
    const auto in_unit = [&](const std::string& name, int power) {
      return steps.empty() ? name
                           : fmt::format("{}_{}{}", name, unit_, power > 1 ? std::to_string(power) : "");
    };
    if (!steps.empty()) {
      const double each = std::reduce(options.spacing.begin(), options.spacing.end(), 1.0, std::multiplies());
      const Array sizes(DType::float64, {table.rows()});
      std::ranges::transform(table["count"].elements<const i64>(), sizes.data<f64>(),
                             [=](i64 count) { return each * static_cast<double>(count); });
      table.add(in_unit(rank == 3 ? "volume" : "area", rank), sizes);
    }
    if (shape_statistics_.empty()) return;
    const Table shapes = label_stats(context, in_space, options);
    for (const auto& [name, column] : shapes.columns()) {
      if (name == "diameter" || name == "axis_lengths") {
        table.add(in_unit(name, 1), column);
      } else if (name == "surface") {
        table.add(in_unit(name, rank - 1), column);
      } else if (name != "label" && name != "count" && (name != "volume" || steps.empty())) {
        table.add(name, column);
      }
    }
  }

  Array draw(const Overlay& overlay) const {
    if (batch_.inputs.size() == 1) return draw_overlay(overlay);
    const i64 side =
        std::clamp<i64>(std::llround(sheet_side / std::sqrt(1.5 * static_cast<double>(batch_.inputs.size()))),
                        least_thumbnail, most_thumbnail);
    return draw_overlay(overlay, side, side);
  }

  Batch batch_;
  Path table_;
  Path plot_;
  std::optional<std::string> channel_;
  std::optional<std::string> diameter_;
  bool keeps_clumps_ = false;
  std::vector<i64> axes_;
  std::vector<double> spacing_;
  std::string unit_ = "um";
  std::vector<std::string> stats_{"centroid", "bbox", "mean", "sum", "variance", "min", "max"};
  std::vector<i64> slice_;

  SegmentOptions options_;
  std::vector<Statistic> statistics_;
  std::vector<Statistic> shape_statistics_;
  std::optional<Length> width_;
  bool prints_table_ = false;
};

const Registration<Segment> registration(
    "segment", "Find bright, round objects such as nuclei, and measure them",
    "voxpace segment plate/*.tif --channel 0 --out-dir labels --table cells.csv --plot overlay.png");

}  // namespace
}  // namespace voxpace::cli
