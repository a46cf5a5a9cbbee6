#include "voxpace/flow.hpp"

#include <cmath>

#include "cli/command.hpp"
#include "cli/inputs/grid.hpp"
#include "cli/output.hpp"
#include "cli/plots/colour_wheel.hpp"
#include "cli/plots/picture.hpp"
#include "core/fail.hpp"
#include "storage/atomic_file.hpp"
#include "voxpace/io/flo.hpp"

namespace voxpace::cli {
namespace {

ImageFile read_frame(const ImageInput& input) {
  const Path& path = input.path;
  const io::Image image = io::in_colour(input.read()).with_channels_last();
  const Dims& shape = image.data.shape();
  if (shape.size() > 2 && image.axes != "YXC" && image.axes != "QQQ")
    fail("{} has axes {}, but a frame is one picture: YX, with any channels", path.string(), image.axes);
  if (image.axes == "QQQ" && shape[0] < shape[2]) {
    fail("{} has shape {}, which looks like a stack of pictures: save one frame as (y, x) or (y, x, channel)",
         path.string(), to_string(shape));
  }
  return {path, image};
}

/// A picture's colours, without opacity.
View colours_of(const io::Image& image) {
  if (image.look.alpha == io::Alpha::none) return image.data;
  const int last = image.data.rank() - 1;
  const i64 colours = image.data.shape()[last] - 1;
  return colours == 1 ? image.data.indexed(last, 0) : image.data.sliced(last, 0, colours);
}

Table table_of(const SegmentFlow& flow) {
  Table table;
  table.add("label", flow.ids);
  table.add("u", Context().to_host(flow.vectors.indexed(1, 0)));
  table.add("v", Context().to_host(flow.vectors.indexed(1, 1)));
  table.add("reliable", flow.reliable);
  return table;
}

void print_error(const View& field, const View& truth) {
  const std::span<const f32> found = field.elements<f32>();
  const std::span<const f32> right = truth.elements<const f32>();
  double sum = 0;
  i64 known = 0;
  for (std::size_t i = 0; i < right.size(); i += 2) {
    if (std::isnan(right[i])) continue;
    sum += std::hypot(found[i] - right[i], found[i + 1] - right[i + 1]);
    ++known;
  }
  fmt::print("average end-point error: {:.4f} pixels\n", sum / static_cast<double>(known));
  flush_output();
}

void check_field_name(const Path& path) {
  const std::string ending = io::ending_of(path);
  if (!is_table_name(path) && ending != ".flo" && ending != ".npy")
    fail<FileError>("{}: the name should end in .flo, .npy or .csv", path.string());
  is_table_name(path) ? check_table_name(path) : check_output_place(path);
}

class Flow final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("A", &first_, "The first frame, grey or colour");
    arguments.required("B", &second_, "The second frame");
    arguments.optional("--labels", &labels_, "The first frame's segments; by default a grid of cells");
    arguments.optional("--radius", &options_.radius,
                       "The most motion to look for along either axis; by default the range is found");
    arguments.optional("--border", &options_.border, "Ignore pixels this close to an edge");
    arguments.optional("--cell", &options_.cell, "The side of the grid's cells, in pixels; by default 8");
    arguments.optional("--same-grid", &same_grid_, same_grid_help);
    arguments.output("-o,--output", &output_, check_field_name,
                     "The field as .flo or .npy, or a .csv table with a row per segment");
    arguments.plot(&plot_, "A .png of the field, with hue for direction");
    arguments.optional("--truth", &truth_,
                       "A .flo of the true motion. The average end-point error is printed");
  }

  void run(const Context& context) override {
    const std::string ending = io::ending_of(output_);
    const ImageFile first = read_frame(first_);
    const View a = colours_of(first.image);
    const View b = colours_of(on_grid_of(first, read_frame(second_), same_grid_));
    const Array truth = truth_.empty() ? Array() : read_truth(a.shape());
    const auto labels = [&] { return on_grid_of(first, {labels_.path, labels_.read()}, same_grid_).data; };
    const SegmentFlow flow = labels_.path.empty() ? segment_flow(context, a, b, options_)
                                                  : segment_flow(context, a, b, labels(), options_);

    if (ending == ".flo") {
      io::write_flo(output_, flow.field);
    } else if (ending == ".npy") {
      io::write_image(output_, {.data = flow.field});
    } else if (!output_.empty() || (plot_.empty() && truth_.empty())) {
      write_table(table_of(flow), output_);
    }
    if (!plot_.empty()) write_picture(plot_, picture_of_flow(flow.field));
    if (!truth_.empty()) print_error(flow.field, truth);
    const std::span<const bool> reliable = flow.reliable.elements<bool>();
    const i64 doubtful = std::count(reliable.begin(), reliable.end(), false);
    if (2 * doubtful > std::ssize(reliable)) {
      tell(fmt::format("warning: {} of {} segments are unreliable{}", doubtful, reliable.size(),
                       options_.radius ? "; the motion may exceed --radius" : ""));
    }
  }

 private:
  Array read_truth(const Dims& frame) const {
    Array truth = io::read_flo(truth_);
    if (frame.size() < 2 || truth.shape() != Dims{frame[0], frame[1], 2}) {
      fail("{} has shape {}, but {} has shape {}", truth_.string(), to_string(truth.shape()),
           first_.path.string(), to_string(frame));
    }
    const std::span<const f32> values = truth.elements<const f32>();
    if (std::all_of(values.begin(), values.end(), [](f32 value) { return std::isnan(value); }))
      fail("{} has no known vector to compare with", truth_.string());
    return truth;
  }

  ImageInput first_;
  ImageInput second_;
  ImageInput labels_;
  Path output_;
  Path plot_;
  Path truth_;
  bool same_grid_ = false;
  SegmentFlowOptions options_;
};

const Registration<Flow> registration(
    "flow", "Find the motion of each segment between two frames",
    "voxpace flow frame10.png frame11.png --labels segments.png -o flow.flo --plot flow.png");

}  // namespace
}  // namespace voxpace::cli
