#include "cli/run_options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <string_view>

#include "cli/output.hpp"
#include "cli/terminal/progress_bar.hpp"
#include "io/file/deflate.hpp"
#include "io/file/progress.hpp"

namespace voxpace::cli {
namespace {

ContextOptions context_options(const RunOptions& given, ProgressBar& bar) {
  ContextOptions options{.device = given.device, .memory_limit = given.memory_limit};
  options.progress = [&bar](double done) {
    bar.show("working", done);
    return true;
  };
  if (given.budget_ms) options.budget = Milliseconds(*given.budget_ms);
  if (given.threads) options.threads = static_cast<int>(std::clamp<i64>(*given.threads, INT_MIN, INT_MAX));
  return options;
}

void report_run(const Context& context, i64 files, Milliseconds time) {
  const RunRecord record = context.last_run();
  const std::string work = files > 1 ? fmt::format("{} files", files)
                                     : fmt::format("{} launches, longest launch {:.3f} ms", record.launches,
                                                   record.longest_launch.count());
  tell(fmt::format("device {} ({}), {}, time {:.1f} ms", context.device().id, context.device().name, work,
                   time.count()));
}

}  // namespace

void run_with(const RunOptions& options, i64 files, FunctionRef<void(const Context&)> work) {
  ProgressBar bar;
  io::progress_observer() = [&](std::string_view action, double done) { bar.show(action, done); };
  const Context context(context_options(options, bar));
  io::write_settings().threads = context.options().threads;
  if (options.compress != "auto")
    io::write_settings().compression =
        options.compress == "none" ? io::Compression::none : io::Compression::deflate;

  const auto start = std::chrono::steady_clock::now();
  work(context);
  flush_output();
  if (options.verbose) report_run(context, files, std::chrono::steady_clock::now() - start);
}

}  // namespace voxpace::cli
