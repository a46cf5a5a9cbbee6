#pragma once

// A file of labels and a file of values, as stats and label-sums measure them.

#include <optional>
#include <vector>

#include "cli/command.hpp"
#include "cli/inputs/label_names.hpp"
#include "core/function_ref.hpp"
#include "voxpace/io/image.hpp"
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
  std::optional<LabelNames> names;
};

/// The options --names, --resample and --same-grid.
class RegionOptions {
 public:
  void declare(Arguments& arguments);

  /// `values` may be left out. A palette's indices are labels, and a picture in true colour is refused as
  /// labels. Resampling gives `background`, a typed id, to the voxels beyond the labels.
  Regions read(const ImageInput& labels, const ImageInput& values,
               const std::optional<std::string>& background = {}) const;

 private:
  Path names_;
  bool resample_ = false;
  bool same_grid_ = false;
};

}  // namespace voxpace::cli
