#ifdef _WIN32

#include "core/system/system.hpp"

#include <algorithm>
#include <array>

#include "core/system/utf8_path.hpp"
#include "core/system/windows/api.hpp"

namespace voxpace {
namespace fs = std::filesystem;
namespace {

MEMORYSTATUSEX memory_status() {
  MEMORYSTATUSEX status{.dwLength = sizeof(status)};
  GlobalMemoryStatusEx(&status);
  return status;
}

}  // namespace

// Windows has them only for accounts with a special right.
void prefer_huge_pages(void* /*memory*/, i64 /*bytes*/) {}

i64 host_memory_bytes() { return static_cast<i64>(memory_status().ullTotalPhys); }

i64 usable_memory_bytes() {
  const MEMORYSTATUSEX status = memory_status();
  u64 usable = std::min(status.ullAvailPhys, status.ullAvailPageFile);
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION job{};
  if (QueryInformationJobObject(nullptr, JobObjectExtendedLimitInformation, &job, sizeof(job), nullptr)) {
    const DWORD limits = job.BasicLimitInformation.LimitFlags;
    if (limits & JOB_OBJECT_LIMIT_PROCESS_MEMORY) usable = std::min<u64>(usable, job.ProcessMemoryLimit);
    if (limits & JOB_OBJECT_LIMIT_JOB_MEMORY) usable = std::min<u64>(usable, job.JobMemoryLimit);
  }
  return static_cast<i64>(usable);
}

std::string processor_name() {
  std::array<char, 128> name{};
  DWORD size = sizeof(name);
  const LSTATUS status = RegGetValueA(HKEY_LOCAL_MACHINE, R"(HARDWARE\DESCRIPTION\System\CentralProcessor\0)",
                                      "ProcessorNameString", RRF_RT_REG_SZ, nullptr, name.data(), &size);
  const std::string padded = status == ERROR_SUCCESS ? name.data() : "CPU";
  return padded.substr(0, padded.find_last_not_of(' ') + 1);
}

// getenv would give the system's code page, and not UTF-8.
std::optional<std::string> environment(const char* name) {
  const fs::path wide_name = name;
  std::wstring value(GetEnvironmentVariableW(wide_name.c_str(), nullptr, 0), L'\0');
  if (value.empty()) return std::nullopt;
  value.resize(GetEnvironmentVariableW(wide_name.c_str(), value.data(), static_cast<DWORD>(value.size())));
  return utf8_text(value);
}

void set_environment(const char* name, const std::string& value) {
  SetEnvironmentVariableW(fs::path(name).c_str(), utf8_path(value).c_str());
}

// Windows gives each user a private cache folder.
bool is_private_folder(const fs::path& /*folder*/) { return true; }

bool is_forked_child() { return false; }

// By default Windows would also look in the current folder, which may hold anyone's files.
void* SharedLibrary::load(const fs::path& name) {
  // A POSIX folder such as /usr/local would be at the top of the current drive, where any user can make it.
  if (name.native().starts_with(L'/') && !name.native().starts_with(L"//")) return nullptr;
  if (!name.has_parent_path()) return LoadLibraryExW(name.c_str(), nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  return LoadLibraryExW(fs::absolute(name).make_preferred().c_str(), nullptr,
                        LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR);
}

void* SharedLibrary::find(const char* symbol) const {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle_), symbol));
}

}  // namespace voxpace

#endif
