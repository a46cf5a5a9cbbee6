#include "core/system/system.hpp"

#include <atomic>
#include <cstdlib>
#include <fstream>
#include <new>

#include "core/fail.hpp"

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#endif

namespace voxpace {
namespace {

class HostIsFull : public std::bad_alloc {
 public:
  explicit HostIsFull(i64 bytes)
      : message_(fmt::format("the host has no memory for an array of {} bytes", bytes)) {}
  const char* what() const noexcept override { return message_.what(); }

 private:
  std::runtime_error message_;  // a string that is copied without throwing
};

}  // namespace

std::shared_ptr<void> allocate_on_heap(i64 bytes) {
  constexpr i64 cache_line = 64;
  constexpr i64 huge_page = 2 * MiB;
  const bool large = bytes >= 2 * huge_page;
  const auto alignment = static_cast<std::align_val_t>(large ? huge_page : cache_line);
  void* memory = ::operator new(static_cast<std::size_t>(bytes), alignment, std::nothrow);
  if (memory == nullptr) throw HostIsFull(bytes);
#ifdef MADV_HUGEPAGE
  // Faulting in small pages costs more than most operations do.
  if (large) madvise(memory, static_cast<std::size_t>(bytes), MADV_HUGEPAGE);
#endif
  return {memory, [alignment](void* block) { ::operator delete(block, alignment); }};
}

std::string processor_name() {
  std::ifstream facts("/proc/cpuinfo");
  for (std::string line; std::getline(facts, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "CPU";
}

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr) return std::nullopt;
  return value;
}

#ifdef _WIN32

i64 host_memory_bytes() {
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof(status);
  GlobalMemoryStatusEx(&status);
  return static_cast<i64>(status.ullTotalPhys);
}

// Windows gives each user a private cache folder.
bool is_private_folder(const std::filesystem::path& /*folder*/) { return true; }

bool is_forked_child() { return false; }

namespace {

void* load_library(const std::filesystem::path& name) {
  return LoadLibraryExW(name.c_str(), nullptr, name.is_absolute() ? LOAD_WITH_ALTERED_SEARCH_PATH : 0);
}

void* find_symbol(void* library, const char* symbol) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library), symbol));
}

}  // namespace

#else

i64 host_memory_bytes() { return i64{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE); }

bool is_private_folder(const std::filesystem::path& folder) {
  struct stat facts{};
  return stat(folder.c_str(), &facts) == 0 && facts.st_uid == geteuid() && (facts.st_mode & S_IWOTH) == 0;
}

bool is_forked_child() {
  static std::atomic<bool> forked = false;
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { forked = true; });
  return forked;
}

namespace {

void* load_library(const std::filesystem::path& name) { return dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL); }

void* find_symbol(void* library, const char* symbol) { return dlsym(library, symbol); }

}  // namespace

#endif

std::optional<SharedLibrary> SharedLibrary::open(const std::filesystem::path& name) {
  void* handle = load_library(name);
  if (handle == nullptr) return std::nullopt;
  return SharedLibrary(handle, name.string());
}

void* SharedLibrary::address_of(const char* symbol) const {
  void* address = find_symbol(handle_, symbol);
  if (address == nullptr) fail<DeviceError>("{} is too old: it has no {}", name_, symbol);
  return address;
}

}  // namespace voxpace
