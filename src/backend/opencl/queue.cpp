#include "backend/opencl/queue.hpp"

#include <array>
#include <bit>
#include <chrono>
#include <optional>

#include "backend/opencl/timer.hpp"
#include "core/fail.hpp"
#include "core/scope_exit.hpp"

namespace voxpace::gpu::opencl {
namespace {

class OpenclQueue final : public Queue {
 public:
  OpenclQueue(Handle queue, QueueGroup& group) : queue_(queue, api.clReleaseCommandQueue), group_(group) {
    const auto properties = query<Bits>(api.clGetCommandQueueInfo, queue, queue_properties);
    if ((properties & queue_out_of_order) != 0)
      fail("stream is an out-of-order OpenCL queue: use an in-order one");
    has_profiling_ = (properties & queue_profiling) != 0;
  }

  void* native() const override { return queue_.get(); }

  void start(int /*slot*/) override {
    require_alive();
    last_command_.reset();
    if (has_profiling_ && !tick_) tick_ = checked_tick();
    if (!tick_) check(api.clFinish(native()), "finish the work before a launch");
    started_ = Clock::now();
    is_in_span_ = true;
  }

  void stop(int slot) override {
    const ScopeExit leave([&] { is_in_span_ = false; });
    const bool is_profiled = tick_ && last_command_;
    // A caller's own launch leaves us no event, so a marker shows when it has ended.
    if (!last_command_) {
      enqueue("end a launch",
              [&](Handle* event) { return api.clEnqueueMarkerWithWaitList(native(), 0, nullptr, event); });
    }
    Span& span = spans_[slot];
    span = {.end = std::move(last_command_)};
    check(api.clFlush(native()), "send a launch");
    if (is_profiled) return;
    // The host's clock can time only a launch that the host watches to its end.
    wait_for(span.end.get());
    span.host_seconds = std::chrono::duration<double>(Clock::now() - started_).count();
  }

  double wait(int slot) override {
    const Span& span = spans_[slot];
    if (span.host_seconds) return *span.host_seconds;
    Handle event = span.end.get();
    wait_for(event);
    const auto ticks = [&](Uint when) { return query<i64>(api.clGetEventProfilingInfo, event, when); };
    return static_cast<double>(ticks(command_end) - ticks(command_start)) * tick_.value_or(0);
  }

  void flush() override {
    // A flush costs as much as a launch, so these wait for the next one, unless other queues wait for them.
    if (group_.is_serial) check(api.clFlush(native()), "send a launch");
  }

  void wait_for_all() override { check_wait(api.clFinish(native())); }

  void launch(void* function, i64 groups, int group_size, std::span<const Argument> arguments) override {
    const std::scoped_lock lock(group_.launch_mutex);
    Uint index = 0;
    for (const Argument& argument : arguments) {
      check(api.clSetKernelArg(function, index++, argument.size, argument.value), "set a kernel's argument");
    }
    const auto local = static_cast<Size>(group_size);
    const Size global = local * static_cast<Size>(groups);
    Handle previous = group_.last_launch.get();
    enqueue("launch a kernel", [&](Handle* event) {
      return api.clEnqueueNDRangeKernel(native(), function, 1, nullptr, &global, &local,
                                        previous != nullptr ? 1 : 0,
                                        previous != nullptr ? &previous : nullptr, event);
    });
    if (group_.is_serial && api.clRetainEvent(last_command_.get()) == success)
      group_.last_launch.reset(last_command_.get());
  }

  void upload(const std::byte* pinned, void* buffer, i64 offset, i64 bytes) override {
    enqueue("copy to the device", [&](Handle* event) {
      return api.clEnqueueWriteBuffer(native(), buffer, /*blocking=*/0, static_cast<Size>(offset),
                                      static_cast<Size>(bytes), pinned, 0, nullptr, event);
    });
  }

  void download(void* buffer, i64 offset, std::byte* pinned, i64 bytes) override {
    enqueue("copy from the device", [&](Handle* event) {
      return api.clEnqueueReadBuffer(native(), buffer, /*blocking=*/0, static_cast<Size>(offset),
                                     static_cast<Size>(bytes), pinned, 0, nullptr, event);
    });
  }

  void fill(void* buffer, i64 offset, i64 bytes, u8 byte) override {
    // Drivers store a pattern at a time, and it must divide both ends.
    std::array<u8, 16> pattern{};
    pattern.fill(byte);
    const Size length = Size{1} << std::countr_zero(static_cast<Size>(offset | bytes) | pattern.size());
    enqueue("fill memory", [&](Handle* event) {
      return api.clEnqueueFillBuffer(native(), buffer, pattern.data(), length, static_cast<Size>(offset),
                                     static_cast<Size>(bytes), 0, nullptr, event);
    });
  }

 private:
  using Clock = std::chrono::steady_clock;
  struct Span {
    Owned end{nullptr, api.clReleaseEvent};
    std::optional<double> host_seconds = {};  // if the device does not time it
  };

  std::optional<double> checked_tick() {
    const std::scoped_lock lock(group_.tick_mutex);
    if (!group_.has_measured_tick) group_.tick = measure_tick(native());
    group_.has_measured_tick = true;
    return group_.tick;
  }

  void require_alive() const {
    if (group_.fatal_error == success) return;
    fail<DeviceError>(
        "the OpenCL device is lost (error {}), perhaps to the display watchdog: restart the process, and use "
        "a smaller budget",
        group_.fatal_error.load());
  }

  void wait_for(Handle event) { check_wait(api.clWaitForEvents(1, &event)); }

  void check_wait(Status status) {
    if (status == failed_command || status == out_of_resources || status == invalid_queue)
      group_.fatal_error = status;
    require_alive();
    check(status, "finish a launch");
  }

  template <class Command>
  void enqueue(const char* action, const Command& command) {
    require_alive();
    Handle event = nullptr;
    // An event costs more than the command does.
    check(command(is_in_span_ || group_.is_serial ? &event : nullptr), action);
    last_command_.reset(event);
  }

  Owned queue_;
  QueueGroup& group_;
  bool has_profiling_ = false;
  std::optional<double> tick_;  // if the device times launches
  bool is_in_span_ = false;
  Owned last_command_{nullptr, api.clReleaseEvent};
  std::array<Span, slots> spans_;
  Clock::time_point started_;  // of the latest span
};

}  // namespace

std::unique_ptr<Queue> make_queue(Handle queue, QueueGroup& group) {
  return std::make_unique<OpenclQueue>(queue, group);
}

}  // namespace voxpace::gpu::opencl
