#include "core/progress.hpp"

#include <algorithm>
#include <utility>

namespace voxpace {

Progress::Stage::Stage(Progress& progress, double share) : progress_(progress), outer_(progress.range_) {
  const double left = outer_.start + outer_.size - progress.begun_;
  progress.range_ = {progress.begun_, std::max(std::min(share * outer_.size, left), 0.0)};
}

Progress::Stage::~Stage() {
  if (std::uncaught_exceptions() == exceptions_) progress_.advance(1);
  progress_.range_ = outer_;
}

double Progress::begin_work(double share) {
  const double amount = std::max(std::min(share * range_.size, range_.start + range_.size - begun_), 0.0);
  begun_ += amount;
  running_ += amount;
  return amount;
}

void Progress::report() const {
  constexpr double almost_done = 0.999;  // 1 means that the call has ended
  if (!callback_) return;
  reported_ = std::clamp(begun_ - running_, reported_, almost_done);
  if (is_committed_) {
    try {
      if (!deferred_) callback_(reported_);
    } catch (...) {
      deferred_ = std::current_exception();
    }
    return;
  }
  if (deferred_) std::rethrow_exception(std::exchange(deferred_, nullptr));
  if (!callback_(reported_)) {
    throw Cancelled(
        "cancelled by the progress callback: every input, patched array and history is as it was, but a "
        "separate output array may be partly written");
  }
}

void Progress::complete() const {
  if (deferred_) std::rethrow_exception(std::exchange(deferred_, nullptr));
  if (callback_) callback_(1.0);
}

}  // namespace voxpace
