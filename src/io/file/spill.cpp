#include "io/file/spill.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <system_error>

#include "core/fail.hpp"
#include "core/system/system.hpp"

namespace voxpace::io {
namespace fs = std::filesystem;
namespace {

constexpr i64 smallest_spill = 16 * MiB;

fs::path spill_folder;
/// In arrays large enough to spill.
std::atomic<i64> heap_bytes = 0;

i64 available_memory() {
  std::ifstream facts("/proc/meminfo");
  constexpr std::string_view key = "MemAvailable:";
  for (std::string line; std::getline(facts, line);) {
    if (line.starts_with(key)) return std::stoll(line.substr(key.size())) * KiB;
  }
  return host_memory_bytes();
}

/// The least limit of this process's control groups, as a container or a batch system sets them.
i64 control_group_limit() {
  i64 least = std::numeric_limits<i64>::max();
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool is_version_2 = line.starts_with("0::");
    if (!is_version_2 && line.find(":memory:") == std::string::npos) continue;
    const fs::path root = is_version_2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    for (fs::path group = fs::path(line.substr(line.find('/'))).relative_path();;
         group = group.parent_path()) {
      std::ifstream file(root / group / (is_version_2 ? "memory.max" : "memory.limit_in_bytes"));
      if (i64 limit = 0; file >> limit) least = std::min(least, limit);
      if (group.empty()) break;
    }
  }
  return least;
}

i64 usable_memory() {
  rlimit data{};
  getrlimit(RLIMIT_DATA, &data);
  const i64 memory = std::min(available_memory(), control_group_limit());
  return static_cast<i64>(std::min<u64>(memory, data.rlim_cur));
}

std::shared_ptr<void> allocate_in_file(i64 bytes) {
  const auto refuse = [&](int error) {
    fail<FileError>("{} bytes of working data fit neither in memory nor in {}: {}", bytes,
                    spill_folder.string(), std::generic_category().message(error));
  };
  std::string name = spill_folder / ".voxpace-XXXXXX";
  const int descriptor = mkstemp(name.data());
  if (descriptor < 0) refuse(errno);
  unlink(name.c_str());
  const auto size = static_cast<std::size_t>(bytes);
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  // Without its space reserved, a full disk would be a SIGBUS in the middle of the work.
  const int error = start == MAP_FAILED ? errno : posix_fallocate(descriptor, 0, bytes);
  close(descriptor);
  if (start == MAP_FAILED) refuse(error);
  std::shared_ptr<void> memory(start, [size](void* address) { munmap(address, size); });
  if (error != 0) refuse(error);
  return memory;
}

std::shared_ptr<void> allocate_or_spill(i64 bytes) {
  if (bytes < smallest_spill) return allocate_on_heap(bytes);
  static const i64 usable = usable_memory();
  // A quarter is left for small arrays and the pages of mapped files, unless the disk has no room.
  try {
    if (bytes > usable / 4 * 3 - heap_bytes) return allocate_in_file(bytes);
  } catch (const FileError&) {
    if (bytes > usable - heap_bytes) throw;
  }
  const std::shared_ptr<void> memory = allocate_on_heap(bytes);
  heap_bytes += bytes;
  return {memory.get(), [memory, bytes](void*) { heap_bytes -= bytes; }};
}

void spill_into(const fs::path& folder) {
  spill_folder = folder;
  allocate_host = allocate_or_spill;
}

}  // namespace

void spill_to_temporary_folder() {
  // On many systems /tmp is itself in memory.
  const std::string chosen = environment("TMPDIR").value_or("");
  spill_into(chosen.empty() ? "/var/tmp" : chosen);
}

void spill_beside(const fs::path& output) {
  spill_into(output.has_parent_path() ? output.parent_path() : ".");
}

}  // namespace voxpace::io
