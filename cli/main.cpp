#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <list>
#include <map>
#include <memory>

#include "cli/batch.hpp"
#include "cli/output.hpp"
#include "cli/overwriting.hpp"
#include "cli/plots/picture.hpp"
#include "cli/run_options.hpp"
#include "cli/terminal/completion.hpp"
#include "cli/terminal/help_formatter.hpp"
#include "cli/terminal/signals.hpp"
#include "core/fail.hpp"
#include "core/system/console.hpp"
#include "core/system/utf8_path.hpp"
#include "io/file/spill.hpp"
#include "voxpace/version.hpp"

namespace voxpace::cli {

std::vector<CommandEntry>& commands() {
  static std::vector<CommandEntry> all;
  return all;
}

namespace {

constexpr int exit_failure = 1;
constexpr int exit_usage = 2;

/// The words that an argument may be, for completion.
std::map<const CLI::Option*, std::vector<std::string>> suggestions;

CLI::Option* limit_to(const std::vector<std::string>& choices, CLI::Option* option) {
  suggestions[option] = choices;
  return option->check(CLI::IsMember(choices));
}

/// Alone, CLI11 reads 010 as 8, and a number that is too large as the largest.
std::string make_plain_decimal(std::string& text) {
  i64 value = 0;
  const char* end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), end, value);
  if (error != std::errc() || rest != end)
    return fmt::format("'{}' is not a whole number that fits int64", text);
  text = std::to_string(value);
  return {};
}

/// One command, its place in the parser, and the options that all commands share.
class Subcommand final : public Arguments {
 public:
  Subcommand(CLI::App& app, const CommandEntry& entry)
      : entry_(entry), parser_(app.add_subcommand(entry.name, entry.summary)), command_(entry.make()) {
    parser_->footer("Example:\n  " + entry.example);
    command_->declare(*this);
    if (images_.has_inputs() || own_batch_ != nullptr) {
      optional("--image", &images_.indices,
               "Which of a file's several images or layers to read, from 0: one value, or one per input");
    }
    if (!outputs_.empty())
      optional("--overwrite", &overwrite_, "Let an output replace a file, even an input");
    if (std::ranges::any_of(outputs_, &DeclaredOutput::may_be_image))
      choice("--compress", &options_.compress, {"auto", "none", "deflate"},
             "Whether to compress the images written");
    parser_->option_defaults()->group("Where and how it runs");
    const CLI::Option* device = add("--device", options_.device,
                                    "cpu, gpu, cuda[:n] or opencl[:n]; by default auto, which is the CPU");
    suggestions[device] = {"auto", "cpu", "gpu", "cuda", "opencl"};
    optional("--budget-ms", &options_.budget_ms, "The most milliseconds that one GPU launch should take");
    optional("--threads", &options_.threads, "CPU threads; by default one per core");
    add("--memory-limit", options_.memory_limit,
        "The most GPU memory to use, in bytes or such as 512M or 2GiB")
        ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false).description(""))
        ->type_name("SIZE");
    optional("--verbose", &options_.verbose, "Report the device, launches, longest launch and time");
  }

  void required(const std::string& name, Target target, const std::string& help) override {
    add(name, target, help)->required();
  }

  void optional(const std::string& name, Target target, const std::string& help) override {
    add(name, target, help);
  }

  void choice(const std::string& name, std::string* target, const std::vector<std::string>& choices,
              const std::string& help) override {
    limit_to(choices, add(name, *target, help))->default_str(*target);
  }

  void nan_policy(NanPolicy* target) override {
    nan_target_ = target;
    choice("--nan", &nan_, {"propagate", "omit"}, "Whether a NaN makes the result NaN, or is left out");
  }

  void result(Path* target, const std::string& help) override {
    result_ = target;
    CLI::Option* positional = add_output("OUT", target, io::check_image_name, help, MayReplace::nothing);
    add_output("-o,--output", target, io::check_image_name,
               "The same as OUT, but may replace an existing file", MayReplace::first_input)
        ->excludes(positional);
    const auto is_positional = [](const DeclaredFile& input) { return input.option->get_positional(); };
    if (std::ranges::count_if(inputs_, is_positional) != 1) return;
    parser_->add_option("MORE", more_files_, "More inputs, for --out-dir. OUT is then an input too")
        ->type_name("FILE");
    add_out_dir();
  }

  void batch(Batch* target, const std::string& input_help, const std::string& result_help) override {
    own_batch_ = target;
    parser_->add_option("IN", more_files_, input_help)->type_name("FILE")->required();
    add_output("-o,--output", &only_result_, io::check_image_name, result_help, MayReplace::other_files,
               MayReplace::other_files);
    add_out_dir();
  }

  void output(const std::string& flag, Path* target, NameCheck check, const std::string& help) override {
    add_output(flag, target, check, help, MayReplace::other_files);
  }

  void plot(Path* target, const std::string& help) override {
    add_output("--plot", target, check_plot_name, help, MayReplace::other_files, MayReplace::other_files);
  }

  bool was_chosen() const { return parser_->parsed(); }

  void run() {
    if (nan_target_ != nullptr) *nan_target_ = nan_ == "omit" ? NanPolicy::omit : NanPolicy::propagate;
    const std::optional<Batch> batch = listed_batch();
    check_outputs(batch);
    Path first_result = result_ != nullptr ? *result_ : Path();
    if (batch && !batch->results.empty()) first_result = batch->results.front();
    first_result.empty() ? io::spill_to_temporary_folder() : io::spill_beside(first_result);
    if (own_batch_ != nullptr) *own_batch_ = batch.value_or(Batch());
    run_with(options_, batch ? std::ssize(batch->inputs) : 1, [&](const Context& context) {
      if (batch && own_batch_ == nullptr) {
        run_for_each_file(context, entry_, *command_, *batch);
      } else {
        command_->run(context);
      }
    });
  }

 private:
  struct DeclaredFile {
    const CLI::Option* option;
    const Path* path;
  };

  struct DeclaredOutput : DeclaredFile {
    NameCheck check_name;
    MayReplace by_default;
    MayReplace with_overwrite;

    bool may_be_image() const {
      return check_name == io::check_image_name || check_name == check_table_or_image_name;
    }
  };

  void add_out_dir() {
    CLI::Option* folder =
        add("--out-dir", out_dir_, "A folder for the results of many inputs, which keep their names");
    folder->type_name("FOLDER")->excludes("--output");
    add("--format", format_,
        "With --out-dir, the results' format, such as tif or nii.gz; by default each input's")
        ->needs(folder);
  }

  /// Null for a command that is run once, on its own files.
  std::optional<Batch> listed_batch() const {
    Batch batch{.image_indices = images_.indices};
    if (own_batch_ == nullptr) {
      if (out_dir_.empty() && more_files_.empty()) return {};
      for (const auto& [option, path] : inputs_) {
        if (option->get_positional()) batch.inputs.push_back(*path);
      }
      if (!result_->empty()) batch.inputs.push_back(*result_);
      if (const CLI::Option* plot = parser_->get_option_no_throw("--plot"); plot != nullptr && !plot->empty())
        fail<UsageError>("--plot draws one input, so it cannot go with --out-dir");
    }
    for (const std::string& name : more_files_) batch.inputs.push_back(utf8_path(name));
    if (out_dir_.empty() && batch.inputs.size() > 1 && (own_batch_ == nullptr || !only_result_.empty()))
      fail<UsageError>("{} files are given, and the results of several inputs need --out-dir",
                       batch.inputs.size());
    if (!only_result_.empty()) batch.results = {only_result_};
    if (out_dir_.empty()) return batch;
    for (const Path& input : batch.inputs) batch.results.push_back(result_in(out_dir_, input, format_));
    return batch;
  }

  void check_outputs(const std::optional<Batch>& batch) const {
    if (result_ != nullptr && result_->empty() && !batch)
      fail<UsageError>("OUT or -o is required; see voxpace {} --help", parser_->get_name());
    std::vector<InputFile> inputs;
    inputs.reserve(inputs_.size());
    for (const auto& [option, path] : inputs_) inputs.push_back({option->get_name(), *path});
    std::vector<OutputFile> outputs;
    if (!out_dir_.empty()) make_out_dir();
    for (std::size_t i = 0; batch && i < batch->inputs.size(); ++i) {
      inputs.push_back({"IN", batch->inputs[i]});
      // An input that is missing or out of reach fails alone, later.
      std::error_code unreachable;
      if (out_dir_.empty() || !std::filesystem::is_regular_file(batch->inputs[i], unreachable)) continue;
      outputs.push_back({"the result of " + batch->inputs[i].string(), batch->results[i], MayReplace::nothing,
                         MayReplace::other_files});
    }
    for (const DeclaredOutput& each : outputs_) {
      if (each.option->empty() || each.path->empty() || (batch && each.path == result_)) continue;
      each.check_name(*each.path);
      MayReplace by_default = may_have_taken_an_input(each.option) ? MayReplace::nothing : each.by_default;
      // Work in place on one of a file's images would lose the others.
      if (!images_.indices.empty()) by_default = std::min(by_default, MayReplace::other_files);
      outputs.push_back({each.option->get_name(), *each.path, by_default, each.with_overwrite});
    }
    check_overwriting(inputs, outputs, overwrite_);
  }

  void make_out_dir() const {
    std::error_code error;
    std::filesystem::create_directories(out_dir_, error);
    if (error) fail<FileError>("{}: cannot make the folder: {}", out_dir_.string(), error.message());
    if (!format_.empty()) io::check_image_name(result_in(out_dir_, "result.tif", format_));
  }

  /// As in `stats --plot labels.png values.png`, by a user who takes --plot for a switch.
  bool may_have_taken_an_input(const CLI::Option* option) const {
    const std::vector<CLI::Option*>& order = parser_->parse_order();
    const auto is_left_out = [](const DeclaredFile& input) {
      return input.option->get_positional() && input.option->empty();
    };
    const bool could_take_more = own_batch_ != nullptr || std::ranges::any_of(inputs_, is_left_out);
    return option->check_name("--plot") && could_take_more &&
           std::any_of(std::ranges::find(order, option), order.end(),
                       [](const CLI::Option* later) { return later->get_positional(); });
  }

  CLI::Option* add_output(const std::string& name, Path* target, NameCheck check, const std::string& help,
                          MayReplace by_default, MayReplace with_overwrite = MayReplace::any_input) {
    CLI::Option* option = add(name, *target, help);
    outputs_.push_back({{option, target}, check, by_default, with_overwrite});
    return option;
  }

  CLI::Option* add(const std::string& name, Target target, const std::string& help) {
    CLI::Option* option =
        std::visit([&, this](auto* value) { return this->add(name, *value, help); }, target);
    if (Path* const* path = std::get_if<Path*>(&target)) inputs_.push_back({option, *path});
    if (ImageInput* const* image = std::get_if<ImageInput*>(&target))
      inputs_.push_back({option, &(*image)->path});
    const bool is_integer = std::holds_alternative<i64*>(target) ||
                            std::holds_alternative<std::optional<i64>*>(target) ||
                            std::holds_alternative<std::vector<i64>*>(target);
    return is_integer ? option->transform(CLI::Validator(make_plain_decimal, "")) : option;
  }
  CLI::Option* add(const std::string& name, bool& flag, const std::string& help) {
    return parser_->add_flag(name, flag, help);
  }
  CLI::Option* add(const std::string& name, Path& path, const std::string& help) {
    const auto store = [&path](const std::string& text) { path = utf8_path(text); };
    return parser_->add_option_function<std::string>(name, store, help)->type_name("FILE");
  }
  CLI::Option* add(const std::string& name, ImageInput& image, const std::string& help) {
    images_.add(image);
    return add(name, image.path, help);
  }
  template <class T>
  CLI::Option* add(const std::string& name, std::vector<T>& values, const std::string& help) {
    // An option must not swallow the positional arguments after it.
    return parser_->add_option(name, values, help)->delimiter(',')->allow_extra_args(!name.starts_with('-'));
  }
  template <class T>
  CLI::Option* add(const std::string& name, std::optional<T>& value, const std::string& help) {
    return parser_->add_option_function<T>(name, [&value](const T& given) { value = given; }, help);
  }
  template <class T>
  CLI::Option* add(const std::string& name, T& value, const std::string& help) {
    return parser_->add_option(name, value, help);
  }

  const CommandEntry& entry_;
  CLI::App* parser_;
  std::unique_ptr<Command> command_;
  ImageChoice images_;
  std::vector<DeclaredFile> inputs_;
  std::vector<DeclaredOutput> outputs_;
  const Path* result_ = nullptr;
  Batch* own_batch_ = nullptr;
  std::vector<std::string> more_files_;
  Path only_result_;
  Path out_dir_;
  std::string format_;
  bool overwrite_ = false;
  RunOptions options_;
  std::string nan_ = "propagate";
  NanPolicy* nan_target_ = nullptr;
};

std::vector<CommandOutline> outlines_of(const CLI::App& app) {
  std::vector<CommandOutline> outlines;
  for (const CLI::App* command : app.get_subcommands(nullptr)) {
    outlines.push_back({command->get_name(), command->get_description()});
    for (const CLI::Option* option : command->get_options()) {
      outlines.back().options.push_back({.flag = option->nonpositional() ? option->get_name() : "",
                                         .help = option->get_description(),
                                         .takes_value = option->get_expected_max() > 0,
                                         .choices = suggestions[option]});
    }
  }
  return outlines;
}

/// CLI11 would look for a command further along the line, and blame the words before it.
void require_command(const CLI::App& app, std::string_view word) {
  if (word == "-h" || word == "--help" || word == "--version") return;
  std::string names;
  for (const CLI::App* command : app.get_subcommands(nullptr)) {
    if (command->get_name() == word) return;
    names += (names.empty() ? "" : ", ") + command->get_name();
  }
  fail<UsageError>("'{}' is not a command: start with one of {}, or with --help", word, names);
}

int run(const std::vector<std::string>& words) {
  CLI::App app("Filter, segment and measure images, on a GPU or the CPU", "voxpace");
  app.formatter(std::make_shared<HelpFormatter>());
  app.set_version_flag("--version", fmt::format("voxpace {}", version));
  app.require_subcommand(0, 1);
  app.allow_windows_style_options(false);  // /data/scan.tif is a file
  std::sort(commands().begin(), commands().end(),
            [](const auto& a, const auto& b) { return a.name < b.name; });
  std::list<Subcommand> subcommands;
  for (const CommandEntry& entry : commands()) subcommands.emplace_back(app, entry);
  std::string shell;
  CLI::App* completion =
      app.add_subcommand("completion", "Print a script that lets a shell complete these commands");
  limit_to({"bash", "zsh", "fish"}, completion->add_option("SHELL", shell, "The shell"))->required();
  completion->footer("Example:\n  source <(voxpace completion bash)");
  app.footer("voxpace COMMAND --help lists a command's options, with an example.");

  if (!words.empty()) require_command(app, words.front());
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    fail<UsageError>("{}; see voxpace {} --help", error.what(), words.front());
  }
  if (completion->parsed()) {
    fmt::print("{}", completion_script(shell, outlines_of(app)));
    flush_output();
    return 0;
  }
  for (Subcommand& subcommand : subcommands) {
    if (!subcommand.was_chosen()) continue;
    subcommand.run();
    return 0;
  }
  fmt::print(stderr, "{}", app.help());
  return exit_usage;
}

int report(const char* message, int status) noexcept {
  try {
    tell(std::string("voxpace: ") + message);
  } catch (...) {  // NOLINT(bugprone-empty-catch): there is nowhere left to say it
  }
  return status;
}

}  // namespace
}  // namespace voxpace::cli

int main(int argc, char** argv) {
  using namespace voxpace::cli;
  voxpace::prepare_console();
  handle_signals();
  try {
    return run(voxpace::expand_wildcards({argv + 1, argv + argc}));
  } catch (const UsageError& error) {
    return report(error.what(), exit_usage);
  } catch (const std::bad_alloc&) {
    return report("out of memory", exit_failure);
  } catch (const std::exception& error) {
    return report(error.what(), exit_failure);
  }
}
