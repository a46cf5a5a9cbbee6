#include "voxpace/segment.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "cli/batch.hpp"
#include "cli/inputs/channels.hpp"
#include "cli/inputs/film.hpp"
#include "cli/inputs/image_axes.hpp"
#include "cli/inputs/lengths.hpp"
#include "cli/object_table.hpp"
#include "cli/output.hpp"
#include "cli/plots/overlay.hpp"
#include "core/fail.hpp"
#include "core/shape.hpp"

namespace voxpace::cli {
namespace {

/// The side of a contact sheet, shared among its pictures, and the limits for each.
constexpr double sheet_side = 3000;
constexpr i64 least_thumbnail = 96;
constexpr i64 most_thumbnail = 512;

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
    arguments.choice("--unit", &unit_, length_units(), "The unit of the table's lengths, areas and volumes");
    arguments.optional("--stats", &stats_,
                       "The table's columns: see voxpace stats --help. Each channel is measured");
    arguments.optional("--slice", &slice_, slice_help);
  }

  void run(const Context& context) override {
    options_.split = !keeps_clumps_;
    object_table_ = ObjectTable(stats_, unit_);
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
    const io::Image image = as_film(io::in_colour(batch_.read(index)), path, axes_, channel_.has_value());
    const io::Image film = one_channel(image, path, channel_);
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
      const Table table =
          object_table_.measure(context, found.labels, frame_of(measured, frame), steps_of(still));
      Rows& rows = findings.rows.emplace_back(Rows{{{"file", file_name_text(path)}}, table});
      if (has_axis(film, 'T')) rows.texts.emplace_back("frame", std::to_string(frame));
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
  ObjectTable object_table_;
  std::optional<Length> width_;
  bool prints_table_ = false;
};

const Registration<Segment> registration(
    "segment", "Find bright, round objects such as nuclei, and measure them",
    "voxpace segment plate/*.tif --channel 0 --out-dir labels --table cells.csv --plot overlay.png");

}  // namespace
}  // namespace voxpace::cli
