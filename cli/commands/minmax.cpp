#include "voxpace/minmax.hpp"

#include <algorithm>

#include "cli/command.hpp"
#include "cli/output.hpp"
#include "cli/picture.hpp"
#include "core/shape.hpp"
#include "io/metadata/units.hpp"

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
    const io::Image image = io::read_image(input_);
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

  std::vector<int> kept_axes(const io::Image& image) const {
    const Dims reduced = checked_axes(options_.axes, image.data.rank());
    std::vector<int> kept;
    for (int axis = 0; axis < image.data.rank(); ++axis) {
      if (std::ranges::count(reduced, axis) == 0) kept.push_back(axis);
    }
    return kept;
  }

  std::string kept_letters(const io::Image& image) const {
    std::string letters;
    for (const int axis : kept_axes(image)) letters += image.axes[axis];
    return letters;
  }

  Dims stacked_shape(const io::Image& image) const {
    Dims shape{2};
    for (const int axis : kept_axes(image)) shape.push_back(image.data.shape()[axis]);
    return shape;
  }

  io::Image stacked(const io::Image& image, const Extremes& found) const {
    io::Image both{.data = Array(found.min.dtype(), stacked_shape(image))};
    Context().copy(found.min, both.data.indexed(0, 0));
    Context().copy(found.max, both.data.indexed(0, 1));
    // Some formats would move a time or channel axis in front of the stack.
    const std::string letters = kept_letters(image);
    if (image.spacing.empty() || letters.find_first_of("TC") != std::string::npos) return both;
    both.axes = 'Q' + letters;
    both.spacing = {io::no_step};
    for (const int axis : kept_axes(image)) both.spacing.push_back(image.spacing[axis]);
    return both;
  }

  void plot(const io::Image& image, const Extremes& found) const {
    const std::string letters = kept_letters(image);
    std::vector<Array> pictures;
    for (const Array& projection : {found.min, found.max}) {
      const View plane = middle_slice({.data = projection, .axes = letters, .affine = image.affine});
      pictures.push_back(picture_of(plane, finite_range(plane)));
    }
    write_picture(plot_, side_by_side(pictures));
  }

  Path input_;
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
