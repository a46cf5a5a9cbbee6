#pragma once

#include <exception>
#include <functional>

#include "voxpace/error.hpp"

namespace voxpace {

/// Tells the caller how far one call has come, and turns their "stop" into an exception.
/// A `share` is a part of the innermost Stage, or of the whole call if there is none.
class Progress {
  struct Range {
    double start;
    double size;
  };

 public:
  /// Makes the next `share` of the work count as the whole, for as long as it lives.
  class Stage {
   public:
    Stage(Progress& progress, double share);
    Stage(const Stage&) = delete;
    Stage& operator=(const Stage&) = delete;
    /// Counts all of the stage as done, unless an exception has cut it short.
    ~Stage();

   private:
    Progress& progress_;
    Range outer_;
    int exceptions_ = std::uncaught_exceptions();
  };

  explicit Progress(const std::function<bool(double)>& callback) : callback_(callback) {}

  /// Counts another `share` as done.
  void advance(double share) { end_work(begin_work(share)); }
  /// The same in two steps, for work that a device does meanwhile. Give end_work what begin_work returned.
  double begin_work(double share);
  void end_work(double amount) { running_ -= amount; }
  /// The share that is done or begun.
  double done() const { return range_.size > 0 ? (begun_ - range_.start) / range_.size : 1; }

  /// Reports what is done. Throws Cancelled, or whatever the callback throws, unless the call is committed.
  void report() const;
  /// Reports the end. It is too late to cancel, so the answer is ignored.
  void complete() const;

  /// A committed call runs on whatever the callback answers. What the callback throws waits till afterwards.
  bool is_committed() const { return is_committed_; }
  void set_committed(bool is_committed) { is_committed_ = is_committed; }

 private:
  const std::function<bool(double)>& callback_;
  Range range_{0, 1};
  double begun_ = 0;
  double running_ = 0;
  bool is_committed_ = false;
  mutable double reported_ = 0;
  mutable std::exception_ptr deferred_;
};

}  // namespace voxpace
