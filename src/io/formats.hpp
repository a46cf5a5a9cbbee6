#pragma once

// Each format's reader and writer. Their errors give the cause; formats.cpp adds the file's name.

#include "core/fail.hpp"
#include "core/numbers.hpp"
#include "voxpace/io/image.hpp"

namespace voxpace::io {

struct Output {
  /// What the file will be called.
  std::filesystem::path name;
  /// Where to write it.
  std::filesystem::path file;
};

struct Input {
  std::filesystem::path file;
  /// As for read_image.
  std::optional<i64> choice = {};
};

/// Which of a file's `count` images is wanted. Throws unless it has one or the choice is among them. `what`
/// they are completes "it holds 2".
inline i64 chosen_image(std::optional<i64> choice, i64 count, std::string_view what) {
  if (count == 1) return 0;
  if (choice && *choice >= 0 && *choice < count) return *choice;
  fail<FileError>("it holds {} {}: choose one with --image, from 0 to {}{}", count, what, count - 1,
                  choice ? fmt::format(", not {}", *choice) : "");
}

// A reader's data may be a view in any order, and its steps need not agree with its affine. A writer's data
// is dense.

Image read_npy(const Input& input);
void write_npy(const Output& output, const Image& image);

Image read_png(const Input& input);
void check_png(DType dtype, const Dims& shape);
void write_png(const Output& output, const Image& given);

Image read_nifti(const Input& input);
void check_nifti(DType dtype, const Dims& shape);
void write_nifti(const Output& output, const Image& image);
/// The other file of a NIfTI pair, with an ending in the same case.
std::filesystem::path nifti_partner_name(std::filesystem::path path);
/// The header file of a NIfTI pair, given its data file. Any other name as it is.
std::filesystem::path nifti_header_name(const std::filesystem::path& path);

Image read_jpeg(const Input& input);

Image read_tiff(const Input& input);
void check_tiff(DType dtype, const Dims& shape);
void write_tiff(const Output& output, const Image& given);

Image read_nrrd(const Input& input);
void check_nrrd(DType dtype, const Dims& shape);
void write_nrrd(const Output& output, const Image& image);
/// The data file that a header names. Empty if the data follows the header.
std::string nrrd_data_file_in(const std::filesystem::path& header);
/// The data file that is written beside a .nhdr.
std::filesystem::path nrrd_data_name(std::filesystem::path header, bool compressed);

/// Runs `work`, and puts the file's name in front of any error.
template <class Work>
auto about_file(const std::filesystem::path& path, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    fail<FileError>("{}: {}", path.string(), error.what());
  } catch (const std::bad_alloc&) {
    fail<FileError>("{}: its data does not fit in memory", path.string());
  }
}

}  // namespace voxpace::io
