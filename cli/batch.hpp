#pragma once

// Many files in one process.

#include <string>
#include <vector>

#include "cli/command.hpp"
#include "core/function_ref.hpp"

namespace voxpace::cli {

/// Where an input's result goes in a folder. It keeps its name, with the ending of `format` if there is one.
/// A JPEG becomes a TIFF.
Path result_in(const Path& folder, const Path& input, const std::string& format);

/// Calls `work(context, index)` for each file, on several at once, so that reading, computing and writing
/// overlap. The context's threads are shared out, and its progress covers all. A file that fails is named and
/// passed over, unless it is the only one. Returns how many failed.
i64 for_each_file(const Context& context, const std::vector<Path>& files,
                  FunctionRef<void(const Context&, i64)> work);

/// Runs a copy of a command, whose arguments are parsed, for each input and its result.
void run_for_each_file(const Context& context, const CommandEntry& entry, const Command& command,
                       const Batch& batch);

/// Throws if any did.
void report_failures(i64 failed, i64 files);

/// Prints a line about the file that this thread is working on. Among several files, its name comes first.
void print_result(std::string_view line);

}  // namespace voxpace::cli
