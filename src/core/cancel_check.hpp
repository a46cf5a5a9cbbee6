#pragma once

#include "core/numbers.hpp"
#include "core/progress.hpp"

namespace voxpace {

/// Looks for a cancel now and then, in a long loop on the calling thread.
class CancelCheck {
 public:
  /// For work that belongs to no call.
  CancelCheck() = default;
  explicit CancelCheck(const Progress& progress) : progress_(&progress) {}

  /// Counts one step, which should take no longer than a cache miss or two.
  void step() {
    if (++steps_ % steps_between_reports == 0 && progress_ != nullptr) progress_->report();
  }

 private:
  static constexpr u32 steps_between_reports = 1 << 16;

  const Progress* progress_ = nullptr;
  u32 steps_ = 0;
};

}  // namespace voxpace
