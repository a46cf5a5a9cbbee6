#include "core/system/threads.hpp"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_group.h>

#include <atomic>
#include <cfenv>
#include <chrono>
#include <exception>
#include <mutex>
#include <tuple>

#include "core/system/denormals.hpp"
#include "core/system/system.hpp"

namespace voxpace {
namespace {

using Clock = std::chrono::steady_clock;
constexpr auto report_interval = std::chrono::milliseconds(1);

/// Threads may differ in how they round and whether they flush denormals, and results must not depend on
/// which of them took a task.
class DefaultFloatMode {
 public:
  DefaultFloatMode() {
    std::fegetenv(&callers_);
    std::fesetenv(FE_DFL_ENV);
#if defined(__MINGW64__) && defined(__SSE__)
    // MinGW resets only the x87 unit.
    _mm_setcsr(_MM_MASK_MASK);
#endif
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode() { std::fesetenv(&callers_); }

 private:
  std::fenv_t callers_{};
};

/// Hands out task numbers in order, and remembers the first failure.
class TaskQueue {
 public:
  explicit TaskQueue(i64 tasks) : tasks_(tasks) {}

  void drain(FunctionRef<void(i64)> run) noexcept {
    const DefaultFloatMode mode;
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

/// Work shared among oneTBB's threads. That library orders memory where ThreadSanitizer cannot see it, so
/// `is_ready_` and `ended_` say the same again.
class ThreadTeam {
 public:
  /// `work` must not throw.
  explicit ThreadTeam(FunctionRef<void(int)> work) : work_(work) {}

  /// Calls `work(worker)` for each worker at once, the first on this thread.
  void run(int workers) {
    tbb::task_group helpers;
    is_ready_.store(true, std::memory_order_release);
    for (int worker = 1; worker < workers; ++worker) helpers.run(Helper{this, worker});
    work_(0);
    helpers.wait();
    std::ignore = ended_.load(std::memory_order_acquire);
  }

 private:
  struct Helper {
    ThreadTeam* team;
    int worker;
    // These two fields are read before there is a team to synchronise with.
    [[gnu::no_sanitize_thread]] void operator()() const { team->help(worker); }
  };

  void help(int worker) {
    std::ignore = is_ready_.load(std::memory_order_acquire);
    work_(worker);
    ended_.fetch_add(1, std::memory_order_release);
  }

  FunctionRef<void(int)> work_;
  std::atomic<bool> is_ready_ = false;
  std::atomic<int> ended_ = 0;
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
    ThreadTeam([&](int worker) {
      queue.drain([&](i64 task) { worker == 0 ? run_and_report(task) : body(task, worker); });
    }).run(static_cast<int>(workers));
  }
  queue.rethrow();
  progress.advance(share - reported);
}

}  // namespace voxpace
