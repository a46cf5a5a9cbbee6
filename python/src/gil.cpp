#include <chrono>
#include <exception>
#include <thread>

#include "binding.hpp"

namespace voxpace::python {
namespace {

/// Before 3.14, Python ends a daemon thread that wants the GIL during shutdown by unwinding its stack, which
/// C++ does not survive. Such a thread sleeps here until the process ends. `work` must not throw.
/// Inlined into a noexcept caller, this would terminate before the destructor ran.
NB_NOINLINE void run_or_sleep_for_good(FunctionRef<void()> work) {
  struct Sleeper {
    bool has_returned = false;
    ~Sleeper() {
      while (!has_returned) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  } sleeper;
  work();
  sleeper.has_returned = true;
}

}  // namespace

ReleasedGil::~ReleasedGil() {
  run_or_sleep_for_good([this] { PyEval_RestoreThread(state_); });
}

void with_gil(FunctionRef<void()> work) {
  // A daemon thread may outlive the interpreter, and asking for the GIL would then crash.
  if (Py_IsInitialized() == 0 && PyGILState_GetThisThreadState() == nullptr) return;
  std::exception_ptr failure;
  run_or_sleep_for_good([&] {
    const PyGILState_STATE state = PyGILState_Ensure();
    try {
      work();
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    PyGILState_Release(state);
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace voxpace::python
