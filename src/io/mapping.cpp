#include "io/mapping.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "core/fail.hpp"
#include "core/shape.hpp"

namespace voxpace::io {

MappedFile::MappedFile(const std::filesystem::path& path) {
  std::error_code error;
  const std::size_t size = std::filesystem::file_size(path, error);
  if (error) fail<FileError>("cannot read: {}", error.message());
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"), std::fclose);
  if (!file) fail_by_errno("read");
  if (size == 0) return;
  // With swap reserved for every page that might change, a file larger than memory would be refused.
  void* start =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fileno(file.get()), 0);
  if (start == MAP_FAILED) fail_by_errno("map it into memory");
  start_.reset(start, [size](void* address) { munmap(address, size); });
  size_ = static_cast<i64>(size);
}

Array MappedFile::array_at(i64 offset, DType dtype, const Dims& shape, bool swap_bytes) const {
  const i64 claimed = checked_product(element_count(shape), size_of(dtype));
  if (offset < 0 || claimed > size_ - offset) {
    fail<FileError>("truncated: its header claims {} bytes of data, but {} follow", claimed,
                    offset < 0 ? size_ : std::max<i64>(size_ - offset, 0));
  }
  std::byte* first = static_cast<std::byte*>(start_.get()) + offset;
  Array array(View(Memory::host, first, dtype, shape), start_);
  if (offset % size_of(dtype) != 0) {
    array = Array(dtype, shape);
    std::copy_n(first, claimed, array.data());
  }
  if (swap_bytes) swap_byte_order(array);
  return array;
}

void swap_byte_order(const View& values) {
  const i64 size = size_of(values.dtype());
  std::byte* const end = values.data() + values.nbytes();
  for (std::byte* value = values.data(); size > 1 && value != end; value += size)
    std::reverse(value, value + size);
}

void require_room(i64 claimed, i64 file_bytes, i64 best_ratio) {
  if (claimed / best_ratio > file_bytes) {
    fail<FileError>("truncated or damaged: its header claims {} bytes of data, which {} bytes cannot hold",
                    claimed, file_bytes);
  }
}

void fail_by_errno(std::string_view action) {
  fail<FileError>("cannot {}: {}", action, std::generic_category().message(errno));
}

}  // namespace voxpace::io
