#include "io/file/spill.hpp"

#include <atomic>
#include <cerrno>
#include <system_error>

#include "core/fail.hpp"
#include "core/system/files.hpp"
#include "core/system/system.hpp"
#include "core/system/utf8_path.hpp"

namespace voxpace::io {
namespace fs = std::filesystem;
namespace {

constexpr i64 smallest_spill = 16 * MiB;

fs::path spill_folder;
/// In arrays large enough to spill.
std::atomic<i64> heap_bytes = 0;

std::shared_ptr<void> allocate_or_spill(i64 bytes) {
  if (bytes < smallest_spill) return allocate_on_heap(bytes);
  static const i64 usable = usable_memory_bytes();
  // A quarter is left for small arrays and the pages of mapped files, unless the disk has no room.
  if (bytes > usable / 4 * 3 - heap_bytes) {
    if (std::shared_ptr<void> memory = allocate_in_file(spill_folder, bytes)) return memory;
    if (const int error = errno; bytes > usable - heap_bytes) {
      fail<FileError>("{} bytes of working data fit neither in memory nor in {}: {}", bytes,
                      spill_folder.string(), std::generic_category().message(error));
    }
  }
  const std::shared_ptr<void> memory = allocate_on_heap(bytes);
  heap_bytes += bytes;
  return {memory.get(), [memory, bytes](void*) { heap_bytes -= bytes; }};
}

void spill_into(const fs::path& folder) {
  spill_folder = folder;
  set_host_allocator(allocate_or_spill);
}

}  // namespace

void spill_to_temporary_folder() {
  const std::string chosen = environment("TMPDIR").value_or("");
  spill_into(chosen.empty() ? temporary_folder_on_disk() : utf8_path(chosen));
}

void spill_beside(const fs::path& output) {
  spill_into(output.has_parent_path() ? output.parent_path() : ".");
}

}  // namespace voxpace::io
