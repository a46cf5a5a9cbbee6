#pragma once

// A command says what it takes through Arguments, which keeps CLI11, a slow header, inside main.cpp.

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "cli/inputs/image_input.hpp"
#include "core/numbers.hpp"
#include "voxpace/context.hpp"

namespace voxpace::cli {

using Path = std::filesystem::path;

/// The command line parses, but makes no sense. The exit status is 2.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// The inputs of a command that takes many.
struct Batch {
  std::vector<Path> inputs;
  /// One for each input, or none.
  std::vector<Path> results;
  /// From --image.
  std::vector<i64> image_indices;

  io::Image read(i64 index) const;
};

class Arguments {
 public:
  /// A bool is a flag. A vector takes values separated by commas. A path is a file that the command reads,
  /// and is empty if it was not given. An ImageInput is such a file, and adds --image.
  using Target = std::variant<bool*, i64*, double*, std::string*, Path*, ImageInput*, std::optional<i64>*,
                              std::optional<double>*, std::optional<std::string>*, std::vector<i64>*,
                              std::vector<double>*, std::vector<std::string>*>;

  virtual ~Arguments() = default;
  /// A name such as "IN" is positional; one such as "-o,--output" is an option.
  virtual void required(const std::string& name, Target target, const std::string& help) = 0;
  virtual void optional(const std::string& name, Target target, const std::string& help) = 0;
  virtual void choice(const std::string& name, std::string* target, const std::vector<std::string>& choices,
                      const std::string& help) = 0;
  /// Adds --nan propagate|omit.
  virtual void nan_policy(NanPolicy* target) = 0;

  // Files that the command writes. Before it runs, their names are checked, and so is what they would
  // replace.

  /// Throws FileError if a file of this name could not be written.
  using NameCheck = void (*)(const Path&);

  /// The image that is made of the first input: OUT, or -o in its place. Declare it after the inputs.
  /// If there is no other positional input, --out-dir runs a copy of the command for each of many.
  virtual void result(Path* target, const std::string& help) = 0;
  /// Adds IN..., and -o or --out-dir for their results, to a command that goes through them itself.
  virtual void batch(Batch* target, const std::string& input_help, const std::string& result_help) = 0;
  /// An option that names an output.
  virtual void output(const std::string& flag, Path* target, NameCheck check, const std::string& help) = 0;
  /// Adds --plot.
  virtual void plot(Path* target, const std::string& help) = 0;
};

class Command {
 public:
  virtual ~Command() = default;
  virtual void declare(Arguments& arguments) = 0;
  /// `context` follows --device, --budget-ms, --threads and --memory-limit. Throw to fail.
  virtual void run(const Context& context) = 0;
};

struct CommandEntry {
  std::string name;
  std::string summary;
  /// Shown under the help: one or more command lines.
  std::string example;
  std::function<std::unique_ptr<Command>()> make;
  std::function<std::unique_ptr<Command>(const Command&)> copy;
};

std::vector<CommandEntry>& commands();

/// Each file in commands/ adds its command through a static one of these.
template <class Kind>
struct Registration {
  Registration(const char* name, const char* summary, const char* example) {
    commands().push_back(
        {name, summary, example, [] { return std::make_unique<Kind>(); },
         [](const Command& other) { return std::make_unique<Kind>(static_cast<const Kind&>(other)); }});
  }
};

}  // namespace voxpace::cli
