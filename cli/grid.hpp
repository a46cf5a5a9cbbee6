#pragma once

// Puts a file of values and a file of labels on one grid.

#include "cli/command.hpp"
#include "io/image.hpp"

namespace voxpace::cli {

/// Reads a label image. A palette's indices are the labels, and a picture in true colour is refused.
io::Image read_labels(const Path& path);

/// Reads an image as `values[..., *labels.shape]`, with any channels in front. If both files say where they
/// lie in space, an axis flip or swap is undone. Any other mismatch throws ValueError, which shows both
/// geometries.
Array read_values_on_grid(const Path& path, const io::Image& labels);

}  // namespace voxpace::cli
