#ifdef _WIN32

#include "core/system/console.hpp"

#include <fcntl.h>
#include <io.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "core/system/files.hpp"
#include "core/system/utf8_path.hpp"
#include "core/system/windows/api.hpp"

namespace voxpace {
namespace fs = std::filesystem;
namespace {

void (*users_clean_up)() noexcept = nullptr;
void (*users_on_lost_page)(const void*) noexcept = nullptr;

/// The console's, which outlives us.
UINT former_code_page = 0;

void restore_console() { SetConsoleOutputCP(former_code_page); }

HANDLE handle_of(std::FILE* stream) { return reinterpret_cast<HANDLE>(_get_osfhandle(_fileno(stream))); }

BOOL WINAPI clean_up_and_end(DWORD /*event*/) {
  file_names_mutex().lock();
  users_clean_up();
  restore_console();
  return TerminateProcess(GetCurrentProcess(), STATUS_CONTROL_C_EXIT);
}

LONG WINAPI on_exception(EXCEPTION_POINTERS* facts) {
  const EXCEPTION_RECORD& record = *facts->ExceptionRecord;
  if (record.ExceptionCode == EXCEPTION_IN_PAGE_ERROR)
    users_on_lost_page(reinterpret_cast<const void*>(record.ExceptionInformation[1]));
  return EXCEPTION_CONTINUE_SEARCH;
}

/// Windows's own matching also tries the short names of MS-DOS, by which *.tif would take a.tiff.
bool matches(std::wstring_view pattern, std::wstring_view name) {
  if (pattern.empty()) return name.empty();
  if (pattern[0] == L'*')
    return matches(pattern.substr(1), name) || (!name.empty() && matches(pattern, name.substr(1)));
  return !name.empty() && (pattern[0] == L'?' || pattern[0] == name[0]) &&
         matches(pattern.substr(1), name.substr(1));
}

bool has_wildcard(const fs::path& path) { return path.native().find_first_of(L"*?") != std::wstring::npos; }

/// In the order of their names. As in other shells, a wildcard does not match a leading dot.
std::vector<fs::path> files_matching(const fs::path& pattern) {
  if (!has_wildcard(pattern.relative_path())) return {pattern};
  const fs::path wanted = comparable_name(pattern.filename());
  std::vector<fs::path> found;
  for (const fs::path& folder : files_matching(pattern.parent_path())) {
    std::error_code unreadable;
    for (const auto& entry : fs::directory_iterator(folder.empty() ? "." : folder, unreadable)) {
      const fs::path name = entry.path().filename();
      if (name.native().starts_with(L'.') && !wanted.native().starts_with(L'.')) continue;
      if (matches(wanted.native(), comparable_name(name).native())) found.push_back(folder / name);
    }
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace

// The arguments are UTF-8 by the program's manifest.
void prepare_console() {
  for (std::FILE* stream : {stdout, stderr}) {
    _setmode(_fileno(stream), _O_BINARY);
    if (DWORD mode = 0; GetConsoleMode(handle_of(stream), &mode))
      SetConsoleMode(handle_of(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
  }
  former_code_page = GetConsoleOutputCP();
  SetConsoleOutputCP(CP_UTF8);
  std::atexit(restore_console);
}

// _isatty would also take NUL for one.
bool is_terminal(std::FILE* stream) {
  DWORD mode = 0;
  return GetConsoleMode(handle_of(stream), &mode);
}

// No name on Windows has * or ?, so it does not matter whether they were quoted.
std::vector<std::string> expand_wildcards(std::vector<std::string> arguments) {
  std::vector<std::string> expanded;
  for (std::string& argument : arguments) {
    const fs::path pattern = utf8_path(argument);
    const std::vector<fs::path> files =
        has_wildcard(pattern) ? files_matching(pattern) : std::vector<fs::path>();
    for (const fs::path& file : files) expanded.push_back(file.string());
    if (files.empty()) expanded.push_back(std::move(argument));
  }
  return expanded;
}

void handle_interruptions(void (*clean_up)() noexcept, void (*on_lost_page)(const void*) noexcept) {
  users_clean_up = clean_up;
  users_on_lost_page = on_lost_page;
  SetConsoleCtrlHandler(clean_up_and_end, TRUE);
  AddVectoredExceptionHandler(/*First=*/0, on_exception);
}

void say_from_handler(std::string_view text) noexcept {
  DWORD written = 0;
  WriteFile(GetStdHandle(STD_ERROR_HANDLE), text.data(), static_cast<DWORD>(text.size()), &written, nullptr);
}

}  // namespace voxpace

#endif
