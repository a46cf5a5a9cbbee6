#include "io/file/mapping.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <system_error>

#include "core/fail.hpp"
#include "core/shape.hpp"
#include "core/system/files.hpp"

namespace voxpace::io {
namespace {

struct Mapping;

/// Those that are open, where a signal handler can find them. No command has nearly this many.
std::array<std::atomic<const Mapping*>, 256> mappings{};

struct Mapping {
  Mapping(const std::filesystem::path& path, std::size_t length) : name(path.string()), size(length) {
    const OpenFile file = open_file(path, "rb");
    if (!file) fail_by_errno("read");
    if (size == 0) return;
    start = map_file(file.get(), static_cast<i64>(size));
    if (!start) fail_by_errno("map it into memory");
    replace_entry(nullptr, this);
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() { replace_entry(this, nullptr); }

  static void replace_entry(const Mapping* from, const Mapping* to) {
    for (auto& entry : mappings) {
      if (const Mapping* expected = from; entry.compare_exchange_strong(expected, to)) return;
    }
  }

  std::string name;
  std::size_t size;
  std::shared_ptr<void> start;
};

Array copy_of(const View& dense) {
  Array copy(dense.dtype(), dense.shape());
  std::copy_n(dense.bytes(), dense.nbytes(), copy.data());
  return copy;
}

}  // namespace

const char* file_mapped_at(const void* address) noexcept {
  for (const Mapping* mapping : mappings) {
    if (mapping == nullptr) continue;
    const auto offset =
        reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(mapping->start.get());
    if (offset < mapping->size) return mapping->name.c_str();
  }
  return nullptr;
}

MappedFile::MappedFile(const std::filesystem::path& path) {
  std::error_code error;
  const std::size_t size = std::filesystem::file_size(path, error);
  if (error) fail<FileError>("cannot read: {}", error.message());
  const auto mapping = std::make_shared<Mapping>(path, size);
  start_ = {mapping, mapping->start.get()};
  size_ = static_cast<i64>(size);
}

Array MappedFile::array_at(i64 offset, DType dtype, const Dims& shape, bool swap_bytes) const {
  const i64 claimed = checked_product(element_count(shape), size_of(dtype));
  if (offset < 0 || claimed > size_ - offset) {
    fail<FileError>("truncated: its header claims {} bytes of data, but {} follow", claimed,
                    offset < 0 ? size_ : std::max<i64>(size_ - offset, 0));
  }
  std::byte* first = static_cast<std::byte*>(start_.get()) + offset;
  const View stored = View(Memory::host, first, dtype, shape).read_only();
  swap_bytes &= size_of(dtype) > 1;
  if (!swap_bytes && offset % size_of(dtype) == 0) return {stored, start_};
  Array copy = copy_of(stored);
  if (swap_bytes) swap_byte_order(copy);
  return copy;
}

Array writable(const Array& dense) { return dense.is_read_only() ? copy_of(dense) : dense; }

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
  // A system call that is given the lost pages of a mapping raises no signal.
  if (errno == EFAULT) fail<FileError>("cannot {}: the input was shortened while in use", action);
  fail<FileError>("cannot {}: {}", action, std::generic_category().message(errno));
}

}  // namespace voxpace::io
