#include "io/metadata/text.hpp"
#include "voxpace/io/image.hpp"

namespace voxpace::io {
namespace fs = std::filesystem;

std::string ending_of(const fs::path& path) {
  const std::string ending = lower_case(path.extension().string());
  return ending == ".gz" ? ending_of(path.stem()) + ending : ending;
}

bool is_picture_name(const fs::path& path) { return ending_of(path) == ".png"; }

}  // namespace voxpace::io
