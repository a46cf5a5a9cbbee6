#ifndef _WIN32

#include "core/system/console.hpp"

#include <unistd.h>

#include <csignal>
#include <tuple>

namespace voxpace {
namespace {

void (*users_clean_up)() noexcept = nullptr;
void (*users_on_lost_page)(const void*) noexcept = nullptr;

/// Ends the process as the signal would have.
void clean_up_and_end(int signal) {
  users_clean_up();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void on_bus_error(int signal, siginfo_t* facts, void* /*context*/) {
  users_on_lost_page(facts->si_addr);
  clean_up_and_end(signal);
}

}  // namespace

void prepare_console() {}

bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) != 0; }

std::vector<std::string> expand_wildcards(std::vector<std::string> arguments) { return arguments; }

void handle_interruptions(void (*clean_up)() noexcept, void (*on_lost_page)(const void*) noexcept) {
  users_clean_up = clean_up;
  users_on_lost_page = on_lost_page;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal, SIG_IGN) != SIG_IGN) std::signal(signal, clean_up_and_end);
  }
  std::signal(SIGXFSZ, SIG_IGN);  // so that a file size limit is an error that we can clean up after
  struct sigaction action{};
  action.sa_sigaction = on_bus_error;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, nullptr);
}

void say_from_handler(std::string_view text) noexcept {
  std::ignore = write(STDERR_FILENO, text.data(), text.size());
}

}  // namespace voxpace

#endif
