#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>

#include "core/numbers.hpp"
#include "core/system/files.hpp"
#include "io/file/deflate.hpp"
#include "voxpace/array.hpp"

struct gzFile_s;

namespace voxpace::io {

/// Reads a file that may be gzip-compressed. Failures are FileErrors that give the cause but not the name.
class Reader {
 public:
  /// The content, or its gzip stream, begins at byte `start`.
  explicit Reader(const std::filesystem::path& path, i64 start = 0);

  /// Reads exactly `bytes`. `what` names them if the file ends first.
  void read(void* target, i64 bytes, std::string_view what);
  /// Maps the data unless it is compressed. Refuses at once a size that the file cannot hold.
  Array read_array(DType dtype, const Dims& shape, bool swap_bytes);
  /// Throws unless a file of this size could hold `bytes` more when compressed as far as deflate goes.
  void require_room_for_deflated(i64 bytes) const;
  /// Of a file that is not compressed.
  i64 bytes_left() const { return file_bytes_ - position_; }
  /// Reads to the end of a compressed file, which is where its checksum is.
  void verify();

 private:
  i64 read_some(void* target, i64 bytes);

  std::filesystem::path path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  i64 file_bytes_ = 0;
  i64 position_ = 0;
  /// Those just before the position that zlib has not seen.
  i64 mapped_bytes_ = 0;
};

/// Writes a file, gzip-compressed or not. Failures are as for Reader.
class Writer {
 public:
  Writer(const std::filesystem::path& path, bool compressed, bool appends = false);

  void write(const void* source, i64 bytes);
  /// Must be called: only here does a full disk show for certain.
  void close();

 private:
  OpenFile file_;
  std::optional<DeflateStream> gzip_;
};

/// Writes and closes.
void write_bytes(Writer file, const void* bytes, i64 count);

}  // namespace voxpace::io
