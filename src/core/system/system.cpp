#include "core/system/system.hpp"

#include <new>
#include <stdexcept>

#include "core/fail.hpp"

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

std::shared_ptr<void> (*host_allocator)(i64 bytes) = allocate_on_heap;

}  // namespace

std::shared_ptr<void> allocate_on_heap(i64 bytes) {
  constexpr i64 cache_line = 64;
  constexpr i64 huge_page = 2 * MiB;
  const bool large = bytes >= 2 * huge_page;
  const auto alignment = static_cast<std::align_val_t>(large ? huge_page : cache_line);
  void* memory = ::operator new(static_cast<std::size_t>(bytes), alignment, std::nothrow);
  if (memory == nullptr) throw HostIsFull(bytes);
  // Faulting in small pages costs more than most operations do.
  if (large) prefer_huge_pages(memory, bytes);
  return {memory, [alignment](void* block) { ::operator delete(block, alignment); }};
}

std::shared_ptr<void> allocate_host(i64 bytes) { return host_allocator(bytes); }

void set_host_allocator(std::shared_ptr<void> (*allocate)(i64 bytes)) { host_allocator = allocate; }

std::optional<SharedLibrary> SharedLibrary::open(const std::filesystem::path& name) {
  void* handle = load(name);
  if (handle == nullptr) return std::nullopt;
  return SharedLibrary(handle, name.string());
}

void* SharedLibrary::address_of(const char* symbol) const {
  void* address = find(symbol);
  if (address == nullptr) fail<DeviceError>("{} is too old: it has no {}", name_, symbol);
  return address;
}

}  // namespace voxpace
