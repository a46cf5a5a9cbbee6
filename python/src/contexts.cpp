#include <chrono>

#include "binding.hpp"
#include "voxpace/pacer.hpp"

namespace voxpace::python {
namespace {

/// Raises KeyboardInterrupt, and whatever other signal handlers raise, in the middle of a call.
void check_signals(unsigned long main_thread) {
  using Clock = std::chrono::steady_clock;
  constexpr auto interval = std::chrono::milliseconds(20);  // taking the GIL can mean a wait
  thread_local Clock::time_point next_check;
  if (PyThread_get_thread_ident() != main_thread || Clock::now() < next_check) return;
  next_check = Clock::now() + interval;
  with_gil([] {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  });
}

std::function<bool(double)> progress_callback(nb::handle callable) {
  const auto main_thread =
      nb::cast<unsigned long>(nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  std::shared_ptr<PyObject> held;
  if (!callable.is_none()) held = released_with_gil(callable.inc_ref().ptr(), Py_DecRef);
  return [main_thread, held](double done) {
    if (done < 1) check_signals(main_thread);
    if (!held) return true;
    bool goes_on = true;
    with_gil([&] {
      const nb::object answer = nb::handle(held.get())(done);
      goes_on = answer.is_none() || static_cast<bool>(nb::bool_(answer));
    });
    return goes_on;
  };
}

void construct_context(Context* context, const std::string& device, std::optional<double> budget_ms,
                       std::optional<int> threads, std::optional<i64> memory_limit, std::uintptr_t stream,
                       nb::handle progress) {
  ContextOptions options{.device = device,
                         .threads = threads,
                         .memory_limit = memory_limit,
                         .stream = reinterpret_cast<void*>(stream),  // NOLINT(performance-no-int-to-ptr)
                         .progress = progress_callback(progress)};
  if (budget_ms) options.budget = Milliseconds(*budget_ms);
  const ReleasedGil released;  // starting a driver takes seconds
  new (context) Context(std::move(options));
}

/// Takes the first tile, the count and the stream.
using LaunchFunction = nb::typed<nb::callable, nb::object(i64, i64, std::uintptr_t)>;

void run_pacer(Pacer& pacer, i64 tiles, const LaunchFunction& launch) {
  const ReleasedGil released;
  pacer.run(tiles, [&](Launch range) {
    with_gil([&] { launch(range.first, range.count, reinterpret_cast<std::uintptr_t>(range.stream)); });
  });
}

}  // namespace

void bind_contexts(nb::module_& module) {
  nb::class_<DeviceInfo>(module, "DeviceInfo")
      .def_ro("id", &DeviceInfo::id)
      .def_ro("name", &DeviceInfo::name)
      .def_ro("memory", &DeviceInfo::memory)
      .def_ro("is_gpu", &DeviceInfo::is_gpu)
      .def_ro("has_float64", &DeviceInfo::has_float64)
      .def_ro("watchdog", &DeviceInfo::watchdog);
  module.def("devices", &devices, WithoutGil());
  module.def("device_problems", &device_problems, WithoutGil());
  module.def("release_cached_memory", &release_cached_memory, WithoutGil());

  nb::class_<RunRecord>(module, "RunRecord")
      .def_ro("device", &RunRecord::device)
      .def_ro("launches", &RunRecord::launches)
      .def_prop_ro("longest_launch_ms", [](const RunRecord& record) { return record.longest_launch.count(); })
      .def_ro("peak_device_bytes", &RunRecord::peak_device_bytes);

  nb::class_<Context>(module, "Context")
      .def("__init__", construct_context, nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg().none(),
           nb::arg(), nb::arg().none())
      .def("device", &Context::device, nb::rv_policy::copy)
      .def("last_run", &Context::last_run)
      .def("to_device", &Context::to_device, WithoutGil())
      .def("to_host", &Context::to_host, WithoutGil())
      .def("copy", &Context::copy, WithoutGil());

  nb::class_<Pacer>(module, "Pacer")
      .def(
          "__init__",
          [](Pacer* pacer, const Context& context, double dearest, std::optional<i64> max_tiles) {
            new (pacer) Pacer(context, {dearest, max_tiles});
          },
          nb::arg(), nb::arg(), nb::arg().none())
      .def("run", run_pacer);
}

}  // namespace voxpace::python
