#pragma once

#include <string>
#include <vector>

namespace voxpace::cli {

/// What a shell needs to know of a command.
struct CommandOutline {
  struct Option {
    /// Such as "--output"; empty for a positional argument.
    std::string flag;
    std::string help;
    bool takes_value = false;
    std::vector<std::string> choices = {};
  };

  std::string name;
  std::string summary;
  std::vector<Option> options = {};
};

/// A script for "bash", "zsh" or "fish" that completes commands, flags, choices and file names.
std::string completion_script(const std::string& shell, const std::vector<CommandOutline>& outlines);

}  // namespace voxpace::cli
