#include "io/image.hpp"

#include <algorithm>
#include <cctype>

#include "core/atomic_file.hpp"
#include "core/fail.hpp"
#include "io/formats.hpp"
#include "voxpace/context.hpp"

namespace voxpace::io {
namespace fs = std::filesystem;
namespace {

struct Format {
  std::string_view ending;
  Image (*read)(const fs::path&);
  void (*check)(DType, const Dims&);
  void (*write)(const fs::path&, const Image&);
};

constexpr std::array formats{
    Format{".npy", read_npy, [](DType, const Dims&) {}, write_npy},
    Format{".png", read_png, check_png, write_png},
    Format{".nii", read_nifti, check_nifti, write_nifti},
    Format{".nii.gz", read_nifti, check_nifti, write_nifti},
};

const Format& format_of(const fs::path& path) {
  const std::string ending = ending_of(path);
  std::string known;
  for (const Format& format : formats) {
    if (format.ending == ending) return format;
    known += fmt::format("{}{}", known.empty() ? "" : ", ", format.ending);
  }
  fail<FileError>("unknown format: the name must end in one of {}", known);
}

}  // namespace

std::string ending_of(const fs::path& path) {
  std::string ending = path.extension().string();
  std::transform(ending.begin(), ending.end(), ending.begin(),
                 [](unsigned char c) { return std::tolower(c); });
  return ending == ".gz" ? ending_of(path.stem()) + ending : ending;
}

bool is_picture_name(const fs::path& path) { return ending_of(path) == ".png"; }

Image Image::with_data(Array values) const {
  Image image = *this;
  image.data = std::move(values);
  image.palette.clear();
  return image;
}

Image Image::in_colour() const {
  if (palette.empty()) return *this;
  const bool any_alpha =
      std::any_of(palette.begin(), palette.end(), [](const auto& c) { return c[3] != 255; });
  Dims shape = data.shape();
  shape.push_back(any_alpha ? 4 : 3);
  Image image = with_data(Array(DType::uint8, shape));
  image.axes += 'C';
  image.has_alpha = any_alpha;
  u8* next = image.data.data<u8>();
  for (const u8 index : data.elements<u8>())
    next = std::copy_n(palette.at(index).begin(), shape.back(), next);
  return image;
}

Image read_image(const fs::path& path) {
  return about_file(path, [&] { return format_of(path).read(path); });
}

void check_writable(const fs::path& path, DType dtype, const Dims& shape) {
  about_file(path, [&] { format_of(path).check(dtype, shape); });
}

void write_image(const fs::path& path, const Image& image) {
  check_writable(path, image.data.dtype(), image.data.shape());
  Image dense = image;
  if (image.data.memory() != Memory::host || !image.data.is_dense())
    dense.data = Context().to_host(image.data);
  write_atomically(path, [&](const fs::path& temporary) {
    about_file(path, [&] { format_of(path).write(temporary, dense); });
  });
}

}  // namespace voxpace::io
