#include "storage/atomic_file.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <random>
#include <system_error>

#include "core/fail.hpp"
#include "core/system/files.hpp"
#include "core/system/utf8_path.hpp"

namespace voxpace {
namespace fs = std::filesystem;
namespace {

[[noreturn]] void fail_to_write(const fs::path& path, const std::error_code& cause) {
  fail<FileError>("{}: cannot write: {}", utf8_text(path), cause.message());
}

std::error_code last_error() { return {errno, std::generic_category()}; }

/// The temporary files of the writes under way, where a signal handler can find them.
std::array<std::atomic<const fs::path*>, 256> unfinished{};

void replace_unfinished(const fs::path* from, const fs::path* to) {
  for (auto& entry : unfinished) {
    if (const fs::path* expected = from; entry.compare_exchange_strong(expected, to)) return;
  }
}

/// A name beside `target`. Whatever still has that name at the end is removed.
class Temporary {
 public:
  explicit Temporary(const fs::path& target)
      : path_(target.parent_path() / fmt::format(".voxpace-{:08x}", std::random_device{}())) {
    replace_unfinished(nullptr, &path_);
  }
  Temporary(const Temporary&) = delete;
  Temporary& operator=(const Temporary&) = delete;
  ~Temporary() {
    std::error_code ignored;
    fs::remove(path_, ignored);
    replace_unfinished(&path_, nullptr);
  }

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

/// A rename asks only the folder's permission, so it would replace a protected file.
void require_writable(const fs::path& path, fs::perms permissions) {
  if ((permissions & fs::perms::owner_write) == fs::perms::none)
    fail_to_write(path, std::make_error_code(std::errc::permission_denied));
  if (!open_file(path, "ab")) fail_to_write(path, last_error());
}

}  // namespace

void check_output_place(const fs::path& path) {
  if (is_device(path)) return;
  std::error_code error;
  const fs::file_status existing = fs::status(path, error);
  if (!fs::status_known(existing)) fail_to_write(path, error);
  if (fs::is_directory(existing)) fail_to_write(path, std::make_error_code(std::errc::is_a_directory));
  if (fs::is_regular_file(existing)) require_writable(path, existing.permissions());
  if (!fs::exists(existing) && !fs::is_directory(real_path(path).parent_path()))
    fail<FileError>("{}: cannot write: its folder does not exist", utf8_text(path));
}

void remove_unfinished_file() noexcept {
  std::error_code ignored;
  for (auto& entry : unfinished) {
    if (const fs::path* path = entry.exchange(nullptr)) fs::remove(*path, ignored);
  }
}

void write_atomically(const fs::path& path, FunctionRef<void(const fs::path&)> write, Sync sync) {
  check_output_place(path);
  std::error_code error;
  const fs::file_status existing = fs::status(path, error);
  // A rename would replace a device or a pipe, such as /dev/stdout, with a file.
  if (is_device(path)) {
    write(path);
    return;
  }
  const fs::path target = real_path(path);
  const auto fill = [&](const fs::path& file) {
    if (!open_file(file, "wb")) fail_to_write(path, last_error());
    if (fs::exists(existing)) copy_access(target, file);
    write(file);
    if (sync == Sync::yes && !flush_to_disk(file)) fail_to_write(path, last_error());
  };
  const Temporary temporary(target);
  if (!create_file(temporary.path(), fill) || !replace_file(temporary.path(), target))
    fail_to_write(path, last_error());
}

void write_atomically(const fs::path& path, std::initializer_list<std::span<const std::byte>> parts,
                      Sync sync) {
  const auto write = [&](const fs::path& temporary) {
    OpenFile file = open_file(temporary, "wb");
    const auto put = [&](std::span<const std::byte> part) {
      return part.empty() || std::fwrite(part.data(), part.size(), 1, file.get()) == 1;
    };
    if (!file || !std::ranges::all_of(parts, put) || std::fclose(file.release()) != 0)
      fail_to_write(path, last_error());
  };
  write_atomically(path, write, sync);
}

}  // namespace voxpace
