#pragma once

/// @file
/// The one model of an image that every format is read into and written from.

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "voxpace/array.hpp"
#include "voxpace/io/look.hpp"
#include "voxpace/io/units.hpp"

namespace voxpace::io {

/// Takes voxel indices (x, y, z, 1) to millimetres right, anterior and superior. Its columns follow the
/// image's axes in space, fastest first. An image with fewer than three has index 0 along the rest.
using Affine = std::array<std::array<double, 4>, 3>;

/// The length of a step along one of the affine's three axes.
double step_of(const Affine& affine, int column);

/// The volume of a voxel, which is negative if its axes are left-handed.
double determinant(const Affine& affine);

inline bool is_in_space(char letter) { return letter == 'X' || letter == 'Y' || letter == 'Z'; }

/// In a list of axes, one that the image does not have yet.
inline constexpr std::int64_t new_axis = -1;

struct Channel {
  std::string name = {};
  /// What viewers tint it with.
  std::optional<Rgba> colour = {};
};

struct NiftiHeader;
struct NrrdHeader;
struct PngChunks;
struct TiffTags;

/// The file that an image came from. An output of that format keeps as much of its header as still holds.
struct Source {
  std::variant<std::monostate, std::shared_ptr<const NiftiHeader>, std::shared_ptr<const NrrdHeader>,
               std::shared_ptr<const PngChunks>, std::shared_ptr<const TiffTags>>
      header = {};
  /// How many images or layers the file has to choose from.
  std::int64_t image_count = 1;
  /// Whether the image still has all the file's axes, in their order.
  bool has_same_axes = true;
  /// Whether its axes in space are still the file's.
  bool has_same_space = true;
  /// Whether its values still measure what the file's did.
  bool has_same_quantity = true;

  /// Null for a file of another format.
  template <class Header>
  const Header* as() const {
    const auto* found = std::get_if<std::shared_ptr<const Header>>(&header);
    return found == nullptr ? nullptr : found->get();
  }
};

/// An array with what is known about it. Derive one image from another through the methods, which keep
/// whatever still applies.
struct Image {
  /// From a file, dense and in the host's byte order; read-only if it is mapped.
  Array data;
  /// A letter per axis: Z, Y and X for space, T for time, C for channels and Q for unknown.
  std::string axes = {};
  /// A step per axis: millimetres in space, seconds in time, or no_step. Empty if no axis has one.
  std::vector<double> spacing = {};
  std::optional<Affine> affine = {};
  /// Of the first frame, in seconds.
  double start_time = 0;
  /// One per index along the first C axis, or just one if there is no such axis. Empty if nothing is known.
  std::vector<Channel> channels = {};
  /// What calibrated values are in, such as "HU".
  std::string value_unit = {};
  /// The type that the file held, if its calibration has changed the values' type.
  std::optional<DType> stored_dtype = {};
  Look look = {};
  Source source = {};

  /// The step along an axis, or no_step.
  double step(int axis) const { return spacing.empty() ? no_step : spacing.at(axis); }
  /// The same for the first axis with this letter.
  double step_along(char letter) const;
  /// The extent of the first axis with this letter, or 1.
  std::int64_t extent_along(char letter) const;
  /// The axes in space, fastest first, as the affine's columns are.
  Dims space_axes() const;
  bool has_channel_names() const;

  /// Other values of the same quantity on the same grid, such as smoothed ones.
  Image with_data(Array values) const;
  /// The same, where axis i of the values is axis kept[i] of this image, or is a new_axis: a projection.
  Image with_data(Array values, const Dims& kept) const;
  /// Values on the same grid that measure something else, such as a derivative or labels.
  Image with_other_quantity(Array values) const;
  /// A view with the axes in another order. A new_axis has one element, and an axis left out gives its first.
  Image with_axes(const Dims& order) const;
  /// A view in which the axes with these letters come in this order. Q, and a letter that repeats, stay put.
  Image in_order_of(std::string_view letters) const;
  /// A view of one index along an axis, which is dropped.
  Image indexed(int axis, std::int64_t index) const;
  /// A view of a picture in planes of colour (CYX) as YXC. Any other image as it is.
  Image with_channels_last() const;
};

/// Reads .npy, PNG, JPEG, TIFF, NIfTI or NRRD, by the name's ending. `choice` picks one of several images or
/// layers, from 0, and means nothing to a file of one. Throws FileError with the name and the cause.
Image read_image(const std::filesystem::path& path, std::optional<std::int64_t> choice = {});

/// Writes one of those formats, whole or not at all. Refuses a type, shape or look that the format cannot
/// hold.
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
