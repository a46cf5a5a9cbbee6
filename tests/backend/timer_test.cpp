#include "backend/opencl/loader.hpp"
#include "core/scope_exit.hpp"
#include "support/arrays.hpp"
#include "support/callers_opencl.hpp"
#include "support/devices.hpp"

namespace voxpace::test {
namespace {

using namespace gpu::opencl;

VOXPACE_KERNEL_SUITE(Timers);

constexpr double claimed_ms = 50'000;
double ticks_per_nanosecond = 1;

/// The record of a transfer on a driver that counts such ticks, and by which every command takes
/// `claimed_ms`.
RunRecord record_with_ticks(const std::string& device, double per_nanosecond) {
  ticks_per_nanosecond = per_nanosecond;
  static const auto real = api.clGetEventProfilingInfo;
  const ScopeExit restore([] { api.clGetEventProfilingInfo = real; });
  api.clGetEventProfilingInfo = [](Handle event, Uint what, Size size, void* value, Size* size_needed) {
    const Status status = real(event, command_end, size, value, size_needed);
    i64& time = *static_cast<i64*>(value);
    const double nanoseconds = static_cast<double>(time) + (what == command_end ? claimed_ms * 1e6 : 0);
    time = static_cast<i64>(nanoseconds * ticks_per_nanosecond);
    return status;
  };
  const CallersOpencl theirs(device);  // so that its timer has not been checked yet
  auto* const id = query<Handle>(api.clGetCommandQueueInfo, theirs.queue, queue_device);
  const Owned queue(api.clCreateCommandQueue(theirs.context, id, queue_profiling, nullptr),
                    api.clReleaseCommandQueue);
  const Context context({.device = device, .stream = queue.get()});
  context.to_device(array_of<float>({1}));
  return context.last_run();
}

TEST_P(Timers, TicksOfAnyLengthAreMeasuredByTheHostsClock) {
  if (!GetParam().starts_with("opencl")) GTEST_SKIP() << "not OpenCL";
  constexpr double apples_tick = 125.0 / 3;
  for (const double per_nanosecond : {1.0, 1 / apples_tick, 3.0}) {
    const double ms = record_with_ticks(GetParam(), per_nanosecond).longest_launch.count();
    EXPECT_GE(ms, 0.99 * claimed_ms) << per_nanosecond;
    EXPECT_LE(ms, 1.26 * claimed_ms) << per_nanosecond;
  }
}

TEST_P(Timers, TheHostStandsInForOneThatDoesNotRun) {
  if (!GetParam().starts_with("opencl")) GTEST_SKIP() << "not OpenCL";
  EXPECT_GT(record_with_ticks(GetParam(), 0).longest_launch.count(), 0);
}

}  // namespace
}  // namespace voxpace::test
