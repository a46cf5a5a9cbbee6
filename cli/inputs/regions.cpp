#include "cli/inputs/regions.hpp"

#include <algorithm>

#include "cli/inputs/grid.hpp"
#include "cli/inputs/image_axes.hpp"
#include "cli/inputs/label_ids.hpp"
#include "cli/inputs/resample.hpp"
#include "cli/output.hpp"
#include "core/fail.hpp"
#include "io/nrrd/segments.hpp"
#include "voxpace/label_stats.hpp"

namespace voxpace::cli {
namespace {

/// The same image with its time and channel axes first.
io::Image with_space_last(const io::Image& image) {
  Dims order;
  const int rank = image.data.rank() - (image.axes.ends_with("XC") ? 1 : 0);
  if (rank < image.data.rank()) order.push_back(rank);
  for (const bool leads : {true, false}) {
    for (int axis = 0; axis < rank; ++axis) {
      if (is_time_or_channel(image.axes[axis]) == leads) order.push_back(axis);
    }
  }
  return image.with_axes(order);
}

io::Image read_labels(const ImageInput& input) {
  const io::Image image = input.read();
  if (const i64 channels = image.extent_along('C'); channels > 1) {
    if (const i64 layers = image.source.image_count; image.source.as<io::NrrdHeader>() && layers > 1)
      fail("{} has {} layers: choose one with --image, from 0 to {}", input.path.string(), layers,
           layers - 1);
    fail("{} has {} channels, but labels must have one: use a grey or a palette image", input.path.string(),
         channels);
  }
  // Atlases often carry a time axis of one frame.
  const bool names_space = std::ranges::any_of(image.axes, io::is_in_space);
  Dims kept;
  for (int axis = 0; axis < image.data.rank(); ++axis) {
    if (image.data.shape()[axis] != 1 || io::is_in_space(image.axes[axis]) || !names_space)
      kept.push_back(axis);
  }
  return with_space_last(image.with_axes(kept));
}

/// Whether the labels have an unnamed first axis where the values have time.
bool is_unnamed_film(const io::Image& labels, const io::Image& values) {
  const auto in_frame = std::ssize(values.axes) - std::ranges::count_if(values.axes, is_time_or_channel);
  return labels.axes.starts_with('Q') && labels.data.rank() == in_frame + 1 && has_axis(values, 'T') &&
         labels.data.shape()[0] == values.extent_along('T');
}

/// The axis of the values that counts the frames of a film of labels. None if they are a still image.
std::optional<int> frame_axis_of(const ImageFile& values, const ImageFile& labels, int frame_rank) {
  const io::Image& image = values.image;
  const i64 frames = labels.image.data.shape()[0];
  const bool names_time = has_axis(image, 'T');
  std::vector<int> matching;
  bool is_still = true;
  for (int axis = 0; axis < image.data.rank() - frame_rank; ++axis) {
    if (names_time ? image.axes[axis] != 'T' : image.axes[axis] == 'C') continue;
    if (image.data.shape()[axis] == frames) matching.push_back(axis);
    if (image.data.shape()[axis] != 1) is_still = false;
  }
  if (matching.size() == 1) return matching.front();
  if (is_still) return std::nullopt;
  fail("{} has {} frames, but {} has axes {} and shape {}, where {}", labels.path.string(), frames,
       values.path.string(), image.axes, to_string(image.data.shape()),
       matching.empty() ? "no time axis is that long" : "more than one axis could be time");
}

bool ends_with(const Dims& shape, const Dims& end) {
  return shape.size() >= end.size() && std::equal(end.begin(), end.end(), shape.end() - end.size());
}

/// Labels that reach across the values' times or channels would pool them.
void refuse_to_pool(const ImageFile& labels, const ImageFile& values, const io::Image& frame_of_values,
                    int frame_rank) {
  const int rank = frame_of_values.data.rank();
  for (int axis = rank - frame_rank; axis < rank; ++axis) {
    if (!is_time_or_channel(frame_of_values.axes[axis]) || frame_of_values.data.shape()[axis] == 1) continue;
    fail(
        "the labels in {} have axes {}, so each region would pool the times or channels of {}, which has "
        "axes {}: add --same-grid if that is meant",
        labels.path.string(), labels.image.axes, values.path.string(), values.image.axes);
  }
}

i64 labelled_voxels(const View& labels) {
  const Table table = label_stats(Context(), labels, {.stats = std::vector<Statistic>{}, .background = 0});
  i64 total = 0;
  for (const i64 count : table["count"].elements<const i64>()) total += count;
  return total;
}

void report_voxels_without_values(const ImageFile& labels, const ImageFile& values, const View& covered) {
  if (covered.size() == labels.image.data.size()) return;
  const i64 all = labelled_voxels(labels.image.data);
  const i64 outside = all - labelled_voxels(covered);
  if (outside == 0) return;
  if (outside == all) refuse_grids(labels, values);
  tell(fmt::format("note: {} of the {} labelled voxels lie outside {}, and are in no row", outside, all,
                   values.path.string()));
}

Regions frames_of(const io::Image& labels) {
  Regions regions{.is_film = labels.axes.starts_with('T') && labels.data.rank() > 1, .labels = labels.data};
  if (!regions.is_film) regions.frames.push_back({labels, std::nullopt});
  for (i64 time = 0; regions.is_film && time < labels.data.shape()[0]; ++time)
    regions.frames.push_back({labels.indexed(0, time), std::nullopt});
  regions.whole_shape = regions.frames.front().labels.data.shape();
  regions.origin = Dims::filled(regions.whole_shape.size(), 0);
  return regions;
}

Regions paired(ImageFile labels, const ImageFile& values, bool same_grid) {
  if (is_unnamed_film(labels.image, values.image)) labels.image.axes[0] = 'T';

  const Overlap overlap = overlap_of(labels, values, same_grid);
  Regions regions = frames_of(overlap.first);
  const int frame_rank = regions.whole_shape.size();
  const Dims& shape = labels.image.data.shape();
  regions.whole_shape = Dims(shape.end() - frame_rank, shape.end());
  regions.origin = Dims(overlap.origin.end() - frame_rank, overlap.origin.end());

  const std::optional<int> time_axis =
      regions.is_film ? frame_axis_of({values.path, overlap.second}, labels, frame_rank) : std::nullopt;
  for (i64 time = 0; Frame& frame : regions.frames) {
    const io::Image of_frame = time_axis ? overlap.second.indexed(*time_axis, time++) : overlap.second;
    if (!ends_with(of_frame.data.shape(), frame.labels.data.shape())) refuse_grids(labels, values);
    if (!same_grid) refuse_to_pool(labels, values, of_frame, frame_rank);
    frame.values = of_frame;
  }
  report_voxels_without_values(labels, values, regions.labels);
  return regions;
}

}  // namespace

void RegionOptions::declare(Arguments& arguments) {
  arguments.optional("--names", &names_, names_help);
  arguments.optional("--resample", &resample_,
                     "Give each voxel of the values the nearest label, where the labels lie on another grid");
  arguments.optional("--same-grid", &same_grid_, same_grid_help);
}

Regions RegionOptions::read(const ImageInput& labels_input, const ImageInput& values_input,
                            const std::optional<std::string>& background) const {
  if (resample_ && (same_grid_ || values_input.path.empty()))
    fail<UsageError>("--resample needs a file of values, and cannot go with --same-grid");
  std::optional<LabelNames> names;
  if (!names_.empty()) names = read_label_names(names_);
  ImageFile labels{labels_input.path, read_labels(labels_input)};
  if (LabelNames own = io::segment_names(labels.image); !names && !own.empty()) names = std::move(own);

  Regions regions;
  if (values_input.path.empty()) {
    regions = frames_of(labels.image);
  } else {
    const ImageFile values{values_input.path, with_space_last(io::in_colour(values_input.read()))};
    if (resample_ && !(labels.image.affine && values.image.affine))
      refuse_grids(labels, values, "--resample needs an affine in each");
    if (!same_grid_ && have_other_lattices(labels.image, values.image)) {
      if (!resample_)
        refuse_grids(labels, values, "add --resample to give each voxel of the values its nearest label");
      const i64 outside = background ? parse_id("--background", *background, labels.image.data.dtype()) : 0;
      labels.image = resampled(labels.image, values.image, outside);
    }
    regions = paired(labels, values, same_grid_);
  }
  regions.names = std::move(names);
  return regions;
}

}  // namespace voxpace::cli
