#include "backend/opencl/timer.hpp"

#include <chrono>
#include <thread>

#include "backend/opencl/loader.hpp"
#include "core/numbers.hpp"

namespace voxpace::gpu::opencl {
namespace {

using Clock = std::chrono::steady_clock;

constexpr double standard_tick = 1e-9;
// A quiet machine needs only the first pause. On a busy one they grow until they outweigh its delays.
constexpr std::chrono::milliseconds first_pause{1};
constexpr std::chrono::milliseconds longest_pause{256};
constexpr double tolerance = 1.25;

/// The device's timer at some moment between two on the host's clock.
struct Reading {
  Clock::time_point earliest;
  i64 ticks;
  Clock::time_point latest;

  Clock::duration doubt() const { return latest - earliest; }
};

/// Not every driver times a marker, so this runs a real command.
Reading read_timer(Handle queue, Handle buffer) {
  const Clock::time_point earliest = Clock::now();
  const u8 byte = 0;
  Handle event = nullptr;
  check(api.clEnqueueFillBuffer(queue, buffer, &byte, 1, 0, 1, 0, nullptr, &event), "check the timer");
  const Owned owner(event, api.clReleaseEvent);
  check(api.clWaitForEvents(1, &event), "check the timer");
  return {earliest, query<i64>(api.clGetEventProfilingInfo, event, command_end), Clock::now()};
}

}  // namespace

std::optional<double> measure_tick(Handle queue) {
  Status status = success;
  auto* const context = query<Handle>(api.clGetCommandQueueInfo, queue, queue_context);
  const Owned buffer(api.clCreateBuffer(context, read_write, 1, nullptr, &status), api.clReleaseMemObject);
  check(status, "check the timer");

  read_timer(queue, buffer.get());  // the first command is slow
  Reading first = read_timer(queue, buffer.get());
  for (auto pause = first_pause; pause <= longest_pause; pause *= 2) {
    std::this_thread::sleep_for(pause);
    const Reading last = read_timer(queue, buffer.get());
    if (last.ticks <= first.ticks) continue;
    const auto per_tick = [&](std::chrono::duration<double> span) {
      return span.count() / static_cast<double>(last.ticks - first.ticks);
    };
    const double shortest = per_tick(last.earliest - first.latest);
    const double longest = per_tick(last.latest - first.earliest);
    if (longest <= tolerance * shortest) {
      const bool is_standard = shortest <= tolerance * standard_tick && standard_tick <= tolerance * longest;
      return is_standard ? standard_tick : longest;
    }
    if (2 * last.doubt() < first.doubt()) first = last;
  }
  return std::nullopt;
}

}  // namespace voxpace::gpu::opencl
