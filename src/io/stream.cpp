#include "io/stream.hpp"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "core/fail.hpp"
#include "core/shape.hpp"

namespace voxpace::io {
namespace {

constexpr i64 best_deflate_ratio = 1032;
constexpr i64 block_bytes = 256 * MiB;  // zlib counts in int

[[noreturn]] void fail_by_errno(std::string_view action) {
  fail<FileError>("cannot {}: {}", action, std::generic_category().message(errno));
}

}  // namespace

Reader::Reader(const std::filesystem::path& path) : file_(gzopen(path.string().c_str(), "rb"), gzclose) {
  if (!file_) fail_by_errno("read");
  std::error_code error;
  file_bytes_ = static_cast<i64>(std::filesystem::file_size(path, error));
  if (error) fail<FileError>("cannot read: {}", error.message());
}

i64 Reader::read_some(void* target, i64 bytes) {
  const int count = gzread(file_.get(), target, static_cast<unsigned>(std::min(bytes, block_bytes)));
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status == Z_ERRNO) fail_by_errno("read");
  if (status == Z_BUF_ERROR) fail<FileError>("truncated: the compressed data ends early");
  if (count < 0 || status != Z_OK) fail<FileError>("damaged: the compressed data is invalid");
  position_ += count;
  return count;
}

void Reader::read(void* target, i64 bytes, std::string_view what) {
  for (i64 done = 0; done < bytes;) {
    const i64 count = read_some(static_cast<std::byte*>(target) + done, bytes - done);
    if (count == 0) fail<FileError>("truncated: the file ends inside its {}", what);
    done += count;
  }
}

void Reader::require_room_for_deflated(i64 bytes) const {
  if (bytes / best_deflate_ratio > file_bytes_) {
    fail<FileError>("truncated or damaged: its header claims {} bytes of data, which {} bytes cannot hold",
                    bytes, file_bytes_);
  }
}

Array Reader::read_array(DType dtype, const Dims& shape, bool swap_bytes) {
  const i64 size = size_of(dtype);
  const i64 bytes = checked_product(element_count(shape), size);
  if (gzdirect(file_.get()) != 0 && bytes > file_bytes_ - position_) {
    fail<FileError>("truncated: its header claims {} bytes of data, but {} follow", bytes,
                    file_bytes_ - position_);
  }
  require_room_for_deflated(bytes);
  Array array(dtype, shape);
  read(array.data(), bytes, "data");
  for (i64 at = 0; swap_bytes && at < bytes; at += size)
    std::reverse(array.data() + at, array.data() + at + size);
  return array;
}

void Reader::verify() {
  std::array<std::byte, 4 * KiB> ignored{};
  while (gzdirect(file_.get()) == 0 && read_some(ignored.data(), std::ssize(ignored)) > 0) {
  }
}

Writer::Writer(const std::filesystem::path& path, bool compressed)
    : file_(gzopen(path.string().c_str(), compressed ? "wb1" : "wbT"), gzclose) {
  if (!file_) fail_by_errno("write");
}

void Writer::write(const void* source, i64 bytes) {
  for (i64 done = 0; done < bytes; done += block_bytes) {
    const auto count = static_cast<unsigned>(std::min(bytes - done, block_bytes));
    if (gzwrite(file_.get(), static_cast<const std::byte*>(source) + done, count) <= 0)
      fail_by_errno("write");
  }
}

void Writer::close() {
  if (gzclose(file_.release()) != Z_OK) fail_by_errno("write");
}

}  // namespace voxpace::io
