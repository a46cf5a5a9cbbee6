#ifdef _WIN32

#include "core/system/files.hpp"

#include <fcntl.h>
#include <io.h>

#include <cerrno>
#include <cstdint>
#include <random>
#include <string>
#include <system_error>
#include <vector>

#include "core/system/windows/api.hpp"

namespace voxpace {
namespace fs = std::filesystem;
namespace {

using Handle = std::shared_ptr<void>;

/// Passes on the result of a Windows call, and sets errno if that is a failure.
template <class Result>
Result with_errno(Result result) {
  if (result) return result;
  const auto error = std::system_category().default_error_condition(static_cast<int>(GetLastError()));
  errno = error.category() == std::generic_category() ? error.value() : EIO;
  return result;
}

/// Null on failure. Others may read, write, rename and remove the file meanwhile, as on other systems.
HANDLE open_shared(const fs::path& path, DWORD access, DWORD creation, DWORD flags = FILE_ATTRIBUTE_NORMAL) {
  constexpr DWORD sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
  const HANDLE file = CreateFileW(path.c_str(), access, sharing, nullptr, creation, flags, nullptr);
  return with_errno(file == INVALID_HANDLE_VALUE ? nullptr : file);
}

Handle owned(HANDLE handle) { return handle == nullptr ? nullptr : Handle(handle, CloseHandle); }

int descriptor_of(HANDLE file, int flags) {
  if (file == nullptr) return -1;
  const int descriptor = _open_osfhandle(reinterpret_cast<std::intptr_t>(file), flags | _O_NOINHERIT);
  if (descriptor < 0) CloseHandle(file);
  return descriptor;
}

/// The file stays open as long as the view: Windows can put off the removal of an open file, but refuses to
/// remove one that is only mapped.
std::shared_ptr<void> map(const Handle& file, i64 bytes, DWORD protection, DWORD access) {
  const Handle section = owned(with_errno(CreateFileMappingW(
      file.get(), nullptr, protection, static_cast<DWORD>(bytes >> 32), static_cast<DWORD>(bytes), nullptr)));
  if (!section) return nullptr;
  void* start = with_errno(MapViewOfFile(section.get(), access, 0, 0, static_cast<SIZE_T>(bytes)));
  if (start == nullptr) return nullptr;
  return {start, [file](void* address) { UnmapViewOfFile(address); }};
}

fs::path unused_name_in(const fs::path& folder) {
  return folder / (".voxpace-" + std::to_string(std::random_device{}()));
}

bool move(const fs::path& from, const fs::path& to, DWORD flags = 0) {
  return with_errno(MoveFileExW(from.c_str(), to.c_str(), flags));
}

/// A file that is open or mapped, as is an input that its result replaces, can be renamed but not replaced.
bool replace_in_two_steps(const fs::path& from, const fs::path& to) {
  const fs::path aside = unused_name_in(to.parent_path());
  if (!move(to, aside)) return false;
  if (!move(from, to)) {
    MoveFileExW(aside.c_str(), to.c_str(), 0);
    return false;
  }
  owned(open_shared(aside, DELETE, OPEN_EXISTING, FILE_FLAG_DELETE_ON_CLOSE));
  return true;
}

/// Empty if there is no such file, or its drive cannot tell.
fs::path final_path(const fs::path& path) {
  const Handle file = owned(open_shared(path, 0, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS));
  if (!file) return {};
  std::wstring name(GetFinalPathNameByHandleW(file.get(), nullptr, 0, 0) + 1, L'\0');
  name.resize(GetFinalPathNameByHandleW(file.get(), name.data(), static_cast<DWORD>(name.size()), 0));
  // It comes in a form that the C library does not take.
  constexpr std::wstring_view shared = LR"(\\?\UNC\)";
  constexpr std::wstring_view local = LR"(\\?\)";
  if (name.starts_with(shared)) return LR"(\\)" + name.substr(shared.size());
  return name.starts_with(local) ? name.substr(local.size()) : name;
}

}  // namespace

std::mutex& file_names_mutex() {
  static std::mutex mutex;
  return mutex;
}

OpenFile open_file(const fs::path& path, const char* mode) {
  const bool reads = mode[0] == 'r';
  const bool appends = mode[0] == 'a';
  const DWORD access = (reads || mode[1] == '+' ? GENERIC_READ : 0) | (reads ? 0 : GENERIC_WRITE);
  const DWORD creation = reads ? OPEN_EXISTING : appends ? OPEN_ALWAYS : CREATE_ALWAYS;
  const std::scoped_lock lock(file_names_mutex());
  const int descriptor = descriptor_of(open_shared(path, access, creation), appends ? _O_APPEND : 0);
  if (descriptor < 0) return nullptr;
  OpenFile file(_fdopen(descriptor, mode));
  if (!file) _close(descriptor);
  return file;
}

int open_descriptor_at(const fs::path& path, i64 start) {
  const int descriptor = descriptor_of(open_shared(path, GENERIC_READ, OPEN_EXISTING), _O_RDONLY);
  if (descriptor < 0 || _lseeki64(descriptor, start, SEEK_SET) == start) return descriptor;
  _close(descriptor);
  return -1;
}

i64 seek_file(std::FILE* file, i64 offset, int origin) {
  return _fseeki64(file, offset, origin) == 0 ? _ftelli64(file) : -1;
}

std::shared_ptr<void> map_file(std::FILE* file, i64 bytes) {
  const HANDLE self = GetCurrentProcess();
  const auto original = reinterpret_cast<HANDLE>(_get_osfhandle(_fileno(file)));
  HANDLE copy = nullptr;
  if (!with_errno(DuplicateHandle(self, original, self, &copy, 0, FALSE, DUPLICATE_SAME_ACCESS)))
    return nullptr;
  return map(owned(copy), bytes, PAGE_READONLY, FILE_MAP_READ);
}

// The mapping lengthens the file, which reserves its room.
std::shared_ptr<void> allocate_in_file(const fs::path& folder, i64 bytes) {
  const Handle file =
      owned(open_shared(unused_name_in(folder), GENERIC_READ | GENERIC_WRITE, CREATE_NEW,
                        FILE_ATTRIBUTE_TEMPORARY | FILE_ATTRIBUTE_HIDDEN | FILE_FLAG_DELETE_ON_CLOSE));
  return file ? map(file, bytes, PAGE_READWRITE, FILE_MAP_WRITE) : nullptr;
}

fs::path temporary_folder_on_disk() {
  std::error_code missing;
  const fs::path folder = fs::temp_directory_path(missing);
  return missing ? "." : folder;
}

// In full, NUL is \\.\NUL. A file on a drive can be named in that form too.
bool is_device(const fs::path& path) {
  std::error_code invalid;
  const std::wstring name = fs::absolute(path, invalid).native();
  return name.starts_with(LR"(\\.\)") && name.find(L':') == std::wstring::npos;
}

bool create_file(const fs::path& name, FunctionRef<void(const fs::path&)> fill) {
  fill(name);
  return true;
}

void copy_access(const fs::path& model, const fs::path& file) {
  DWORD size = 0;
  GetFileSecurityW(model.c_str(), DACL_SECURITY_INFORMATION, nullptr, 0, &size);
  std::vector<std::byte> rights(size);
  if (size > 0 && GetFileSecurityW(model.c_str(), DACL_SECURITY_INFORMATION, rights.data(), size, &size))
    SetFileSecurityW(file.c_str(), DACL_SECURITY_INFORMATION, rights.data());
}

bool flush_to_disk(const fs::path& file) {
  const Handle opened = owned(open_shared(file, GENERIC_WRITE, OPEN_EXISTING));
  return opened && with_errno(FlushFileBuffers(opened.get()));
}

bool replace_file(const fs::path& from, const fs::path& to) {
  // A virus scanner or an indexer may hold a file for a moment.
  constexpr int attempts = 10;
  constexpr DWORD pause_ms = 50;
  for (int attempt = 1;; ++attempt) {
    {
      const std::scoped_lock lock(file_names_mutex());
      if (move(from, to, MOVEFILE_REPLACE_EXISTING)) return true;
      const int error = errno;
      if (error == EACCES && replace_in_two_steps(from, to)) return true;
      errno = error;
    }
    if (errno != EACCES || attempt == attempts) return false;
    Sleep(pause_ms);
  }
}

fs::path real_path(const fs::path& path) {
  const fs::path place = fs::absolute(path).lexically_normal();
  if (fs::path found = final_path(place); !found.empty()) return found;
  return place.has_relative_path() ? real_path(place.parent_path()) / place.filename() : place;
}

fs::path comparable_name(const fs::path& path) {
  std::wstring name = path.native();
  const auto length = static_cast<int>(name.size());
  LCMapStringEx(LOCALE_NAME_INVARIANT, LCMAP_UPPERCASE, path.c_str(), length, name.data(), length, nullptr,
                nullptr, 0);
  return name;
}

}  // namespace voxpace

#endif
