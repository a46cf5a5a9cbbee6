#pragma once

// A file of labels and a file of values, as stats and label-sums measure them.

#include <optional>
#include <vector>

#include "cli/command.hpp"
#include "core/function_ref.hpp"
#include "io/image.hpp"
#include "voxpace/table.hpp"

namespace voxpace::cli {

struct Frame {
  io::Image labels;
  /// `values[..., *labels.shape]`, with any channels and times in front.
  std::optional<io::Image> values;
};

/// A film of labels has a frame for each of its times. Any other labels are a single frame.
struct Regions {
  std::vector<Frame> frames;
  bool is_film = false;
  /// The labels of all frames.
  View labels;
  /// A frame's shape in the label file, and the start of the part that has values.
  Dims whole_shape;
  Dims origin;
};

/// `values` may be left out. A palette's indices are labels, and a picture in true colour is refused as
/// labels.
Regions read_regions(const ImageInput& labels, const ImageInput& values, bool same_grid);

/// The frames' tables one after another, with a `frame` column in front for a film.
Table tabulate(const Regions& regions, FunctionRef<Table(const Frame&)> table_of);

}  // namespace voxpace::cli
