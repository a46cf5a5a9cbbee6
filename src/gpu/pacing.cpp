#include "gpu/pacing.hpp"

#include <algorithm>
#include <cmath>

namespace voxpace::gpu {
namespace {

// Aiming below the budget leaves room for the noise in a launch's time.
constexpr double aim = 0.8;
// A launch this short is mostly latency, so it cannot show that the kernel has become slower.
constexpr double latency_seconds = 30e-6;
constexpr double timer_resolution = 0.5e-6;

}  // namespace

double Rate::work_within(double seconds, double dearest) const {
  const std::scoped_lock lock(mutex_);
  if (largest_work_ == 0) return 0;
  return std::min(seconds / std::max(latest_, cheapest_ * dearest), growth * largest_work_);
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

i64 LaunchPacer::next_count(const Rate& rate, const Pass& pass, i64 left) const {
  const i64 most = std::min(left, pass.max_tiles);
  if (std::isinf(budget_)) return most;
  const auto tiles_within = [&](double seconds) {
    return rate.work_within(seconds, pass.dearest) / pass.tile_cost;
  };
  if (left == pass.tiles && tiles_within(budget_) >= static_cast<double>(most)) return most;
  const double tiles = std::min(tiles_within(aim * budget_), static_cast<double>(most));
  return std::min(most, std::max(wave_, static_cast<i64>(tiles)));
}

void LaunchPacer::run(Rate& rate, const Pass& pass, FunctionRef<void(i64, i64)> send,
                      FunctionRef<void(i64, i64)> prepare) {
  if (pass.tiles == 0) progress_.advance(pass.share);
  for (i64 first = 0; first < pass.tiles;) {
    if (sent_ - retired_ == Stopwatch::slots) retire_oldest();
    progress_.report();

    const i64 count = next_count(rate, pass, pass.tiles - first);
    const auto slot = static_cast<int>(sent_ % Stopwatch::slots);
    prepare(first, count);
    stopwatch_.start(slot);
    try {
      send(first, count);
      stopwatch_.stop(slot);
    } catch (...) {
      wait_out(slot);
      throw;
    }
    in_flight_[slot] = {.rate = &rate,
                        .work = static_cast<double>(std::max(count, wave_)) * pass.tile_cost,
                        .share = pass.share * static_cast<double>(count) / static_cast<double>(pass.tiles)};
    ++sent_;
    first += count;
  }
}

void LaunchPacer::retire_oldest() {
  const auto slot = static_cast<int>(retired_++ % Stopwatch::slots);
  const double seconds = stopwatch_.wait(slot);
  const InFlight& launch = in_flight_[slot];
  launch.rate->learn(launch.work, seconds);
  longest_ = std::max(longest_, seconds);
  progress_.advance(launch.share);
}

void LaunchPacer::wait_out(int slot) noexcept {
  try {
    stopwatch_.stop(slot);
    stopwatch_.wait(slot);
  } catch (...) {  // NOLINT(bugprone-empty-catch): the first failure is the one to report
  }
}

void LaunchPacer::drain() {
  while (retired_ < sent_) retire_oldest();
}

void LaunchPacer::abandon() noexcept {
  while (retired_ < sent_) {
    try {
      retire_oldest();
    } catch (...) {  // NOLINT(bugprone-empty-catch): the first failure is the one to report
    }
  }
}

}  // namespace voxpace::gpu
