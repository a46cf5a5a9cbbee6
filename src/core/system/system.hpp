#pragma once

// What we need from the operating system.

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "core/numbers.hpp"

namespace voxpace {

/// Uninitialised memory, aligned for any vector load.
std::shared_ptr<void> allocate_on_heap(i64 bytes);

/// Where host arrays get such memory. A program may point it elsewhere before it starts any work.
inline std::shared_ptr<void> (*allocate_host)(i64 bytes) = allocate_on_heap;

i64 host_memory_bytes();

std::string processor_name();

/// An environment variable, if it is set.
std::optional<std::string> environment(const char* name);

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

  void* handle_;
  std::string name_;
};

}  // namespace voxpace
