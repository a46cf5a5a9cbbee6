#include "voxpace/minmax.hpp"

#include <algorithm>

#include "cli/command.hpp"
#include "cli/output.hpp"
#include "cli/plots/picture.hpp"
#include "core/shape.hpp"

namespace voxpace::cli {
namespace {

class MinMax final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("IN", &input_, "An image or array");
    arguments.optional("--axis", &axes_, "The axes to reduce, slowest first from 0; by default all");
    arguments.nan_policy(&options_.nan);
    arguments.optional("--positions", &options_.positions, "Add argmin and argmax to the table");
    arguments.output("-o,--output", &output_, check_table_or_image_name,
                     "A .csv table with a row per line, or an array of the minima stacked on the maxima");
    arguments.plot(&plot_, "A .png of the two projections along --axis");
  }

  void run(const Context& context) override {
    const bool wants_table = is_table_name(output_);
    if (options_.positions && !wants_table)
      throw UsageError("--positions needs a table: give -o a name ending in .csv");
    if (!plot_.empty() && axes_.empty())
      throw UsageError("--plot draws projections: choose one, such as --axis 0");
    const io::Image image = input_.read();
    if (!axes_.empty()) options_.axes = Dims(axes_.begin(), axes_.end());
    if (!wants_table) io::check_writable(output_, image.data.dtype(), stacked_shape(image));
    const Extremes found = minmax(context, image.data, options_);

    wants_table ? write_table(table_of(found), output_) : io::write_image(output_, stacked(image, found));
    if (!plot_.empty()) plot(image, found);
  }

 private:
  Table table_of(const Extremes& found) const {
    Table table;
    const auto add = [&](const char* name, const Array& array) {
      table.add(name, array.sharing(array.reshaped({array.size()})));
    };
    add("min", found.min);
    add("max", found.max);
    if (options_.positions) {
      add("argmin", found.argmin);
      add("argmax", found.argmax);
    }
    return table;
  }

  /// Those of the minima stacked on the maxima.
  Dims stacked_axes(const io::Image& image) const {
    const Dims reduced = checked_axes(options_.axes, image.data.rank());
    Dims axes{io::new_axis};
    for (int axis = 0; axis < image.data.rank(); ++axis) {
      if (std::ranges::count(reduced, axis) == 0) axes.push_back(axis);
    }
    return axes;
  }

  Dims stacked_shape(const io::Image& image) const {
    Dims shape = stacked_axes(image);
    for (i64& each : shape) each = each == io::new_axis ? 2 : image.data.shape()[static_cast<int>(each)];
    return shape;
  }

  io::Image stacked(const io::Image& image, const Extremes& found) const {
    const Array both(found.min.dtype(), stacked_shape(image));
    Context().copy(found.min, both.indexed(0, 0));
    Context().copy(found.max, both.indexed(0, 1));
    return image.with_data(both, stacked_axes(image));
  }

  void plot(const io::Image& image, const Extremes& found) const {
    const Dims axes = stacked_axes(image);
    std::vector<Array> pictures;
    for (const Array& projection : {found.min, found.max}) {
      const View plane = middle_slice(image.with_data(projection, Dims(axes.begin() + 1, axes.end())));
      pictures.push_back(picture_of(plane, finite_range(plane)));
    }
    write_picture(plot_, side_by_side(pictures));
  }

  ImageInput input_;
  Path output_;
  Path plot_;
  std::vector<i64> axes_;
  MinMaxOptions options_;
};

const Registration<MinMax> registration(
    "minmax", "Find the least and greatest value along some axes",
    "voxpace minmax scan.nii.gz --axis 0 -o projections.npy --plot projections.png");

}  // namespace
}  // namespace voxpace::cli
