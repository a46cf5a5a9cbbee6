#include "voxpace/minmax.hpp"

#include "cli/command.hpp"
#include "cli/output.hpp"
#include "cli/picture.hpp"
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
    arguments.optional("-o,--output", &output_,
                       "A .csv table with a row per line, or an array of the minima stacked on the maxima");
    arguments.optional("--plot", &plot_, "A .png of the two projections");
  }

  void run(const Context& context) override {
    const std::string ending = io::ending_of(output_);
    const bool wants_table = ending.empty() || ending == ".csv" || ending == ".txt";
    if (options_.positions && !wants_table)
      throw UsageError("--positions needs a table: give -o a name ending in .csv");
    check_plot_name(plot_);
    const io::Image image = io::read_image(input_);
    if (!axes_.empty()) options_.axes = Dims(axes_.begin(), axes_.end());
    const Extremes found = minmax(context, image.data, options_);

    if (!wants_table) {
      io::write_image(output_, {.data = stacked(found)});
    } else if (!output_.empty() || plot_.empty()) {
      write_table(table_of(found), output_);
    }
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

  static Array stacked(const Extremes& found) {
    Dims shape{2};
    for (const i64 extent : found.min.shape()) shape.push_back(extent);
    Array both(found.min.dtype(), shape);
    Context().copy(found.min, both.indexed(0, 0));
    Context().copy(found.max, both.indexed(0, 1));
    return both;
  }

  void plot(const io::Image& image, const Extremes& found) const {
    std::string letters = image.axes;
    for (const i64 axis : checked_axes(options_.axes, image.data.rank())) letters[axis] = ' ';
    std::erase(letters, ' ');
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
