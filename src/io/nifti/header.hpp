#pragma once

// NIfTI-1 and -2. nifti_clib interprets the header, but we move the bytes: its own reader turns NaN into 0
// and opens files of similar names, and its writer does not report failure.

#include <nifti2_io.h>

#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "io/file/stream.hpp"
#include "voxpace/io/image.hpp"

namespace voxpace::io {

/// An element type. Those of RGB and RGBA hold a pixel's channels.
struct NiftiType {
  int code;
  DType dtype;
  int channels = 1;
};

const NiftiType& nifti_type(int code);
const NiftiType& nifti_type(DType dtype, i64 channels);

struct NiftiExtension {
  i32 code;
  std::string content;
};

struct NiftiHeader {
  static constexpr int most_axes = 7;
  /// NIfTI names axes by their place, fastest first.
  static constexpr std::string_view letters = "XYZTCQQ";
  static constexpr int space = 3;
  static constexpr int time_axis = 3;
  static constexpr int channel_axis = 4;
  /// Between the header and its extensions. The first says whether there are any.
  static constexpr i64 flag_bytes = 4;

  std::unique_ptr<nifti_image, void (*)(nifti_image*)> fields{nullptr, nifti_image_free};
  /// The header as the file had it, in the host's byte order. `fields` forgets some, such as an unused qform.
  std::variant<nifti_1_header, nifti_2_header> record;
  std::vector<NiftiExtension> extensions;
  /// For a pair of .hdr and .img, where the data starts in the second.
  std::optional<i64> pair_offset;

  const NiftiType& type() const { return nifti_type(fields->datatype); }
  bool has_scale() const;
  /// Stored values times the slope, plus the intercept, as float64.
  Array scaled(const View& stored) const;
};

/// Leaves a single file at the start of its data.
std::shared_ptr<const NiftiHeader> read_nifti_header(Reader& file);

}  // namespace voxpace::io
