#pragma once

// The images that a command reads, and --image, which picks one from a file of several.

#include <filesystem>
#include <optional>
#include <vector>

#include "core/numbers.hpp"
#include "voxpace/io/image.hpp"

namespace voxpace::cli {

class ImageChoice;

struct ImageInput {
  /// Empty if it was not given.
  std::filesystem::path path;
  ImageChoice* choice = nullptr;

  io::Image read() const;
};

class ImageChoice {
 public:
  /// From --image: none, one for all inputs that have several images, or one for each input.
  std::vector<i64> indices;

  void add(ImageInput& input);
  bool has_inputs() const { return !inputs_.empty(); }
  /// Refuses a choice that turns out to pick nothing.
  io::Image read(const ImageInput& input);

 private:
  std::vector<const ImageInput*> inputs_;
  i64 single_images_read_ = 0;
};

}  // namespace voxpace::cli
