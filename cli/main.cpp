#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <list>

#include "cli/command.hpp"
#include "cli/output.hpp"
#include "cli/progress_bar.hpp"
#include "core/atomic_file.hpp"
#include "core/fail.hpp"
#include "voxpace/version.hpp"

namespace voxpace::cli {

std::vector<CommandEntry>& commands() {
  static std::vector<CommandEntry> all;
  return all;
}

namespace {

constexpr int exit_failure = 1;
constexpr int exit_usage = 2;

/// One command, its place in the parser, and the options that all commands share.
class Subcommand final : public Arguments {
 public:
  Subcommand(CLI::App& app, const CommandEntry& entry)
      : parser_(app.add_subcommand(entry.name, entry.summary)), command_(entry.make()) {
    parser_->footer("Example:\n  " + entry.example);
    command_->declare(*this);
    parser_->option_defaults()->group("Where and how it runs");
    optional("--device", &device_,
             "auto, cpu, gpu, cuda[:n] or opencl[:n]; auto is the CPU, where files are read to");
    optional("--budget-ms", &budget_ms_, "The longest that one GPU launch should take");
    optional("--threads", &threads_, "CPU threads; by default one per core");
    optional("--verbose", &verbose_, "Report the device, launches, longest launch and time");
  }

  void required(const std::string& name, Target target, const std::string& help) override {
    add(name, target, help)->required();
  }

  void optional(const std::string& name, Target target, const std::string& help) override {
    add(name, target, help);
  }

  void choice(const std::string& name, std::string* target, const std::vector<std::string>& choices,
              const std::string& help) override {
    add(name, *target, help)->check(CLI::IsMember(choices))->default_str(*target);
  }

  void nan_policy(NanPolicy* target) override {
    nan_target_ = target;
    choice("--nan", &nan_, {"propagate", "omit"}, "Whether NaN spoils a result or counts as missing");
  }

  bool was_chosen() const { return parser_->parsed(); }

  void run() {
    if (nan_target_ != nullptr) *nan_target_ = nan_ == "omit" ? NanPolicy::omit : NanPolicy::propagate;
    ProgressBar bar;
    ContextOptions options{.device = device_, .progress = [&](double done) { return bar.show(done); }};
    if (budget_ms_) options.budget = Milliseconds(*budget_ms_);
    if (threads_) options.threads = static_cast<int>(std::clamp<i64>(*threads_, INT_MIN, INT_MAX));
    const Context context(options);

    const auto start = std::chrono::steady_clock::now();
    command_->run(context);
    flush_output();
    if (!verbose_) return;
    const RunRecord record = context.last_run();
    tell(fmt::format("device {} ({}), {} launches, longest launch {:.3f} ms, time {:.1f} ms",
                     context.device().id, context.device().name, record.launches,
                     record.longest_launch.count(),
                     Milliseconds(std::chrono::steady_clock::now() - start).count()));
  }

 private:
  CLI::Option* add(const std::string& name, Target target, const std::string& help) {
    return std::visit([&, this](auto* value) { return this->add(name, *value, help); }, target);
  }
  CLI::Option* add(const std::string& name, bool& flag, const std::string& help) {
    return parser_->add_flag(name, flag, help);
  }
  CLI::Option* add(const std::string& name, Path& path, const std::string& help) {
    const auto store = [&path](const std::string& text) { path = text; };
    return parser_->add_option_function<std::string>(name, store, help)->type_name("FILE");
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

  CLI::App* parser_;
  std::unique_ptr<Command> command_;
  std::string device_ = "auto";
  std::optional<double> budget_ms_;
  std::optional<i64> threads_;
  bool verbose_ = false;
  std::string nan_ = "propagate";
  NanPolicy* nan_target_ = nullptr;
};

int run(int argc, char** argv) {
  CLI::App app("Paced, repeatable imaging and signal kernels on CUDA, OpenCL and the CPU", "voxpace");
  app.set_version_flag("--version", fmt::format("voxpace {}", version));
  app.require_subcommand(0, 1);
  std::sort(commands().begin(), commands().end(),
            [](const auto& a, const auto& b) { return a.name < b.name; });
  std::list<Subcommand> subcommands;
  for (const CommandEntry& entry : commands()) subcommands.emplace_back(app, entry);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : exit_usage;
  }
  for (Subcommand& subcommand : subcommands) {
    if (!subcommand.was_chosen()) continue;
    subcommand.run();
    return 0;
  }
  fmt::print(stderr, "{}", app.help());
  return exit_usage;
}

/// Ends the process as the signal would have, but with no half-written file left behind.
void clean_up_on(int signal) {
  const auto end = [](int received) {
    remove_unfinished_file();
    std::signal(received, SIG_DFL);
    std::raise(received);
  };
  if (std::signal(signal, SIG_IGN) != SIG_IGN) std::signal(signal, end);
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
  clean_up_on(SIGINT);
  clean_up_on(SIGTERM);
#ifndef _WIN32
  clean_up_on(SIGHUP);
  std::signal(SIGXFSZ, SIG_IGN);  // so that a file size limit is an error that we can clean up after
#endif
  try {
    return run(argc, argv);
  } catch (const UsageError& error) {
    return report(error.what(), exit_usage);
  } catch (const std::bad_alloc&) {
    return report("out of memory", exit_failure);
  } catch (const std::exception& error) {
    return report(error.what(), exit_failure);
  }
}
