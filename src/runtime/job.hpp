#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/system/threads.hpp"
#include "runtime/gpu_session.hpp"
#include "voxpace/context.hpp"

namespace voxpace {

/// One call of an operation: its device, memory, launches or tasks, progress and record. The executor opens
/// it for a filter or a reduction. To chain operations, open one and give each of them a part:
///
///     Job job(context, {image});
///     const Array smooth = gaussian(job.part(0.8), job.to_device(image), {.sigma = {2}});
///     const Extremes range = minmax(job.part(0.2), smooth);
///     job.finish();
///
/// Launches are asynchronous until finish(), wait() or a copy to the host. Arrays from this job may be
/// dropped at any time; any others that a kernel uses must live until then.
/// A `share` is the part of the whole call that a step stands for, in progress reports.
class Job {
 public:
  /// With device "auto", the job runs on the device of the first array that is on one, or else on the CPU.
  Job(const Context& context, std::initializer_list<std::reference_wrapper<const View>> arrays);
  Job(const Context& context, std::span<const View> inputs, std::span<const View> outs);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  /// Waits for the device and writes the context's record of the last run.
  ~Job();

  /// Whether the job runs kernels, through CUDA or OpenCL.
  bool on_gpu() const;
  const DeviceInfo& device() const;
  /// Throws DeviceError, naming the work, if the device has no float64.
  void require_float64(std::string_view work) const;

  // Memory

  /// A dense array on the job's device, aligned for packs, whose elements are not initialised.
  Array allocate(DType dtype, const Dims& shape);
  /// The same, with its axes in this order from the slowest in memory to the fastest.
  Array allocate(DType dtype, const Dims& shape, const Dims& order);
  /// The same, in the memory that holds `other`.
  Array allocate_beside(const View& other, DType dtype, const Dims& shape, const Dims& order);
  Array allocate_zeros(DType dtype, const Dims& shape);
  /// A dense array for a small result that kernels write with plain stores, and only to_host() reads. Where
  /// it can, it lies in the host's memory, so that fetching it is only a wait. Never return it to the caller.
  Array allocate_for_host(DType dtype, const Dims& shape);
  /// Whether the view is in the memory that the job works on.
  bool holds(const View& view) const;
  /// The view on the job's device with its elements aligned, in any layout. It is copied only if it must be.
  Array to_device(const View& view);
  /// The same, in dense C order.
  Array to_device_dense(const View& view);
  /// The same, with no gaps and its axes in this order.
  Array to_device_dense(const View& view, const Dims& order);
  /// The view as a dense, aligned host array. It is copied only if it must be.
  Array to_host(const View& view);
  /// `result` in the memory that holds `input`, in the same memory order.
  Array copy_back(const Array& result, const View& input);
  /// Copies between views of one shape and type, in any places and layouts. They may overlap.
  void copy(const View& source, const View& target, double share = 0);
  /// Sets every byte of a view that the job holds.
  void fill_bytes(const View& target, u8 byte, double share = 0);

  /// A small host table on the job's device. The span may go as soon as this returns.
  template <class T>
  Array upload(std::span<const T> values) {
    const auto bytes = static_cast<i64>(values.size_bytes());
    Array table = allocate(DType::uint8, {bytes});
    copy(View::host(reinterpret_cast<const u8*>(values.data()), {bytes}), table);
    return table;
  }

  // GPU work

  /// See GpuSession::launch. Pass View{} for an array that the kernel does not touch.
  template <class... Args>
  void launch(const gpu::Kernel& kernel, const gpu::Pass& pass, const Args&... args) {
    session().launch(kernel, pass, args...);
  }
  /// See GpuSession::prepare.
  void prepare(const gpu::Kernel& kernel) { session().prepare(kernel); }
  GpuSession& session();
  /// Waits for every launch so far.
  void wait();

  // CPU work

  /// Workers are numbered below this. Results must not depend on it, so size tasks by the shape alone.
  int threads() const;
  /// Calls `body(task, worker)` for each task. Keep a task to a few milliseconds, so that a cancel is quick.
  void parallel_for(i64 tasks, double share, FunctionRef<void(i64, int)> body) {
    run_tasks(tasks, threads(), progress(), share, body);
  }

  /// A context for a call that is the next `share` of this one. It has this job's queue, memory limit,
  /// progress and record, and does not wait for the device at its end. It must not outlive the job.
  Context part(double share);
  /// The same for a call on the CPU.
  Context on_host(double share = 0);
  /// A context for another thread, with a queue and a callback of its own. It counts in this job's record.
  Context for_other_thread(std::function<bool(double)> callback);
  Progress& progress();
  const ContextOptions& options() const;

  /// Looks for a cancel for the last time. What follows runs to its end, so an output is never half written.
  void commit_to_finish();
  /// Waits for the device, so that its errors are thrown here, and reports the end.
  void finish();

  struct State;

 private:
  explicit Job(const Context& context);
  Context inner_context(ContextOptions options, bool has_device);

  std::unique_ptr<State> state_;
};

}  // namespace voxpace
