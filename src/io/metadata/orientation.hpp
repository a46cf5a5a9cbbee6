#pragma once

// Cameras and scanners store a picture as it lay, with a tag from 1 to 8 that tells viewers how to turn it.

#include <string_view>

#include "voxpace/io/image.hpp"

namespace voxpace::io {

/// The tag in a block of EXIF data; 1 if it has none.
int exif_orientation(std::string_view exif);

/// A view of an image as viewers show it. Its rows are `y_axis`, and its columns the next axis.
Image upright(const Image& image, int orientation, int y_axis = 0);

}  // namespace voxpace::io
