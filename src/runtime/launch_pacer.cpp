#include "runtime/launch_pacer.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "core/scope_exit.hpp"

namespace voxpace::gpu {
namespace {

// Aiming below the budget leaves room for the noise in a launch's time.
constexpr double aim = 0.8;
// A sample of n runs can miss costly data that makes up this many n-ths of a pass. To miss so much that a
// launch takes twice the budget has a chance of e^-10.
constexpr double unseen_runs = 4;
constexpr i64 runs_per_wave = 4;
// With one launch in flight the device would idle between launches, and with three a desktop lags.
constexpr i64 most_long_launches = 2;
// Passes that take at most this part of the budget queue up beside those, so that they too follow closely.
constexpr double brief = 1.0 / 16;
// A longer launch hides the few microseconds that timing it takes.
constexpr double longest_untimed_seconds = 200e-6;
// What a launch takes of the device, however little it does.
constexpr double launch_seconds = 2e-6;

}  // namespace

int LaunchPacer::run_bits(const Pass& pass) const {
  const auto bits_of = [](i64 number) { return static_cast<int>(std::bit_width(static_cast<u64>(number))); };
  return std::max({bits_of(wave_ / runs_per_wave) - 1, bits_of(pass.tiles) - 31, 0});
}

Shuffle LaunchPacer::shuffle(const Pass& pass, i64 first, i64 count) const {
  const bool stays =
      pass.order == Order::in_turn || (pass.order == Order::shuffled_if_cut && count == pass.tiles);
  const auto runs = static_cast<u32>(stays ? 0 : pass.tiles >> run_bits(pass));
  return {first, runs, run_bits(pass), static_cast<i32>(std::bit_width(std::max(runs, 1U) - 1))};
}

Sample LaunchPacer::latest_sample(const Pass& pass) const {
  const InFlight& launch = in_flight_[(retired_ - 1) % Stopwatch::slots];
  const i64 runs = launch.tiles >> run_bits(pass);
  if (pass.order == Order::in_turn || runs == 0) return {};
  return {.rate = launch.seconds / launch.work, .unseen_share = unseen_runs / static_cast<double>(runs)};
}

i64 LaunchPacer::next_count(const Rate& rate, const Pass& pass, i64 left, const Sample& sample) const {
  const i64 most = std::min(left, pass.max_tiles);
  if (std::isinf(budget_)) return most;
  const double budget = budget_ / (busy_calls_ + (sent_ == retired_ ? 1 : 0));
  const auto tiles_within = [&](double seconds) {
    return rate.work_within(seconds, pass.cost_spread, sample) / pass.tile_cost;
  };
  if (left == pass.tiles && tiles_within(budget) >= static_cast<double>(most)) return most;
  const double tiles = std::min(tiles_within(aim * budget), static_cast<double>(most));
  return std::min(most, std::max(wave_, static_cast<i64>(tiles)));
}

void LaunchPacer::make_room(i64 most_in_flight, bool is_brief) {
  while (sent_ - retired_ >= most_in_flight || (!is_brief && long_in_flight_ >= most_long_launches))
    retire_oldest();
}

double LaunchPacer::work_of(const Pass& pass, i64 tiles) const {
  return static_cast<double>(std::max(tiles, wave_)) * pass.tile_cost;
}

void LaunchPacer::run_begun(Rate& rate, const Pass& pass, double begun, RangeAction send) {
  const auto forecast = pass.tiles > 0 && pass.tiles <= pass.max_tiles
                            ? rate.forecast(work_of(pass, pass.tiles), pass.cost_spread)
                            : std::nullopt;
  // The untimed launches in a row are together no more than one brief pass, even on the costliest data.
  if (!forecast || forecast->usual_seconds > longest_untimed_seconds ||
      untimed_.most_seconds + launch_seconds + forecast->most_seconds > brief * budget_) {
    run_timed(rate, pass, begun, send, {});
    return;
  }
  progress_.report();
  untimed_ = {true, untimed_.most_seconds + launch_seconds + forecast->most_seconds, untimed_.share + begun};
  send(0, pass.tiles);
  stopwatch_.flush();
  ++untimed_launches_;
  longest_ = std::max(longest_, forecast->usual_seconds);
}

void LaunchPacer::run_timed(Rate& rate, const Pass& pass, double begun, RangeAction send,
                            std::optional<RangeAction> prepare) {
  if (pass.tiles == 0) progress_.end_work(begun);
  const bool is_brief = pass.tiles <= pass.max_tiles &&
                        rate.work_within(brief * budget_, pass.cost_spread) >= work_of(pass, pass.tiles);
  const i64 sent_before = sent_;
  for (i64 first = 0; first < pass.tiles;) {
    make_room(prepare ? 2 : Stopwatch::slots - 1, is_brief);
    progress_.report();

    const Sample sample = retired_ > sent_before ? latest_sample(pass) : Sample{};
    const i64 count = is_brief ? pass.tiles : next_count(rate, pass, pass.tiles - first, sample);
    const auto slot = static_cast<int>(sent_ % Stopwatch::slots);
    if (prepare) (*prepare)(first, count);
    stopwatch_.start(slot);
    try {
      send(first, count);
      stopwatch_.stop(slot);
    } catch (...) {
      wait_out(slot);
      throw;
    }
    // The queue runs in order, so the untimed launches before this one will have ended with it.
    const double share = begun * static_cast<double>(count) / static_cast<double>(pass.tiles);
    in_flight_[slot] = {.rate = &rate,
                        .work = work_of(pass, count),
                        .share = share + std::exchange(untimed_, {}).share,
                        .tiles = count,
                        .is_brief = is_brief};
    if (!is_brief) ++long_in_flight_;
    if (sent_++ == retired_) ++busy_calls_;
    first += count;
  }
}

void LaunchPacer::retire_oldest() {
  const auto slot = static_cast<int>(retired_++ % Stopwatch::slots);
  InFlight& launch = in_flight_[slot];
  if (!launch.is_brief) --long_in_flight_;
  // The call counts as busy until the wait has ended, however it ends.
  const ScopeExit leave([&] { busy_calls_ -= retired_ == sent_ ? 1 : 0; });
  launch.seconds = stopwatch_.wait(slot);
  launch.rate->learn(launch.work, launch.seconds);
  longest_ = std::max(longest_, launch.seconds);
  progress_.end_work(launch.share);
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
  const Untimed last = std::exchange(untimed_, {});
  if (last.exists) stopwatch_.wait_for_all();
  progress_.end_work(last.share);
}

void LaunchPacer::abandon() noexcept {
  while (retired_ < sent_ || untimed_.exists) {
    try {
      drain();
    } catch (...) {  // NOLINT(bugprone-empty-catch): the first failure is the one to report
    }
  }
}

}  // namespace voxpace::gpu
