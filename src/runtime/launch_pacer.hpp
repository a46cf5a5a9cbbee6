#pragma once

#include <array>
#include <atomic>
#include <optional>

#include "backend/backend.hpp"
#include "backend/rate.hpp"
#include "core/function_ref.hpp"
#include "core/progress.hpp"
#include "runtime/pass.hpp"

namespace voxpace::gpu {

#define FUNCTION inline
#include "backend/shuffle.h"
#undef FUNCTION

/// Cuts the passes of one call into launches that keep a budget. It is the only way to a launch.
class LaunchPacer {
 public:
  using RangeAction = FunctionRef<void(i64, i64)>;

  /// A `wave` is the number of tiles that the device runs in the time of one; no launch is cut smaller.
  /// `busy_calls` counts the device's calls that have launches in flight. They split the budget, so that more
  /// threads do not queue more work.
  LaunchPacer(Stopwatch& stopwatch, double budget_seconds, i64 wave, std::atomic<int>& busy_calls,
              Progress& progress)
      : stopwatch_(stopwatch),
        budget_(budget_seconds),
        wave_(wave),
        busy_calls_(busy_calls),
        progress_(progress) {}
  LaunchPacer(const LaunchPacer&) = delete;
  LaunchPacer& operator=(const LaunchPacer&) = delete;
  ~LaunchPacer() { abandon(); }

  /// Calls `send(first, count)` until the pass is covered. Two launches may still be in flight after, and a
  /// few more that are known to be brief. `prepare` is called first, untimed, and only once every launch but
  /// the latest has ended.
  void run(Rate& rate, const Pass& pass, RangeAction send, std::optional<RangeAction> prepare = {}) {
    run_timed(rate, pass, progress_.begin_work(pass.share), send, prepare);
  }
  /// The same for a pass of our own, whose share of the progress is already `begun`. Timing a launch costs
  /// as much as a small one takes, so most launches that are known to be very short are not timed.
  void run_begun(Rate& rate, const Pass& pass, double begun, RangeAction send);
  /// The order for one launch of a shuffled pass.
  Shuffle shuffle(const Pass& pass, i64 first, i64 count) const;
  /// Waits for the launches in flight.
  void drain();
  /// The same on the way out of a call that has already failed.
  void abandon() noexcept;

  i64 launches() const { return sent_ + untimed_launches_; }
  /// A launch that was not timed counts with its forecast.
  double longest_seconds() const { return longest_; }

 private:
  struct InFlight {
    Rate* rate = nullptr;
    double work = 0;
    double share = 0;
    i64 tiles = 0;
    bool is_brief = false;
    double seconds = 0;  // once it has been waited for
  };

  /// The untimed launches since the last timed one.
  struct Untimed {
    bool exists = false;
    double most_seconds = 0;
    double share = 0;
  };

  void run_timed(Rate& rate, const Pass& pass, double begun, RangeAction send,
                 std::optional<RangeAction> prepare);
  double work_of(const Pass& pass, i64 tiles) const;
  int run_bits(const Pass& pass) const;
  /// The latest launch that has been timed, as a sample of its pass.
  Sample latest_sample(const Pass& pass) const;
  i64 next_count(const Rate& rate, const Pass& pass, i64 left, const Sample& sample) const;
  /// Waits until another launch may be sent.
  void make_room(i64 most_in_flight, bool is_brief);
  void retire_oldest();
  /// A failed send may have left work on the queue.
  void wait_out(int slot) noexcept;

  Stopwatch& stopwatch_;
  double budget_;
  i64 wave_;
  std::atomic<int>& busy_calls_;
  Progress& progress_;
  std::array<InFlight, Stopwatch::slots> in_flight_{};
  i64 sent_ = 0;
  i64 retired_ = 0;
  i64 long_in_flight_ = 0;
  Untimed untimed_;
  i64 untimed_launches_ = 0;
  double longest_ = 0;
};

}  // namespace voxpace::gpu
