#include <algorithm>
#include <charconv>

#include "cli/command.hpp"
#include "cli/inputs/grid.hpp"
#include "cli/output.hpp"
#include "cli/plots/picture.hpp"
#include "core/fail.hpp"
#include "storage/atomic_file.hpp"
#include "voxpace/patch.hpp"

namespace voxpace::cli {
namespace {

/// One end of a slice, as Python reads it.
i64 slice_end(std::string_view text, i64 extent, i64 fallback) {
  if (text.empty()) return fallback;
  i64 index = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), index);
  if (error != std::errc() || end != text.data() + text.size()) {
    fail<UsageError>("--box takes slices such as 10:20,:,5:, but '{}' is not an index", text);
  }
  return index < 0 ? index + extent : index;
}

Box box_of(const std::vector<std::string>& slices, const Dims& shape) {
  if (std::ssize(slices) > shape.size()) {
    fail("--box has {} slices, but the shape is {}", slices.size(), to_string(shape));
  }
  Box box{Dims::filled(shape.size(), 0), shape};
  for (int axis = 0; axis < std::ssize(slices); ++axis) {
    const std::string_view slice = slices[axis];
    const std::size_t colon = slice.find(':');
    if (colon == std::string_view::npos) {
      fail<UsageError>("--box takes slices such as 10:20,:,5:, but '{}' has no colon", slice);
    }
    box.start[axis] = slice_end(slice.substr(0, colon), shape[axis], 0);
    box.stop[axis] = std::max(box.start[axis], slice_end(slice.substr(colon + 1), shape[axis], shape[axis]));
  }
  return box;
}

/// The plane through the middle one of the changes: before, after, and after with its changes in red.
Array picture_of_changes(const io::Image& before, const io::Image& after, std::span<const i64> indices) {
  const View middle = middle_slice(after);
  const i64 plane_size = middle.size();
  const i64 planes = after.data.size() / plane_size;
  const i64 chosen = indices.empty() ? planes / 2 : indices[indices.size() / 2] / plane_size;

  const auto plane_of = [&](io::Image image) {
    for (i64 inner = planes; image.data.rank() > middle.rank();) {
      const i64 extent = image.data.shape()[0];
      inner /= extent;
      image = image.indexed(0, chosen / inner % extent);
    }
    image.affine = after.affine;
    return io::in_colour(image);
  };
  const io::Image was = plane_of(before);
  const io::Image is = plane_of(after);
  const Range old_range = finite_range(was.data);
  const Range new_range = finite_range(is.data);
  const Range range{std::min(old_range.low, new_range.low), std::max(old_range.high, new_range.high)};

  const Array marked = picture_of(middle_slice(is), range);
  const i64 rows = middle.shape()[0];
  const i64 columns = middle.shape()[1];
  for (const i64 index : indices) {
    if (index / plane_size != chosen) continue;
    const i64 pixel = index % plane_size / (plane_size / (rows * columns));
    const i64 y = pixel / columns;
    set_pixel(marked, after.affine ? rows - 1 - y : y, pixel % columns, {230, 40, 40});
  }
  return side_by_side({picture_of(middle_slice(was), range), picture_of(middle_slice(is), range), marked});
}

void check_patch_name(const Path& path) {
  const std::string ending = io::ending_of(path);
  if (path == "-" || (!ending.empty() && ending != ".vxp")) {
    fail<FileError>("{}: -o writes a patch, so the name should end in .vxp; --list writes a table",
                    path.string());
  }
  check_output_place(path);
}

class Diff final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("BEFORE", &before_, "An image or array");
    arguments.required("AFTER", &after_, "Another of the same shape and type");
    arguments.optional("--box", &box_, "Where to look: a slice per axis, slowest first, such as 10:20,:,5:");
    arguments.optional("--same-grid", &same_grid_, same_grid_help);
    arguments.output("-o,--output", &output_, check_patch_name, "A .vxp patch, for voxpace patch");
    arguments.output("--list", &list_, check_table_name,
                     "A .csv table of flat C-order indices with old and new values");
    arguments.plot(&plot_, "A .png of a plane through the middle of the changes");
  }

  void run(const Context& context) override {
    const io::Image before = before_.read();
    io::Image after = on_grid_of({before_.path, before}, {after_.path, after_.read()}, same_grid_);
    if (!after.data.is_dense()) {
      tell(fmt::format("note: {} is flipped or turned; indices and patches are those of {}",
                       after_.path.string(), before_.path.string()));
      after.data = Context().to_host(after.data);
    }
    DiffOptions options;
    if (!box_.empty()) options.box = box_of(box_, after.data.shape());

    const bool wants_table = !list_.empty() || (output_.empty() && plot_.empty());
    if (wants_table || !plot_.empty()) {
      const Changes found = changes(context, before.data, after.data, options);
      if (wants_table) write_table(table_of(found), list_);
      if (!plot_.empty()) {
        write_picture(plot_, picture_of_changes(before, after, found.indices.elements<i64>()));
      }
    }
    if (!output_.empty()) {
      const Patch patch = diff(context, before.data, after.data, options);
      patch.save(output_);
      tell(fmt::format("{} of {} voxels changed", patch.count(), after.data.size()));
    }
    if (before.look.palette != after.look.palette) {
      tell("note: the two files' palettes differ; only their indices were compared");
    }
  }

 private:
  static Table table_of(const Changes& found) {
    Table table;
    table.add("indices", found.indices);
    table.add("old", found.old_values);
    table.add("new", found.new_values);
    return table;
  }

  ImageInput before_;
  ImageInput after_;
  Path output_;
  Path list_;
  Path plot_;
  std::vector<std::string> box_;
  bool same_grid_ = false;
};

const Registration<Diff> registration("diff", "List the voxels that differ, or save them as a patch",
                                      "voxpace diff scan.nii.gz edited.nii.gz -o edit.vxp --plot edit.png");

}  // namespace
}  // namespace voxpace::cli
