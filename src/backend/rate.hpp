#pragma once

#include <mutex>
#include <optional>

namespace voxpace::gpu {

/// What a launch of a shuffled pass has shown of that pass's own data.
struct Sample {
  /// Seconds per unit of work.
  double rate = 0;
  /// The part of the data that may be the costliest kind although the launch met none of it.
  double unseen_share = 1;
};

/// What we have learnt about the speed of one kernel variant on one device.
class Rate {
 public:
  /// How much more work a launch may hold than the largest that has been timed.
  static constexpr double growth = 4;

  /// The work that can be expected to end within `seconds`; 0 until something has been timed. The
  /// costliest data takes `cost_ratio` times as long as the cheapest.
  double work_within(double seconds, double cost_ratio, const Sample& sample = {}) const;
  struct Forecast {
    double usual_seconds;
    double most_seconds;
  };
  /// What to expect of a launch that the caller would rather not time. Empty if it is larger than any that
  /// has been timed, and now and then for any launch, so that the rate stays true.
  std::optional<Forecast> forecast(double work, double cost_ratio);
  void learn(double work, double seconds);
  void copy_from(const Rate& other);

 private:
  mutable std::mutex mutex_;
  double latest_ = 0;    // seconds per unit of work
  double cheapest_ = 0;  // the lowest such figure seen
  double largest_work_ = 0;
  int forecasts_ = 0;  // since the last one that was refused
};

}  // namespace voxpace::gpu
