#ifndef _WIN32

#include "core/system/system.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __APPLE__
#include <sys/sysctl.h>
#endif

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <string_view>

namespace voxpace {
namespace fs = std::filesystem;
namespace {

/// What follows `key` and a colon in one of Linux's files of facts.
std::optional<std::string> fact(const char* file, std::string_view key) {
  std::ifstream facts(file);
  for (std::string line; std::getline(facts, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with(key) && colon != std::string::npos) return line.substr(colon + 2);
  }
  return std::nullopt;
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

}  // namespace

void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] i64 bytes) {
#ifdef MADV_HUGEPAGE
  madvise(memory, static_cast<std::size_t>(bytes), MADV_HUGEPAGE);
#endif
}

i64 host_memory_bytes() { return i64{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE); }

i64 usable_memory_bytes() {
  const auto available = fact("/proc/meminfo", "MemAvailable");
  const i64 memory =
      std::min<i64>(available ? std::stoll(*available) * KiB : host_memory_bytes(), control_group_limit());
  rlimit data{};
  getrlimit(RLIMIT_DATA, &data);
  return static_cast<i64>(std::min<u64>(memory, data.rlim_cur));
}

std::string processor_name() {
#ifdef __APPLE__
  std::array<char, 128> name{};
  std::size_t size = name.size() - 1;
  if (sysctlbyname("machdep.cpu.brand_string", name.data(), &size, nullptr, 0) == 0) return name.data();
#endif
  return fact("/proc/cpuinfo", "model name").value_or("CPU");
}

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr) return std::nullopt;
  return value;
}

void set_environment(const char* name, const std::string& value) {
  setenv(name, value.c_str(), /*overwrite=*/1);
}

bool is_private_folder(const fs::path& folder) {
  struct stat facts{};
  return stat(folder.c_str(), &facts) == 0 && facts.st_uid == geteuid() && (facts.st_mode & S_IWOTH) == 0;
}

bool is_forked_child() {
  static std::atomic<bool> forked = false;
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { forked = true; });
  return forked;
}

void* SharedLibrary::load(const fs::path& name) { return dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL); }

void* SharedLibrary::find(const char* symbol) const { return dlsym(handle_, symbol); }

}  // namespace voxpace

#endif
