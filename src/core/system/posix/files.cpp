#ifndef _WIN32

#include "core/system/files.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <string>
#include <utility>

namespace voxpace {
namespace fs = std::filesystem;
namespace {

/// Closes a descriptor, which may be -1, and leaves errno as it is.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    const int error = errno;
    if (is_open()) close(number_);
    errno = error;
  }

  bool is_open() const { return number_ >= 0; }
  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

std::shared_ptr<void> map(int descriptor, i64 bytes, int protection, int sharing) {
  const auto size = static_cast<std::size_t>(bytes);
  void* start = mmap(nullptr, size, protection, sharing, descriptor, 0);
  if (start == MAP_FAILED) return nullptr;
  return {start, [size](void* address) { munmap(address, size); }};
}

bool reserve(int descriptor, i64 bytes) {
#ifdef __APPLE__
  fstore_t wanted{.fst_flags = F_ALLOCATEALL, .fst_posmode = F_PEOFPOSMODE, .fst_length = bytes};
  return fcntl(descriptor, F_PREALLOCATE, &wanted) != -1 && ftruncate(descriptor, bytes) == 0;
#else
  errno = posix_fallocate(descriptor, 0, bytes);
  return errno == 0;
#endif
}

}  // namespace

OpenFile open_file(const fs::path& path, const char* mode) {
  return OpenFile(std::fopen(path.c_str(), mode));
}

int open_descriptor_at(const fs::path& path, i64 start) {
  Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file.is_open() && lseek(file.get(), start, SEEK_SET) == start ? file.release() : -1;
}

i64 seek_file(std::FILE* file, i64 offset, int origin) {
  return fseeko(file, offset, origin) == 0 ? ftello(file) : -1;
}

std::shared_ptr<void> map_file(std::FILE* file, i64 bytes) {
  return map(fileno(file), bytes, PROT_READ, MAP_PRIVATE);
}

std::shared_ptr<void> allocate_in_file(const fs::path& folder, i64 bytes) {
  std::string name = folder / ".voxpace-XXXXXX";
  const Descriptor file(mkstemp(name.data()));
  if (!file.is_open()) return nullptr;
  unlink(name.c_str());
  // Without its space reserved, a full disk would be a SIGBUS in the middle of the work.
  return reserve(file.get(), bytes) ? map(file.get(), bytes, PROT_READ | PROT_WRITE, MAP_SHARED) : nullptr;
}

fs::path temporary_folder_on_disk() { return "/var/tmp"; }

bool is_device(const fs::path& path) {
  std::error_code missing;
  return fs::is_other(path, missing);
}

bool create_file(const fs::path& name, FunctionRef<void(const fs::path&)> fill) {
#ifdef O_TMPFILE
  const Descriptor unnamed(open(name.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666));
  const fs::path handle = "/proc/self/fd/" + std::to_string(unnamed.get());
  if (unnamed.is_open() && access(handle.c_str(), W_OK) == 0) {
    fill(handle);
    return linkat(AT_FDCWD, handle.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
  }
#endif
  fill(name);
  return true;
}

void copy_access(const fs::path& model, const fs::path& file) {
  struct stat facts{};
  if (stat(model.c_str(), &facts) != 0) return;
  // Only root can give a file away, and only a member can give it to a group.
  const bool has_group = chown(file.c_str(), facts.st_uid, facts.st_gid) == 0 ||
                         chown(file.c_str(), static_cast<uid_t>(-1), facts.st_gid) == 0;
  const mode_t only_for_group = S_IRWXG & ~(facts.st_mode << 3);
  chmod(file.c_str(), facts.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO) & ~(has_group ? 0 : only_for_group));
}

bool flush_to_disk(const fs::path& file) {
  const Descriptor opened(open(file.c_str(), O_WRONLY | O_CLOEXEC));
  if (!opened.is_open()) return false;
#ifdef F_FULLFSYNC
  // On macOS, fsync leaves the data in the drive's own cache.
  if (fcntl(opened.get(), F_FULLFSYNC) == 0) return true;
#endif
  // EINVAL is a file system that has nothing to flush.
  return fsync(opened.get()) == 0 || errno == EINVAL;
}

bool replace_file(const fs::path& from, const fs::path& to) {
  return std::rename(from.c_str(), to.c_str()) == 0;
}

fs::path real_path(const fs::path& path) {
  fs::path place = fs::absolute(path);
  while (fs::is_symlink(place)) place = place.parent_path() / fs::read_symlink(place);
  return fs::weakly_canonical(place);
}

fs::path comparable_name(const fs::path& path) {
  std::string name = path;
#ifdef __APPLE__
  std::ranges::transform(name, name.begin(),
                         [](char each) { return each >= 'a' && each <= 'z' ? each - 'a' + 'A' : each; });
#endif
  return name;
}

}  // namespace voxpace

#endif
