#include "bench/bench.hpp"

#include <algorithm>
#include <cstring>

#include "bench/data.hpp"
#include "core/fail.hpp"
#include "runtime/job.hpp"

namespace voxpace::bench {
namespace {

using Clock = std::chrono::steady_clock;

std::vector<Case>& all_cases() {
  static std::vector<Case> cases;
  return cases;
}

double median_ms(const std::function<void()>& run, const std::function<void()>& set_up = {}) {
  constexpr int warm_ups = 3;  // these compile kernels, fill the pool and teach the pacer
  constexpr std::size_t fewest_runs = 9;
  constexpr std::size_t most_runs = 501;
  constexpr auto enough_time = std::chrono::milliseconds(100);
  const auto time_one = [&] {
    if (set_up) set_up();
    const auto start = Clock::now();
    run();
    return Milliseconds(Clock::now() - start).count();
  };
  for (int i = 0; i < warm_ups; ++i) time_one();
  std::vector<double> times;
  const auto began = Clock::now();
  while (times.size() < fewest_runs || (times.size() < most_runs && Clock::now() - began < enough_time)) {
    times.push_back(time_one());
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

}  // namespace

Registration::Registration(std::initializer_list<Case> cases) {
  all_cases().insert(all_cases().end(), cases.begin(), cases.end());
}

std::vector<Case> select_cases(const DeviceInfo& device, const std::vector<std::string>& prefixes) {
  std::vector<Case> suited;
  std::copy_if(all_cases().begin(), all_cases().end(), std::back_inserter(suited),
               [&](const Case& each) { return (each.hardware == Hardware::gpu) == device.is_gpu; });
  // The targets are for CUDA and the CPU path. OpenCL is judged against CUDA on the same card.
  for (Case& each : suited) {
    if (device.id.starts_with("opencl")) each.target_ratio = each.target_ms = 0;
  }
  if (prefixes.empty()) return suited;
  std::vector<Case> chosen;
  for (const std::string& prefix : prefixes) {
    const std::size_t before = chosen.size();
    std::copy_if(suited.begin(), suited.end(), std::back_inserter(chosen),
                 [&](const Case& each) { return each.name.starts_with(prefix); });
    if (chosen.size() == before)
      fail("no case for {} starts with '{}': --list shows them", device.id, prefix);
  }
  return chosen;
}

double measure_copy_rate(const Context& context) {
  const DeviceInfo& device = context.device();
  const i64 bytes = std::min(device.is_gpu ? 2 * GiB : 256 * MiB, device.memory / 8);
  const Array source = context.to_device(random_array(DType::uint8, {bytes}));
  const Array target = context.empty(DType::uint8, {bytes});
  double ms = median_ms([&] { context.copy(source, target); });
  if (source.memory() == Memory::host) {
    // Given one huge block a thread, the C library bypasses the cache, which some processors do faster.
    ms = std::min(ms, median_ms([&] {
                    Job job(context, {});
                    const i64 part = bytes / job.threads();
                    job.parallel_for(job.threads(), 1, [&](i64 task, int) {
                      std::memcpy(target.data() + task * part, source.data() + task * part,
                                  static_cast<std::size_t>(part));
                    });
                  }));
  }
  return 2.0 * static_cast<double>(bytes) / (ms * 1e-3);
}

Measurement measure(const Context& context, const Case& which, double copy_rate) {
  const Trial trial = which.prepare(context);
  Measurement measured{.ms = median_ms(trial.run, trial.set_up),
                       .floor_ms = static_cast<double>(trial.bytes) / copy_rate * 1e3};
  measured.record = context.last_run();
  if (!trial.is_right()) fail<Error>("{} gave a wrong result on {}", which.name, context.device().id);
  return measured;
}

}  // namespace voxpace::bench
