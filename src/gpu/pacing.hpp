#pragma once

#include <array>
#include <limits>
#include <mutex>

#include "core/function_ref.hpp"
#include "core/progress.hpp"
#include "gpu/backend.hpp"

namespace voxpace::gpu {

/// A range of equal, independent tiles. A kernel runs one work-group per tile.
struct Pass {
  i64 tiles = 0;
  /// The work in one tile, in any unit that is the same for every pass of this kernel variant.
  double tile_cost = 1;
  /// How many times longer a tile can take on the dearest data than on the cheapest.
  double dearest = 1;
  /// The part of the whole call that this pass stands for, in progress reports.
  double share = 0;
  i64 max_tiles = std::numeric_limits<i32>::max();
};

/// What we have learnt about the speed of one kernel variant on one device.
class Rate {
 public:
  /// How much more work a launch may hold than the largest that has been timed.
  static constexpr double growth = 4;

  /// The work that can be expected to end within `seconds`; 0 until something has been timed.
  double work_within(double seconds, double dearest) const;
  void learn(double work, double seconds);

 private:
  mutable std::mutex mutex_;
  double latest_ = 0;    // seconds per unit of work
  double cheapest_ = 0;  // the lowest such figure seen
  double largest_work_ = 0;
};

/// Cuts the passes of one call into launches that keep a budget. It is the only way to a launch.
class LaunchPacer {
 public:
  /// `wave` is the number of tiles that the device runs in the time of one; no launch is cut smaller.
  LaunchPacer(Stopwatch& stopwatch, double budget_seconds, i64 wave, Progress& progress)
      : stopwatch_(stopwatch), budget_(budget_seconds), wave_(wave), progress_(progress) {}

  /// Calls `send(first, count)` until the pass is covered. Up to two launches may still be in flight after.
  /// `prepare` is called first, untimed, and only once every launch but the latest has ended.
  void run(
      Rate& rate, const Pass& pass, FunctionRef<void(i64, i64)> send,
      FunctionRef<void(i64, i64)> prepare = [](i64, i64) {});
  /// Waits for the launches in flight.
  void drain();
  /// The same on the way out of a call that has already failed.
  void abandon() noexcept;

  double budget_seconds() const { return budget_; }
  i64 launches() const { return sent_; }
  double longest_seconds() const { return longest_; }

 private:
  struct InFlight {
    Rate* rate = nullptr;
    double work = 0;
    double share = 0;
  };

  i64 next_count(const Rate& rate, const Pass& pass, i64 left) const;
  void retire_oldest();
  /// A failed send may have left work on the queue.
  void wait_out(int slot) noexcept;

  Stopwatch& stopwatch_;
  double budget_;
  i64 wave_;
  Progress& progress_;
  std::array<InFlight, Stopwatch::slots> in_flight_{};
  i64 sent_ = 0;
  i64 retired_ = 0;
  double longest_ = 0;
};

}  // namespace voxpace::gpu
