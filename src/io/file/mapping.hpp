#pragma once

// Files as memory. Failures are FileErrors that give the cause but not the name.

#include <filesystem>
#include <string_view>

#include "core/numbers.hpp"
#include "voxpace/array.hpp"

namespace voxpace::io {

/// A file whose pages are read when they are touched.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);

  i64 size() const { return size_; }
  std::string_view bytes() const {
    return {static_cast<const char*>(start_.get()), static_cast<std::size_t>(size_)};
  }
  /// The array that starts at a byte, which may outlive this object. It is read-only, unless it had to be
  /// copied to align it or swap its bytes.
  Array array_at(i64 offset, DType dtype, const Dims& shape, bool swap_bytes) const;

 private:
  std::shared_ptr<void> start_;
  i64 size_ = 0;
};

/// The name of the file that is mapped at an address, or null. For the handler of SIGBUS, which is how a
/// file that has shrunk, or a failing disk, shows.
const char* file_mapped_at(const void* address) noexcept;

/// The array itself, or a copy if it is read-only.
Array writable(const Array& dense);

/// Changes the byte order of a dense array.
void swap_byte_order(const View& values);

/// Throws unless a file could hold `claimed` bytes of data when compressed by `best_ratio`.
void require_room(i64 claimed, i64 file_bytes, i64 best_ratio);

inline constexpr i64 best_deflate_ratio = 1032;

/// Throws "cannot <action>: <what errno says>".
[[noreturn]] void fail_by_errno(std::string_view action);

}  // namespace voxpace::io
