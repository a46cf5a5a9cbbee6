#pragma once

#include <map>
#include <string>

#include "core/numbers.hpp"
#include "voxpace/io/image.hpp"

namespace voxpace::io {

/// What a Slicer segmentation, or one layer of it, calls its ids. Any other image has no names.
std::map<i64, std::string> segment_names(const Image& image);

}  // namespace voxpace::io
