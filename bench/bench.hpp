#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/numbers.hpp"
#include "voxpace/context.hpp"

namespace voxpace::bench {

/// A case with its data on the device.
struct Trial {
  /// The least that the job must move: each input read once, and each output written once.
  i64 bytes = 0;
  /// The whole call, as a user would make it.
  std::function<void()> run;
  /// Whether the last run's result agrees with a plain computation on the host.
  std::function<bool()> is_right;
  /// Comes before each run, and is not timed.
  std::function<void()> set_up = {};
};

/// GPUs and CPUs get cases of different sizes.
enum class Hardware : u8 { gpu, cpu };

struct Case {
  /// "operation/what", unique for its hardware.
  std::string name;
  Hardware hardware;
  /// The target as a multiple of the floor, or else in milliseconds; 0 for none.
  double target_ratio = 0;
  double target_ms = 0;
  std::function<Trial(const Context&)> prepare;
};

/// Each file adds its cases through a static one of these.
struct Registration {
  Registration(std::initializer_list<Case> cases);
};

/// The cases for this device whose names start with one of `prefixes`; all of them if there is none.
/// Throws ValueError for a prefix that matches nothing.
std::vector<Case> select_cases(const DeviceInfo& device, const std::vector<std::string>& prefixes);

/// The bytes read and written per second by a large copy.
double measure_copy_rate(const Context& context);

struct Measurement {
  /// The median by the wall clock.
  double ms = 0;
  double floor_ms = 0;
  RunRecord record;
};

/// Throws Error if the result is wrong.
Measurement measure(const Context& context, const Case& which, double copy_rate);

}  // namespace voxpace::bench
