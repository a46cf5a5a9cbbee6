#pragma once

// What a command needs from the system. All of it concerns the whole process, so the library calls none.

#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

namespace voxpace {

/// Makes the standard streams carry UTF-8 and escape sequences, with lines that end in \n.
void prepare_console();

bool is_terminal(std::FILE* stream);

/// Replaces each argument that has * or ? by the files that it matches, if any, where shells do not.
std::vector<std::string> expand_wildcards(std::vector<std::string> arguments);

/// Has Ctrl-C, and other requests to end the process, call `clean_up` first. `on_lost_page` is called in a
/// thread that touched a part of a mapped file that cannot be read. If it returns, the process crashes.
/// Both may do only what a signal handler may.
void handle_interruptions(void (*clean_up)() noexcept, void (*on_lost_page)(const void* address) noexcept);

/// Writes to standard error, from such a handler.
void say_from_handler(std::string_view text) noexcept;

}  // namespace voxpace
