#pragma once

#include <algorithm>
#include <functional>

#include "voxpace/error.hpp"

namespace voxpace {

/// Tells the caller how far one call has come, and turns their "stop" into an exception.
class Progress {
 public:
  explicit Progress(const std::function<bool(double)>& callback) : callback_(callback) {}

  /// Counts another `share` of the whole call as done.
  void advance(double share) { done_ = std::min(done_ + share, 1.0); }

  double done() const { return done_; }

  /// The callback for a call that does `share` of this one, beginning at `start`. If such a call is tried
  /// again, what is reported stands still until it has caught up.
  std::function<bool(double)> part(double start, double share) {
    if (!callback_) return {};
    return [this, start, share](double fraction) {
      done_ = std::clamp(start + share * fraction, done_, 1.0);
      if (fraction < 1) report();  // a part that has ended may have changed an output
      return true;
    };
  }

  /// Reports what is done. Throws Cancelled, or whatever the callback throws.
  void report() const {
    if (callback_ && !muted_ && !callback_(std::min(done_, almost_done)))
      throw Cancelled(
          "cancelled by the progress callback: an output array may be partly written, but a patched "
          "array or a history is as it was, and so is any input that is not also the output");
  }

  /// Stops reporting, so that nothing can interrupt the rest of the call.
  void mute() { muted_ = true; }

  /// Reports the end. It is too late to cancel, so the answer is ignored.
  void complete() const {
    if (callback_) callback_(1.0);
  }

 private:
  static constexpr double almost_done = 0.999;  // 1 means that the call has ended

  const std::function<bool(double)>& callback_;
  double done_ = 0;
  bool muted_ = false;
};

}  // namespace voxpace
