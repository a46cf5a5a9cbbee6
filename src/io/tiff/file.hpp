#pragma once

#include <tiffio.h>

#include <array>
#include <filesystem>
#include <memory>

#include "core/system/files.hpp"

namespace voxpace::io {

/// An open libtiff file, whose complaints become FileErrors and are never printed.
class TiffFile {
 public:
  /// `mode` is as for TIFFOpen. The file is not mapped, so one that shrinks is an error.
  TiffFile(const std::filesystem::path& path, const char* mode);
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;
  ~TiffFile() = default;

  TIFF* get() const { return tiff_.get(); }
  /// Throws if a call failed, or has reported that data was lost.
  void check(bool succeeded);

  /// A tag of the current page. T must be the type that libtiff gives it.
  template <class T>
  T tag(ttag_t name, T otherwise = {}) const {
    TIFFGetField(get(), name, &otherwise);
    return otherwise;
  }

  template <class... Values>
  void set(ttag_t name, Values... values) {
    check(TIFFSetField(get(), name, values...) != 0);
  }

 private:
  static int on_error(TIFF* tiff, void* self, const char* module, const char* format, va_list arguments);
  static int on_warning(TIFF* tiff, void* self, const char* module, const char* format, va_list arguments);

  bool is_writing_;
  bool has_lost_data_ = false;
  int system_error_ = 0;
  std::array<char, 256> message_{};
  OpenFile file_;
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

}  // namespace voxpace::io
