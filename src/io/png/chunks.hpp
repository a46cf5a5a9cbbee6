#pragma once

// What a PNG says beside its pixels. libpng hands these chunks over unread, so that they are kept as they
// are.

#include <string>
#include <vector>

#include "voxpace/io/image.hpp"

namespace voxpace::io {

struct PngChunk {
  std::string name;
  std::string content;
};

struct PngChunks : std::vector<PngChunk> {};

/// The picture with what its chunks say, and turned as they say.
Image described(Image image, PngChunks chunks);

/// Those to write before the palette and the pixels.
PngChunks chunks_of(const Image& image);

}  // namespace voxpace::io
