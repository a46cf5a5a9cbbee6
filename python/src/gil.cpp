// Taking the GIL back, in a way that survives Python's exit.
//
// Before 3.14, Python ends a daemon thread that wants the GIL during its shutdown. On POSIX it unwinds the
// stack, which C++ does not survive. On Windows it frees the stack, which the call's workers may still read.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <thread>
#include <utility>
#include <vector>

#include "binding.hpp"

namespace voxpace::python {
namespace {

using namespace std::chrono_literals;

/// Whether this thread is in one of our calls, and has given up the GIL.
thread_local bool has_released_gil = false;
thread_local bool runs_shutdown = false;

std::atomic<bool> are_callbacks_stopped = false;
/// Those still waiting for the GIL count too.
std::atomic<int> callbacks_under_way = 0;
/// Guarded by the GIL.
std::vector<unsigned long> threads_in_callbacks;

[[noreturn]] void sleep_for_good() {
  while (true) std::this_thread::sleep_for(1h);
}

/// Stops Python's unwinding of this thread, which then sleeps until the process ends. `work` must not throw.
/// Inlined into a noexcept caller, this would terminate before the destructor ran.
NB_NOINLINE void run_or_sleep_for_good(FunctionRef<void()> work) {
  struct Sleeper {
    bool has_returned = false;
    ~Sleeper() {
      if (!has_returned) sleep_for_good();
    }
  } sleeper;
  work();
  sleeper.has_returned = true;
}

std::exception_ptr try_with_gil(FunctionRef<void()> work, bool is_callback) {
  std::exception_ptr failure;
  run_or_sleep_for_good([&] {
    const PyGILState_STATE state = PyGILState_Ensure();
    const unsigned long thread = PyThread_get_thread_ident();
    if (is_callback) threads_in_callbacks.push_back(thread);
    try {
      work();
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    if (is_callback) threads_in_callbacks.erase(std::ranges::find(threads_in_callbacks, thread));
    PyGILState_Release(state);
  });
  return failure;
}

/// The wait is short, as a callback may be waiting for a thread that has ended.
void wait_for_callbacks() {
  if (callbacks_under_way == 0) return;
  const ReleasedGil released;
  const auto deadline = std::chrono::steady_clock::now() + 500ms;
  while (callbacks_under_way > 0 && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(1ms);
}

/// Lets the other threads' callbacks end, and interrupts those that do not. No more of them start.
void stop_callbacks() {
  are_callbacks_stopped = true;
  wait_for_callbacks();
  for (const unsigned long thread : threads_in_callbacks) PyThreadState_SetAsyncExc(thread, PyExc_SystemExit);
  wait_for_callbacks();
}

}  // namespace

ReleasedGil::ReleasedGil() : state_(PyEval_SaveThread()) { has_released_gil = true; }

ReleasedGil::~ReleasedGil() {
  has_released_gil = false;
  run_or_sleep_for_good([this] { PyEval_RestoreThread(state_); });
}

void with_gil(FunctionRef<void()> work) {
  // A daemon thread may outlive the interpreter, and asking for the GIL would then crash.
  if (Py_IsInitialized() == 0 && PyGILState_GetThisThreadState() == nullptr) return;
  const bool is_callback = std::exchange(has_released_gil, false);
  if (is_callback) {
    ++callbacks_under_way;  // before the test, so that stop_callbacks cannot miss this one
    if (are_callbacks_stopped && !runs_shutdown) {
      --callbacks_under_way;
      sleep_for_good();
    }
  }
  const std::exception_ptr failure = try_with_gil(work, is_callback);
  if (is_callback) --callbacks_under_way;
  has_released_gil = is_callback;
  if (failure) std::rethrow_exception(failure);
}

void stop_callbacks_at_exit() {
  // Other exit handlers may still join threads. Python drops a handler's arguments after the last has run.
  const nb::capsule after_all_handlers(&are_callbacks_stopped, [](void*) noexcept {
    if (runs_shutdown) stop_callbacks();
  });
  nb::module_::import_("atexit").attr("register")(nb::cpp_function([](nb::handle) { runs_shutdown = true; }),
                                                  after_all_handlers);
}

}  // namespace voxpace::python
