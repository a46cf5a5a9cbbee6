#include "cli/terminal/signals.hpp"

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <string_view>
#include <thread>

#include "core/system/console.hpp"
#include "io/file/mapping.hpp"
#include "storage/atomic_file.hpp"

namespace voxpace::cli {
namespace {

void report_lost_page(const void* address) noexcept {
  const char* name = io::file_mapped_at(address);
  if (name == nullptr) return;
  // Every thread that reads the file comes here, and one speaks.
  static std::atomic_flag is_ending;
  while (is_ending.test_and_set()) std::this_thread::sleep_for(std::chrono::hours(1));
  remove_unfinished_file();
  say_from_handler("voxpace: ");
  for (const char& each : std::string_view(name))
    say_from_handler(static_cast<u8>(each) < ' ' ? "?" : std::string_view(&each, 1));
  say_from_handler(": cannot read: it was shortened while in use, or its disk failed\n");
  std::_Exit(EXIT_FAILURE);
}

}  // namespace

void handle_signals() { handle_interruptions(remove_unfinished_file, report_lost_page); }

}  // namespace voxpace::cli
