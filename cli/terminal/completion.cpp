#include "cli/terminal/completion.hpp"

#include <fmt/ranges.h>

namespace voxpace::cli {
namespace {

std::string bash_script(const std::vector<CommandOutline>& outlines) {
  std::string names;
  std::string cases;
  for (const CommandOutline& command : outlines) {
    names += command.name + ' ';
    std::string flags;
    for (const auto& option : command.options) {
      flags += option.flag + ' ';
      if (option.choices.empty()) continue;
      cases += fmt::format("    '{} {}') words='{}' ;;\n", command.name,
                           option.flag.empty() ? command.name : option.flag, fmt::join(option.choices, " "));
    }
    cases += fmt::format("    '{} '*) [[ $word == -* ]] && words='{}' ;;\n", command.name, flags);
  }
  return fmt::format(R"(_voxpace() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words=
  case "${{COMP_WORDS[1]}} ${{COMP_WORDS[COMP_CWORD-1]}}" in
{}  esac
  ((COMP_CWORD == 1)) && words='{}--help --version'
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
complete -o default -F _voxpace voxpace
)",
                     cases, names);
}

std::string fish_quoted(const std::string& text) {
  std::string quoted = "'";
  for (const char each : text) {
    if (each == '\'' || each == '\\') quoted += '\\';
    quoted += each;
  }
  return quoted + '\'';
}

std::string fish_script(const std::vector<CommandOutline>& outlines) {
  std::string script;
  for (const CommandOutline& command : outlines) {
    script += fmt::format("complete -c voxpace -n __fish_use_subcommand -f -a {} -d {}\n", command.name,
                          fish_quoted(command.summary));
    for (const auto& option : command.options) {
      if (option.flag.empty() && option.choices.empty()) continue;
      script += fmt::format("complete -c voxpace -n '__fish_seen_subcommand_from {}'", command.name);
      if (!option.flag.empty())
        script += fmt::format(" -l {}{} -d {}", option.flag.substr(2), option.takes_value ? " -r" : "",
                              fish_quoted(option.help));
      if (!option.choices.empty()) script += fmt::format(" -f -a '{}'", fmt::join(option.choices, " "));
      script += '\n';
    }
  }
  return script;
}

}  // namespace

std::string completion_script(const std::string& shell, const std::vector<CommandOutline>& outlines) {
  if (shell == "fish") return fish_script(outlines);
  return (shell == "zsh" ? "autoload -Uz bashcompinit && bashcompinit\n" : "") + bash_script(outlines);
}

}  // namespace voxpace::cli
