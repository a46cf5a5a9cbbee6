#pragma once

// What we need from the operating system, with files.hpp and console.hpp. The folders posix/ and windows/
// define what differs.

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "core/numbers.hpp"

namespace voxpace {

/// Uninitialised memory, aligned for any vector load.
std::shared_ptr<void> allocate_on_heap(i64 bytes);

/// Where host arrays get such memory.
std::shared_ptr<void> allocate_host(i64 bytes);

/// Points allocate_host elsewhere. Call it while no other thread works.
void set_host_allocator(std::shared_ptr<void> (*allocate)(i64 bytes));

/// Asks for large pages, where the system gives them on request.
void prefer_huge_pages(void* memory, i64 bytes);

i64 host_memory_bytes();

/// What this process could still take, within the limits of its container or batch job.
i64 usable_memory_bytes();

std::string processor_name();

/// An environment variable, if it is set.
std::optional<std::string> environment(const char* name);

void set_environment(const char* name, const std::string& value);

/// Whether the folder exists, belongs to this user and cannot be written by everyone.
bool is_private_folder(const std::filesystem::path& folder);

/// Whether this process was forked from one that had already asked. Neither threads nor GPU drivers
/// survive a fork, so ask before starting either.
bool is_forked_child();

/// A library loaded at run time. It is never unloaded, as drivers do not survive that.
class SharedLibrary {
 public:
  /// Empty if the library is missing or cannot be loaded.
  static std::optional<SharedLibrary> open(const std::filesystem::path& name);

  /// Points `function` at a symbol. Throws DeviceError if the library lacks it.
  template <class Function>
  void bind(Function*& function, const char* symbol) const {
    function = reinterpret_cast<Function*>(address_of(symbol));
  }

 private:
  SharedLibrary(void* handle, std::string name) : handle_(handle), name_(std::move(name)) {}
  void* address_of(const char* symbol) const;
  /// These two give null on failure.
  static void* load(const std::filesystem::path& name);
  void* find(const char* symbol) const;

  void* handle_;
  std::string name_;
};

}  // namespace voxpace
