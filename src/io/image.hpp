#pragma once

#include <array>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/numbers.hpp"
#include "voxpace/array.hpp"

namespace voxpace::io {

/// Takes voxel indices (x, y, z, 1), fastest axis first, to millimetres right, anterior and superior.
using Affine = std::array<std::array<double, 4>, 3>;

struct NiftiHeader;
struct NrrdHeader;

/// An array from a file, with what the file says about it.
struct Image {
  /// Dense, in C order and the host's byte order. If it is mapped from the file, it is read-only.
  Array data;
  /// A letter per axis: Z, Y and X for space, T for time, C for channels and Q for unknown.
  std::string axes = {};
  /// A step per axis, in millimetres along axes in space. Empty if the file gives no physical size,
  /// and NaN for an axis that has none.
  std::vector<double> spacing = {};
  std::optional<Affine> affine = {};
  /// The RGBA colour of each value, if the values are indices into a palette.
  std::vector<std::array<u8, 4>> palette = {};
  /// A value per channel that stands for a transparent pixel; empty if there is none.
  std::vector<u16> transparent_colour = {};
  /// How many bits the file gave each uint8 value, if under 8; otherwise 0.
  int packed_bits = 0;
  /// The type that the file held, if a slope or intercept has made the values float64.
  std::optional<DType> unscaled_dtype = {};
  /// Whether the last channel is opacity.
  bool has_alpha = false;
  /// Lets a NIfTI output keep the rest of a NIfTI input's header.
  std::shared_ptr<const NiftiHeader> nifti = {};
  /// The same for NRRD, with its key/value pairs.
  std::shared_ptr<const NrrdHeader> nrrd = {};

  /// The spacing of the axis with this letter, or NaN.
  double step_along(char letter) const;
  /// A view with the axes in another order, and no file's header. An axis of one element may be left out.
  Image with_axes(const Dims& order) const;
  /// A view of a picture in planes of colour (CYX) as YXC. Any other image as it is.
  Image with_channels_last() const;
  /// Other values on the same grid.
  Image with_data(Array values) const;
  /// The colours of a palette image, with alpha only if one is not opaque; an image with a transparent
  /// colour, with alpha. Any other image as it is.
  Image in_colour() const;
  /// A picture of under 8 bits, or a bool array, as uint8 in which white is 255. Any other image as it is.
  Image in_eight_bits() const;
  /// What that multiplies values by.
  double eight_bit_gain() const;
};

/// Reads .npy, PNG, JPEG, TIFF, NIfTI or NRRD, by the name's ending. Throws FileError with the name and the
/// cause.
Image read_image(const std::filesystem::path& path);

/// Writes one of those formats, whole or not at all. Refuses a type or shape that the format cannot hold.
void write_image(const std::filesystem::path& path, const Image& image);

/// Throws the error that write_image would for this name, whatever the image, before any work is spent.
void check_image_name(const std::filesystem::path& path);

/// The same, for an image of this type and shape.
void check_writable(const std::filesystem::path& path, DType dtype, const Dims& shape,
                    std::string_view axes = {});

/// Whether the name ends like a picture, whose values are 8 or 16 bits.
bool is_picture_name(const std::filesystem::path& path);

/// The name's ending in lower case, counting a ".gz" as part of it: ".nii.gz".
std::string ending_of(const std::filesystem::path& path);

}  // namespace voxpace::io
