#include "backend/rate.hpp"

#include <algorithm>

namespace voxpace::gpu {
namespace {

// A launch this short is mostly latency, so it cannot show that the kernel has become slower.
constexpr double latency_seconds = 30e-6;
constexpr double timer_resolution = 0.5e-6;
constexpr int forecasts_per_timing = 31;

}  // namespace

double Rate::work_within(double seconds, double cost_ratio, const Sample& sample) const {
  const std::scoped_lock lock(mutex_);
  if (largest_work_ == 0) return 0;
  const double worst_rate = cheapest_ * cost_ratio;
  // The latest launch may have been another call's, on cheaper data than the sample's.
  const double seen = std::max(latest_, sample.rate);
  const double assumed = std::clamp(worst_rate, latest_, seen + sample.unseen_share * worst_rate);
  return std::min(seconds / assumed, growth * largest_work_);
}

std::optional<Rate::Forecast> Rate::forecast(double work, double cost_ratio) {
  const std::scoped_lock lock(mutex_);
  if (work > largest_work_) return std::nullopt;
  if (forecasts_ == forecasts_per_timing) {
    forecasts_ = 0;
    return std::nullopt;
  }
  ++forecasts_;
  return Forecast{latest_ * work, std::max(latest_, cheapest_ * cost_ratio) * work};
}

void Rate::learn(double work, double seconds) {
  const double observed = std::max(seconds, timer_resolution) / work;
  const std::scoped_lock lock(mutex_);
  if (largest_work_ == 0) {
    latest_ = cheapest_ = observed;
  } else if (observed < latest_) {
    latest_ = std::max(observed, latest_ / growth);
  } else if (seconds > latency_seconds || work >= largest_work_) {
    latest_ = observed;
  }
  cheapest_ = std::min(cheapest_, latest_);
  largest_work_ = std::max(largest_work_, work);
}

void Rate::copy_from(const Rate& other) {
  const std::scoped_lock lock(mutex_, other.mutex_);
  latest_ = other.latest_;
  cheapest_ = other.cheapest_;
  largest_work_ = other.largest_work_;
}

}  // namespace voxpace::gpu
