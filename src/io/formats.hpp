#pragma once

// Each format's reader and writer. Their errors give the cause; image.cpp adds the file's name.

#include "core/fail.hpp"
#include "io/image.hpp"

namespace voxpace::io {

Image read_npy(const std::filesystem::path& path);
void write_npy(const std::filesystem::path& path, const Image& image);

Image read_png(const std::filesystem::path& path);
void check_png(DType dtype, const Dims& shape);
void write_png(const std::filesystem::path& path, const Image& image);

Image read_nifti(const std::filesystem::path& path);
void check_nifti(DType dtype, const Dims& shape);
void write_nifti(const std::filesystem::path& path, const Image& image);

/// Runs `work`, and puts the file's name in front of any error.
template <class Work>
auto about_file(const std::filesystem::path& path, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    fail<FileError>("{}: {}", path.string(), error.what());
  }
}

}  // namespace voxpace::io
