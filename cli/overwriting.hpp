#pragma once

// Keeps a command from replacing a file by accident.

#include <string>
#include <vector>

#include "cli/command.hpp"

namespace voxpace::cli {

struct InputFile {
  /// As the help shows it, such as "IN" or "--labels".
  std::string argument;
  Path path;
};

/// What an output may replace. Each allows what those before it do.
enum class MayReplace : u8 { nothing, other_files, first_input, any_input };

struct OutputFile {
  std::string argument;
  Path path;
  MayReplace by_default = MayReplace::nothing;
  MayReplace with_overwrite = MayReplace::any_input;
};

/// Throws FileError if two outputs are one file, or if an output would replace more than it may. An input is
/// only ever replaced under its own name, never through a link. Both files of a header pair count.
void check_overwriting(const std::vector<InputFile>& inputs, const std::vector<OutputFile>& outputs,
                       bool has_overwrite_flag);

}  // namespace voxpace::cli
