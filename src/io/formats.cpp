#include "io/formats.hpp"

#include <algorithm>
#include <functional>

#include "io/metadata/calibration.hpp"
#include "storage/atomic_file.hpp"
#include "voxpace/context.hpp"

namespace voxpace::io {
namespace fs = std::filesystem;
namespace {

struct Format {
  std::string_view ending;
  Image (*read)(const Input&);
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

/// Where a file gives both steps and an affine, the affine's steps count.
Image with_checked_spacing(Image image) {
  image.spacing.resize(image.axes.size(), no_step);
  const Dims in_space = image.space_axes();
  for (int column = 0; image.affine && column < in_space.size(); ++column)
    image.spacing[in_space[column]] = step_of(*image.affine, column);
  std::ranges::replace_if(image.spacing, std::not_fn(is_step), no_step);
  if (std::ranges::none_of(image.spacing, is_step)) image.spacing.clear();
  return image;
}

/// Any byte but 0 is true, and formats without a bool type must store 1 for it.
Array zeros_and_ones(const Array& mask) {
  const std::span bytes(mask.data<const u8>(), mask.size());
  if (std::ranges::all_of(bytes, [](u8 each) { return each <= 1; }))
    return mask.sharing(mask.with_layout(DType::uint8, mask.shape(), mask.strides()));
  return decoded(mask, DType::uint8, [](unsigned each) { return each == 0 ? 0.0 : 1.0; });
}

}  // namespace

Image read_image(const fs::path& path, std::optional<i64> choice) {
  return about_file(path, [&] { return dense(with_checked_spacing(format_of(path).read({path, choice}))); });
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
  const Format format = about_file(path, [&] { return format_of(path); });
  // The other formats tell x, y and z apart by their places.
  const bool keeps_order = format.write == write_npy || format.write == write_tiff;
  Image stored = keeps_order ? image : image.in_order_of("ZYX");
  if (is_picture_name(path)) stored = stored.with_channels_last();
  check_writable(path, stored.data.dtype(), stored.data.shape());
  stored.axes.resize(static_cast<std::size_t>(stored.data.rank()), 'Q');
  const fs::path name = nifti_header_name(path);
  write_atomically(name, [&](const fs::path& temporary) {
    about_file(path, [&] {
      stored = dense(stored);
      if (stored.data.dtype() == DType::boolean && format.write != write_npy)
        stored.data = zeros_and_ones(stored.data);
      format.write({name, temporary}, stored);
    });
  });
}

}  // namespace voxpace::io
