#include "cli/terminal/signals.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <string_view>
#include <tuple>

#include "io/file/mapping.hpp"
#include "storage/atomic_file.hpp"

namespace voxpace::cli {
namespace {

/// Ends the process as the signal would have.
void clean_up_and_end(int signal) {
  remove_unfinished_file();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void say(std::string_view text) { std::ignore = write(STDERR_FILENO, text.data(), text.size()); }

void on_bus_error(int signal, siginfo_t* facts, void* /*context*/) {
  const char* name = io::file_mapped_at(facts->si_addr);
  if (name == nullptr) {
    clean_up_and_end(signal);
    return;
  }
  // Every thread that reads the file comes here, and one speaks.
  static std::atomic_flag is_ending;
  while (is_ending.test_and_set()) pause();
  remove_unfinished_file();
  say("voxpace: ");
  for (const char& each : std::string_view(name))
    say(static_cast<u8>(each) < ' ' ? "?" : std::string_view(&each, 1));
  say(": cannot read: it was shortened while in use, or its disk failed\n");
  std::_Exit(EXIT_FAILURE);
}

}  // namespace

void handle_signals() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal, SIG_IGN) != SIG_IGN) std::signal(signal, clean_up_and_end);
  }
  std::signal(SIGXFSZ, SIG_IGN);  // so that a file size limit is an error that we can clean up after
  struct sigaction action{};
  action.sa_sigaction = on_bus_error;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, nullptr);
}

}  // namespace voxpace::cli
