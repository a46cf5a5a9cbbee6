#include "storage/atomic_file.hpp"

#ifdef _WIN32
#include <io.h>
#else
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#endif

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <fstream>
#include <memory>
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

/// Writes a file that has no name until it is whole, so that not even SIGKILL leaves a part of it. False,
/// with nothing written, if the system or the folder has no such files.
bool write_unnamed([[maybe_unused]] const fs::path& name, [[maybe_unused]] const fs::path& shown,
                   [[maybe_unused]] FunctionRef<void(const fs::path&)> write) {
#ifdef __linux__
  const fs::path folder = name.has_parent_path() ? name.parent_path() : ".";
  const int descriptor = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  if (descriptor < 0) return false;
  const std::unique_ptr<const int, void (*)(const int*)> closer(&descriptor,
                                                                [](const int* each) { close(*each); });
  const fs::path handle = fmt::format("/proc/self/fd/{}", descriptor);
  if (access(handle.c_str(), W_OK) != 0) return false;
  write(handle);
  if (linkat(AT_FDCWD, handle.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0)
    fail_to_write(shown, last_error());
  return true;
#else
  return false;
#endif
}

/// A rename asks only the folder's permission, so it would replace a protected file.
void require_writable(const fs::path& path, fs::perms permissions) {
  if ((permissions & fs::perms::owner_write) == fs::perms::none)
    fail_to_write(path, std::make_error_code(std::errc::permission_denied));
  if (!std::ofstream(path, std::ios::app)) fail_to_write(path, last_error());
}

/// Lets the same people use `file` as may use `model`, or else fewer.
void copy_access([[maybe_unused]] const fs::path& model, [[maybe_unused]] const fs::path& file) {
#ifndef _WIN32
  struct stat facts{};
  if (stat(model.c_str(), &facts) != 0) return;
  // Only root can give a file away, and only a member can give it to a group.
  const bool has_group = chown(file.c_str(), facts.st_uid, facts.st_gid) == 0 ||
                         chown(file.c_str(), static_cast<uid_t>(-1), facts.st_gid) == 0;
  const mode_t only_for_group = S_IRWXG & ~(facts.st_mode << 3);
  chmod(file.c_str(), facts.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO) & ~(has_group ? 0 : only_for_group));
#endif
}

void flush_to_disk(const fs::path& file, const fs::path& shown) {
#ifdef _WIN32
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> opened(_wfopen(file.c_str(), L"ab"), std::fclose);
  const bool is_flushed = opened && _commit(_fileno(opened.get())) == 0;
#else
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> opened(std::fopen(file.c_str(), "ab"), std::fclose);
  // EINVAL is a file system that has nothing to flush.
  const bool is_flushed = opened && (fsync(fileno(opened.get())) == 0 || errno == EINVAL);
#endif
  if (!is_flushed) fail_to_write(shown, last_error());
}

}  // namespace

fs::path follow_links(fs::path path) {
  while (fs::is_symlink(path)) path = path.parent_path() / fs::read_symlink(path);
  return path;
}

void check_output_place(const fs::path& path) {
  std::error_code error;
  const fs::file_status existing = fs::status(path, error);
  if (!fs::status_known(existing)) fail_to_write(path, error);
  if (fs::is_directory(existing)) fail_to_write(path, std::make_error_code(std::errc::is_a_directory));
  if (fs::is_regular_file(existing)) require_writable(path, existing.permissions());
  if (!fs::exists(existing) && !fs::is_directory(fs::absolute(follow_links(path)).parent_path()))
    fail<FileError>("{}: cannot write: its folder does not exist", path.string());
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
  if (fs::exists(existing) && !fs::is_regular_file(existing)) {
    write(path);
    return;
  }
  const fs::path target = fs::exists(existing) ? fs::canonical(path) : follow_links(path);
  const auto fill = [&](const fs::path& file) {
    if (!std::ofstream(file)) fail_to_write(path, last_error());
    if (fs::exists(existing)) copy_access(target, file);
    write(file);
    if (sync == Sync::yes) flush_to_disk(file, path);
  };
  const Temporary temporary(target);
  if (!write_unnamed(temporary.path(), path, fill)) fill(temporary.path());
  fs::rename(temporary.path(), target, error);
  if (error) fail_to_write(path, error);
}

void write_atomically(const fs::path& path, std::initializer_list<std::span<const std::byte>> parts,
                      Sync sync) {
  const auto write = [&](const fs::path& temporary) {
    std::ofstream file(temporary, std::ios::binary);
    for (const auto& part : parts) {
      file.write(reinterpret_cast<const char*>(part.data()), static_cast<std::streamsize>(part.size()));
    }
    file.close();
    if (!file) fail_to_write(path, last_error());
  };
  write_atomically(path, write, sync);
}

}  // namespace voxpace
