#include "cli/batch.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <map>
#include <mutex>
#include <numeric>
#include <utility>

#include "cli/output.hpp"
#include "core/fail.hpp"
#include "core/system/system.hpp"
#include "core/system/threads.hpp"
#include "core/system/utf8_path.hpp"
#include "io/file/deflate.hpp"
#include "io/file/progress.hpp"

namespace voxpace::cli {
namespace {

/// What one of several files has to say.
struct Report {
  std::vector<std::string> results;
  std::string failure;
};

thread_local std::vector<std::string>* results_among_several = nullptr;

/// One more than the cores, as some always wait for the disk. Large files go fewer at a time.
int workers_for(const Context& context, const std::vector<Path>& files) {
  // Room for a compressed file of 8-bit samples, and the working arrays of `segment`.
  constexpr i64 memory_per_file_byte = 128;
  constexpr i64 most_workers = 64;
  i64 largest = 1;
  for (const Path& file : files) {
    std::error_code missing;
    largest = std::max(largest, static_cast<i64>(std::filesystem::file_size(file, missing)));
  }
  const ContextOptions& options = context.options();
  const i64 memory =
      std::min(host_memory_bytes(), context.device().is_gpu ? context.device().memory : host_memory_bytes());
  const i64 wanted = usable_threads(options.threads) + (options.threads ? 0 : 1);
  // A memory limit holds for each call, so several at once would pass it.
  const i64 fitting = options.memory_limit ? 1 : std::max<i64>(memory / memory_per_file_byte / largest, 1);
  return static_cast<int>(std::min<i64>({wanted, fitting, most_workers, std::ssize(files)}));
}

/// One progress bar for all the workers. Between its redrawings come the reports, in the order of the files.
class SharedProgress {
 public:
  SharedProgress(std::function<bool(double)> show, const std::vector<Path>& files, int workers)
      : show_(std::move(show)), files_(files), under_way_(workers) {}

  /// A file takes several calls, and is not done until it is written.
  void advance(int worker, double done) {
    constexpr double computing_share = 0.9;
    const std::scoped_lock lock(mutex_);
    under_way_[worker] = std::max(under_way_[worker], computing_share * done);
    show_(std::accumulate(under_way_.begin(), under_way_.end(), finished_) /
          static_cast<double>(files_.size()));
  }

  void finish_file(int worker, i64 index, Report report) {
    const std::scoped_lock lock(mutex_);
    under_way_[worker] = 0;
    finished_ += 1;
    waiting_[index] = std::move(report);
    for (; waiting_.contains(printed_); waiting_.erase(printed_++)) {
      const auto& [results, failure] = waiting_[printed_];
      if (!results.empty() || !failure.empty() || printed_ + 1 == std::ssize(files_)) show_(1);
      for (const std::string& line : results)
        fmt::print("{}: {}\n", printable(files_[printed_].string()), line);
      if (!failure.empty()) tell("voxpace: " + failure);
    }
  }

 private:
  std::mutex mutex_;
  std::function<bool(double)> show_;
  const std::vector<Path>& files_;
  std::map<i64, Report> waiting_;
  i64 printed_ = 0;
  double finished_ = 0;
  std::vector<double> under_way_;
};

/// What went wrong, with the file's name; empty if nothing did. A bad command line is thrown on.
std::string failure_of(const Path& file, FunctionRef<void()> work) {
  try {
    work();
    return {};
  } catch (const UsageError&) {
    throw;
  } catch (const std::bad_alloc&) {
    return file.string() + ": out of memory";
  } catch (const std::exception& error) {
    const std::string message = error.what();
    return message.starts_with(file.string()) ? message : file.string() + ": " + message;
  }
}

/// Goes through a command's arguments, to point it at other files.
class Redirection final : public Arguments {
 public:
  Redirection(const Batch& batch, i64 index) : input_(batch.inputs[index]), result_(batch.results[index]) {
    images_.indices = batch.image_indices;
  }

  void required(const std::string& name, Target target, const std::string& help) override {
    if (ImageInput* const* image = std::get_if<ImageInput*>(&target)) (*image)->path = input_;
    optional(name, target, help);
  }
  void optional(const std::string&, Target target, const std::string&) override {
    if (ImageInput* const* image = std::get_if<ImageInput*>(&target)) images_.add(**image);
  }
  void result(Path* target, const std::string&) override { *target = result_; }

  void choice(const std::string&, std::string*, const std::vector<std::string>&,
              const std::string&) override {}
  void nan_policy(NanPolicy*) override {}
  void batch(Batch*, const std::string&, const std::string&) override {}
  void output(const std::string&, Path*, NameCheck, const std::string&) override {}
  void plot(Path*, const std::string&) override {}

 private:
  Path input_;
  Path result_;
  ImageChoice images_;
};

}  // namespace

io::Image Batch::read(i64 index) const {
  ImageInput input{inputs[index]};
  ImageChoice choice;
  choice.indices = image_indices;
  choice.add(input);
  return input.read();
}

Path result_in(const Path& folder, const Path& input, const std::string& format) {
  const std::string ending = io::ending_of(input);
  if (format.empty() && ending != ".jpg" && ending != ".jpeg") return folder / input.filename();
  std::string name = input.filename().string();
  name.resize(name.size() - ending.size());
  return folder / utf8_path(name + (format.starts_with('.') ? "" : ".") + (format.empty() ? "tif" : format));
}

i64 for_each_file(const Context& context, const std::vector<Path>& files,
                  FunctionRef<void(const Context&, i64)> work) {
  if (files.size() == 1) {
    work(context, 0);
    return 0;
  }
  const int workers = workers_for(context, files);
  ContextOptions options = context.options();
  options.threads = static_cast<int>(ceil_div(usable_threads(options.threads), workers));
  io::write_settings().threads = options.threads;
  const auto observer = std::exchange(io::progress_observer(), nullptr);
  SharedProgress progress(options.progress, files, workers);
  std::atomic<i64> next = 0;
  std::atomic<i64> failed = 0;

  const auto take_files = [&](int worker) {
    ContextOptions own = options;
    own.progress = [&](double done) {
      progress.advance(worker, done);
      return true;
    };
    const Context own_context(own);
    try {
      for (i64 index = next++; index < std::ssize(files); index = next++) {
        Report report;
        results_among_several = &report.results;
        report.failure = failure_of(files[index], [&] { work(own_context, index); });
        results_among_several = nullptr;
        failed += report.failure.empty() ? 0 : 1;
        progress.finish_file(worker, index, std::move(report));
      }
    } catch (...) {
      next = std::ssize(files);
      throw;
    }
  };
  std::vector<std::future<void>> running;
  running.reserve(workers);
  for (int worker = 0; worker < workers; ++worker)
    running.push_back(std::async(std::launch::async, take_files, worker));
  for (std::future<void>& each : running) each.get();
  io::progress_observer() = observer;
  return failed;
}

void run_for_each_file(const Context& context, const CommandEntry& entry, const Command& command,
                       const Batch& batch) {
  const i64 failed = for_each_file(context, batch.inputs, [&](const Context& own, i64 index) {
    const std::unique_ptr<Command> copy = entry.copy(command);
    Redirection files(batch, index);
    copy->declare(files);
    copy->run(own);
  });
  report_failures(failed, std::ssize(batch.inputs));
}

void report_failures(i64 failed, i64 files) {
  if (failed > 0) fail("{} of the {} files failed", failed, files);
}

void print_result(std::string_view line) {
  if (results_among_several == nullptr) {
    fmt::print("{}\n", line);
  } else {
    results_among_several->emplace_back(line);
  }
}

}  // namespace voxpace::cli
