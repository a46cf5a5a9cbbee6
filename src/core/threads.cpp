#include "core/threads.hpp"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_group.h>

#include <atomic>
#include <chrono>
#include <exception>
#include <mutex>

#include "core/system.hpp"

namespace voxpace {
namespace {

using Clock = std::chrono::steady_clock;
constexpr auto report_interval = std::chrono::milliseconds(1);

/// Hands out task numbers in order, and remembers the first failure.
class TaskQueue {
 public:
  explicit TaskQueue(i64 tasks) : tasks_(tasks) {}

  void drain(FunctionRef<void(i64)> run) noexcept {
    try {
      for (i64 task = next_++; task < tasks_; task = next_++) run(task);
    } catch (...) {
      next_ = tasks_;
      const std::scoped_lock lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
    }
  }

  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  i64 tasks_;
  std::atomic<i64> next_ = 0;
  std::mutex mutex_;
  std::exception_ptr failure_;
};

}  // namespace

int available_threads() {
  static const int threads = tbb::info::default_concurrency();
  return threads;
}

int usable_threads(std::optional<int> asked) {
  return std::min(asked.value_or(available_threads()), available_threads());
}

void run_tasks(i64 tasks, int threads, Progress& progress, double share, FunctionRef<void(i64, int)> body) {
  progress.report();
  TaskQueue queue(tasks);
  double reported = 0;
  auto last_report = Clock::now();
  const auto run_and_report = [&](i64 task) {
    body(task, 0);
    if (task + 1 == tasks || Clock::now() - last_report < report_interval) return;
    const double done = share * static_cast<double>(task + 1) / static_cast<double>(tasks);
    progress.advance(done - reported);
    reported = done;
    progress.report();
    last_report = Clock::now();
  };

  const i64 workers = std::min<i64>(threads, tasks);
  if (workers <= 1 || is_forked_child()) {
    queue.drain(run_and_report);
  } else {
    tbb::task_group helpers;
    for (int worker = 1; worker < workers; ++worker) {
      helpers.run([&, worker] { queue.drain([&](i64 task) { body(task, worker); }); });
    }
    queue.drain(run_and_report);
    helpers.wait();
  }
  queue.rethrow();
  progress.advance(share - reported);
}

}  // namespace voxpace
