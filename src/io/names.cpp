#include <algorithm>
#include <cctype>

#include "io/image.hpp"

namespace voxpace::io {
namespace fs = std::filesystem;

std::string ending_of(const fs::path& path) {
  std::string ending = path.extension().string();
  std::transform(ending.begin(), ending.end(), ending.begin(),
                 [](unsigned char c) { return std::tolower(c); });
  return ending == ".gz" ? ending_of(path.stem()) + ending : ending;
}

bool is_picture_name(const fs::path& path) { return ending_of(path) == ".png"; }

}  // namespace voxpace::io
