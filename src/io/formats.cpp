#include "io/image.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "io/formats.hpp"
#include "io/metadata/units.hpp"
#include "storage/atomic_file.hpp"
#include "voxpace/context.hpp"

namespace voxpace::io {
namespace fs = std::filesystem;
namespace {

struct Format {
  std::string_view ending;
  Image (*read)(const fs::path&);
  void (*check)(DType, const Dims&);
  void (*write)(const Output&, const Image&);
};

void refuse_jpeg(DType /*dtype*/, const Dims& /*shape*/) {
  fail<FileError>("JPEG would change the values, so it is only read: write .png or .tif instead");
}

constexpr std::array formats{
    Format{".npy", read_npy, [](DType, const Dims&) {}, write_npy},
    Format{".png", read_png, check_png, write_png},
    Format{".nii", read_nifti, check_nifti, write_nifti},
    Format{".nii.gz", read_nifti, check_nifti, write_nifti},
    Format{".hdr", read_nifti, check_nifti, write_nifti},
    Format{".img", read_nifti, check_nifti, write_nifti},
    Format{".nrrd", read_nrrd, check_nrrd, write_nrrd},
    Format{".nhdr", read_nrrd, check_nrrd, write_nrrd},
    Format{".tif", read_tiff, check_tiff, write_tiff},
    Format{".tiff", read_tiff, check_tiff, write_tiff},
    Format{".btf", read_tiff, check_tiff, write_tiff},
    Format{".jpg", read_jpeg, refuse_jpeg, nullptr},
    Format{".jpeg", read_jpeg, refuse_jpeg, nullptr},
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

Image dense(Image image) {
  if (image.data.memory() != Memory::host || !image.data.is_dense())
    image.data = Context().to_host(image.data);
  return image;
}

}  // namespace

Image Image::with_data(Array values) const {
  Image image = *this;
  image.data = std::move(values);
  image.palette.clear();
  image.transparent_colour.clear();
  image.packed_bits = 0;
  image.unscaled_dtype.reset();
  return image;
}

double Image::step_along(char letter) const {
  const std::size_t axis = axes.find(letter);
  return axis < spacing.size() ? spacing[axis] : no_step;
}

Image Image::with_axes(const Dims& order) const {
  Image image{.affine = affine, .palette = palette};
  Dims shape;
  Dims strides;
  for (const i64 axis : order) {
    shape.push_back(data.shape()[static_cast<int>(axis)]);
    strides.push_back(data.strides()[static_cast<int>(axis)]);
    image.axes += axes[axis];
    if (!spacing.empty()) image.spacing.push_back(spacing[axis]);
  }
  image.data = data.sharing(data.with_layout(data.dtype(), shape, strides));
  return image;
}

Image Image::with_channels_last() const {
  return axes == "CYX" && palette.empty() ? with_axes({1, 2, 0}) : *this;
}

namespace {

template <class T>
Image with_alpha_channel(const Image& keyed) {
  const std::vector<u16>& key = keyed.transparent_colour;
  const auto channels = std::ssize(key);
  Image image =
      keyed.with_data(Array(dtype_of<T>, {keyed.data.shape()[0], keyed.data.shape()[1], channels + 1}));
  image.axes = "YXC";
  image.has_alpha = true;
  T* next = image.data.data<T>();
  for (i64 at = 0; at < keyed.data.size(); at += channels) {
    const T* pixel = keyed.data.data<const T>() + at;
    next = std::copy_n(pixel, channels, next);
    *next++ = std::equal(key.begin(), key.end(), pixel) ? 0 : std::numeric_limits<T>::max();
  }
  return image;
}

}  // namespace

Image Image::in_colour() const {
  if (!transparent_colour.empty()) {
    return data.dtype() == DType::uint16 ? with_alpha_channel<u16>(*this) : with_alpha_channel<u8>(*this);
  }
  if (palette.empty()) return *this;
  const bool any_alpha =
      std::any_of(palette.begin(), palette.end(), [](const auto& c) { return c[3] != 255; });
  Dims shape = data.shape();
  shape.push_back(any_alpha ? 4 : 3);
  Image image = with_data(Array(DType::uint8, shape));
  image.axes += 'C';
  if (!spacing.empty()) image.spacing.push_back(no_step);
  image.has_alpha = any_alpha;
  u8* next = image.data.data<u8>();
  for (const u8 index : data.elements<const u8>())
    next = std::copy_n(palette.at(index).begin(), shape.back(), next);
  return image;
}

double Image::eight_bit_gain() const {
  const int bits = data.dtype() == DType::boolean ? 1 : packed_bits;
  return bits == 0 || !palette.empty() ? 1 : 255.0 / ((1 << bits) - 1);
}

Image Image::in_eight_bits() const {
  const double gain = eight_bit_gain();
  if (gain == 1) return *this;
  const auto widen = [&](unsigned value) {
    return static_cast<u8>(std::min(std::lround(value * gain), 255L));
  };
  Image image = with_data(Array(DType::uint8, data.shape()));
  std::ranges::transform(data.elements<const u8>(), image.data.data<u8>(), widen);
  for (const u16 level : transparent_colour) image.transparent_colour.push_back(widen(level));
  return image;
}

Image read_image(const fs::path& path) {
  return about_file(path, [&] { return dense(format_of(path).read(path)); });
}

void check_image_name(const fs::path& path) { check_writable(path, DType::uint8, {1, 1}); }

void check_writable(const fs::path& path, DType dtype, const Dims& shape, std::string_view axes) {
  const bool moves_channels = is_picture_name(path) && axes == "CYX";
  about_file(path, [&] {
    format_of(path).check(dtype, moves_channels ? Dims{shape[1], shape[2], shape[0]} : shape);
  });
  check_output_place(path);
}

void write_image(const fs::path& path, const Image& image) {
  Image stored = is_picture_name(path) ? image.with_channels_last() : image;
  check_writable(path, stored.data.dtype(), stored.data.shape());
  stored.axes.resize(static_cast<std::size_t>(stored.data.rank()), 'Q');
  const fs::path name = nifti_header_name(path);
  write_atomically(name, [&](const fs::path& temporary) {
    about_file(path, [&] { format_of(path).write({name, temporary}, dense(stored)); });
  });
}

}  // namespace voxpace::io
