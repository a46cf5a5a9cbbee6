#include "cli/inputs/image_input.hpp"

#include <algorithm>
#include <system_error>

#include "cli/command.hpp"
#include "core/fail.hpp"

namespace voxpace::cli {

io::Image ImageInput::read() const { return choice->read(*this); }

void ImageChoice::add(ImageInput& input) {
  input.choice = this;
  inputs_.push_back(&input);
}

io::Image ImageChoice::read(const ImageInput& input) {
  if (std::error_code unreachable; std::filesystem::is_directory(input.path, unreachable))
    fail<FileError>("{}: it is a folder: name its files, as in {}", input.path.string(),
                    (input.path / "*.tif").string());
  if (indices.empty()) return io::read_image(input.path);
  std::erase_if(inputs_, [](const ImageInput* each) { return each->path.empty(); });
  const bool is_for_all = indices.size() == 1;
  if (!is_for_all && indices.size() != inputs_.size())
    fail<UsageError>("--image has {} values, but takes one, or one for each of {} files", indices.size(),
                     inputs_.size());

  const i64 index = indices.at(is_for_all ? 0 : std::ranges::find(inputs_, &input) - inputs_.begin());
  io::Image image = io::read_image(input.path, index);
  if (image.source.image_count > 1 || index == 0) return image;
  if (!is_for_all || ++single_images_read_ == std::ssize(inputs_))
    fail("--image {}: {} holds only one image", index, input.path.string());
  return image;
}

}  // namespace voxpace::cli
