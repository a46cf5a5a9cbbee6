#pragma once

// Each format's reader and writer. Their errors give the cause; image.cpp adds the file's name.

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

}  // namespace voxpace::io
