#pragma once

// Each format's reader and writer. Their errors give the cause; image.cpp adds the file's name.

#include "core/fail.hpp"
#include "io/image.hpp"

namespace voxpace::io {

struct Output {
  /// What the file will be called.
  std::filesystem::path name;
  /// Where to write it.
  std::filesystem::path file;
};

/// The data of a file in Fortran order is a transposed view.
Image read_npy(const std::filesystem::path& path);
void write_npy(const Output& output, const Image& image);

Image read_png(const std::filesystem::path& path);
void check_png(DType dtype, const Dims& shape);
void write_png(const Output& output, const Image& image);

Image read_nifti(const std::filesystem::path& path);
void check_nifti(DType dtype, const Dims& shape);
void write_nifti(const Output& output, const Image& image);
/// The other file of a NIfTI pair, with an ending in the same case.
std::filesystem::path nifti_partner_name(std::filesystem::path path);
/// The header file of a NIfTI pair, given its data file. Any other name as it is.
std::filesystem::path nifti_header_name(const std::filesystem::path& path);

Image read_jpeg(const std::filesystem::path& path);

Image read_tiff(const std::filesystem::path& path);
void check_tiff(DType dtype, const Dims& shape);
void write_tiff(const Output& output, const Image& image);

Image read_nrrd(const std::filesystem::path& path);
void check_nrrd(DType dtype, const Dims& shape);
void write_nrrd(const Output& output, const Image& image);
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
