#include "io/file/stream.hpp"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <functional>
#include <new>
#include <system_error>
#include <utility>

#include "core/fail.hpp"
#include "core/shape.hpp"
#include "io/file/mapping.hpp"
#include "io/file/progress.hpp"

namespace voxpace::io {
namespace {

constexpr i64 block_bytes = 1 * MiB;

void put(std::FILE* file, ByteView bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), file) != bytes.size()) fail_by_errno("write");
}

}  // namespace

Reader::Reader(const std::filesystem::path& path, i64 start)
    : path_(path), file_(nullptr, gzclose), position_(start) {
  std::error_code error;
  file_bytes_ = static_cast<i64>(std::filesystem::file_size(path, error));
  if (error) fail<FileError>("cannot read: {}", error.message());
  const int descriptor = open_descriptor_at(path, start);
  if (descriptor < 0) fail_by_errno("read");
  file_.reset(gzdopen(descriptor, "rb"));
  if (!file_) throw std::bad_alloc();
}

i64 Reader::read_some(void* target, i64 bytes) {
  // Only what lies before more content is skipped: zlib's offsets have 32 bits on Windows.
  if (const i64 skipped = std::exchange(mapped_bytes_, 0); skipped > 0) {
    if (!std::in_range<z_off_t>(skipped) || gzseek(file_.get(), static_cast<z_off_t>(skipped), SEEK_CUR) < 0)
      fail<FileError>("cannot read past byte {}", position_ - skipped);
  }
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
    if (bytes > block_bytes) report_progress("reading", done, bytes);
  }
}

void Reader::require_room_for_deflated(i64 bytes) const {
  require_room(bytes, file_bytes_, best_deflate_ratio);
}

Array Reader::read_array(DType dtype, const Dims& shape, bool swap_bytes) {
  const i64 bytes = checked_product(element_count(shape), size_of(dtype));
  if (gzdirect(file_.get()) != 0) {
    Array array = MappedFile(path_).array_at(position_, dtype, shape, swap_bytes);
    mapped_bytes_ += bytes;
    position_ += bytes;
    return array;
  }
  require_room_for_deflated(bytes);
  Array array(dtype, shape);
  read(array.data(), bytes, "data");
  if (swap_bytes) swap_byte_order(array);
  return array;
}

void Reader::verify() {
  std::array<std::byte, 4 * KiB> ignored{};
  while (gzdirect(file_.get()) == 0 && read_some(ignored.data(), std::ssize(ignored)) > 0) {
  }
}

Writer::Writer(const std::filesystem::path& path, bool compressed, bool appends)
    : file_(open_file(path, appends ? "ab" : "wb")) {
  if (!file_) fail_by_errno("write");
  if (compressed) gzip_.emplace(DeflateStream::Wrapper::gzip, std::bind_front(put, file_.get()));
}

void Writer::write(const void* source, i64 bytes) {
  const i64 step = gzip_ ? deflate_batch_bytes() : block_bytes;
  for (i64 done = 0; done < bytes; done += step) {
    const ByteView block(static_cast<const u8*>(source) + done, std::min(bytes - done, step));
    gzip_ ? gzip_->write(block) : put(file_.get(), block);
    if (bytes > step) report_progress("writing", done + std::ssize(block), bytes);
  }
}

void Writer::close() {
  if (gzip_) gzip_->finish();
  if (std::fclose(file_.release()) != 0) fail_by_errno("write");
}

void write_bytes(Writer file, const void* bytes, i64 count) {
  file.write(bytes, count);
  file.close();
}

}  // namespace voxpace::io
