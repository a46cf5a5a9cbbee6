#include "core/atomic_file.hpp"

#include <cerrno>
#include <fstream>
#include <random>
#include <system_error>

#include "core/fail.hpp"

namespace voxpace {
namespace fs = std::filesystem;
namespace {

[[noreturn]] void fail_to_write(const fs::path& path, const std::error_code& cause) {
  fail<FileError>("{}: cannot write: {}", path.string(), cause.message());
}

std::error_code last_error() { return {errno, std::generic_category()}; }

}  // namespace

void write_atomically(const fs::path& path, FunctionRef<void(const fs::path&)> write) {
  std::error_code error;
  const fs::file_status existing = fs::status(path, error);
  // A rename would replace a device or a pipe, such as /dev/stdout, with a file.
  if (fs::exists(existing) && !fs::is_regular_file(existing)) {
    write(path);
    return;
  }
  // Write through a symbolic link rather than over it.
  const fs::path target = fs::exists(existing) ? fs::canonical(path) : path;
  fs::path temporary = target.parent_path() / fmt::format(".{:08x}-", std::random_device{}());
  temporary += path.filename();
  if (!std::ofstream(temporary)) fail_to_write(path, last_error());
  try {
    if (fs::exists(existing))
      fs::permissions(temporary, existing.permissions() | fs::perms::owner_write, error);
    write(temporary);
    fs::rename(temporary, target, error);
    if (error) fail_to_write(path, error);
  } catch (...) {
    fs::remove(temporary, error);
    throw;
  }
}

void write_atomically(const fs::path& path, std::initializer_list<std::span<const std::byte>> parts) {
  write_atomically(path, [&](const fs::path& temporary) {
    std::ofstream file(temporary, std::ios::binary);
    for (const auto& part : parts) {
      file.write(reinterpret_cast<const char*>(part.data()), static_cast<std::streamsize>(part.size()));
    }
    file.close();
    if (!file) fail_to_write(path, last_error());
  });
}

}  // namespace voxpace
