#include "runtime/launch_pacer.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "support/arrays.hpp"

namespace voxpace::test {
namespace {

constexpr double budget = 4e-3;
constexpr i64 wave = 100;

/// A device with a made-up clock, which runs `wave` tiles in the time of one.
class FakeDevice final : public gpu::Stopwatch {
 public:
  struct Sent {
    i64 first;
    i64 count;
    double seconds;
  };

  void start(int slot) override {
    slot_ = slot;
    ++timed;
    EXPECT_FALSE(busy_.at(slot) || busy_.at((slot + 1) % slots)) << "no slot is left free";
    most_in_flight = std::max(most_in_flight, 1 + std::ranges::count(busy_, true));
  }
  void stop(int slot) override { busy_.at(slot) = true; }
  double wait(int slot) override {
    EXPECT_TRUE(busy_.at(slot)) << "a launch was never flushed";
    busy_.at(slot) = false;
    return seconds_.at(slot);
  }
  void flush() override {}
  void wait_for_all() override { ++waits_for_all; }

  /// A call with `repeats` passes of our own, which need not be timed. Returns the most seconds of launches
  /// that came in a row untimed.
  double run_own(const gpu::Pass& pass, int repeats) {
    Progress progress(on_progress);
    gpu::LaunchPacer pacer(*this, budget, wave, busy_calls, progress);
    double in_a_row = 0;
    double most = 0;
    for (int repeat = 0; repeat < repeats; ++repeat) {
      i64 timed_before = timed;
      pacer.run_begun(rate, pass, progress.begin_work(pass.share), [&](i64 first, i64 count) {
        const double seconds = tile_seconds(first) * static_cast<double>(std::max(count, wave));
        const bool is_timed = std::exchange(timed_before, timed) != timed;
        if (is_timed) seconds_.at(slot_) = seconds;
        in_a_row = is_timed ? 0 : in_a_row + seconds;
        most = std::max(most, in_a_row);
        ++launches;
      });
    }
    const i64 waits_before = waits_for_all;
    pacer.drain();
    EXPECT_EQ(waits_for_all > waits_before, in_a_row > 0) << "the last launches were not waited for";
    return most;
  }

  /// Runs a call that makes one pass `repeats` times, and returns its launches.
  std::vector<Sent> run(const gpu::Pass& pass, double budget_seconds = budget, int repeats = 1) {
    std::vector<Sent> sent;
    Progress progress(on_progress);
    gpu::LaunchPacer pacer(*this, budget_seconds, wave, busy_calls, progress);
    const auto send = [&](i64 first, i64 count) {
      const gpu::Shuffle order = pacer.shuffle(pass, first, count);
      double work = 0;
      for (i64 place = first; place < first + count; ++place)
        work += tile_seconds(gpu::shuffled_tile(order, place));
      work *= static_cast<double>(std::max(count, wave)) / static_cast<double>(count);
      seconds_.at(slot_) = latency + work * pass.tile_cost;
      sent.push_back({first, count, seconds_.at(slot_)});
      ++launches;
    };
    for (int repeat = 0; repeat < repeats; ++repeat) pacer.run(rate, pass, send);
    pacer.drain();
    EXPECT_EQ(pacer.longest_seconds(), longest(sent));
    return sent;
  }

  static double longest(const std::vector<Sent>& sent) {
    double most = 0;
    for (const Sent& each : sent) most = std::max(most, each.seconds);
    return most;
  }

  bool is_idle() const { return std::ranges::count(busy_, true) == 0 && busy_calls == 0; }

  std::function<double(i64)> tile_seconds = [](i64) { return 1e-6; };
  std::function<bool(double)> on_progress;
  double latency = 5e-6;
  std::atomic<int> busy_calls = 0;
  gpu::Rate rate;
  i64 launches = 0;
  i64 timed = 0;
  i64 waits_for_all = 0;
  std::ptrdiff_t most_in_flight = 0;

 private:
  int slot_ = 0;
  std::array<bool, slots> busy_{};
  std::array<double, slots> seconds_{};
};

TEST(Pacing, CoversEachTileOnceInOrderWithinTheBudget) {
  for_seeds(100, [](Random& random) {
    FakeDevice device;
    device.tile_seconds = [seconds = random.real(1e-9, 2e-5)](i64) { return seconds; };
    for (int call = 0; call < 3; ++call) {
      const i64 tiles = random.between(0, 50'000);
      const auto sent = device.run({.tiles = tiles, .tile_cost = random.real(0.1, 1)});
      i64 next = 0;
      for (const auto& launch : sent) {
        EXPECT_EQ(launch.first, next);
        next += launch.count;
      }
      EXPECT_EQ(next, tiles);
      EXPECT_LE(FakeDevice::longest(sent), 1.1 * budget);
    }
  });
}

TEST(Pacing, StartsSmallGrowsByABoundedFactorThenFillsTheBudget) {
  FakeDevice device;
  const auto sent = device.run({.tiles = 200'000});
  EXPECT_EQ(sent.front().count, wave);
  for (std::size_t i = 1; i < sent.size(); ++i)
    EXPECT_LE(sent[i].count, gpu::Rate::growth * sent[i - 1].count);
  EXPECT_GT(sent[sent.size() - 2].seconds, 0.7 * budget);
}

TEST(Pacing, AKnownJobThatFitsIsOneLaunchEvenAfterSmallOnes) {
  FakeDevice device;
  device.tile_seconds = [](i64) { return 1e-8; };
  EXPECT_GT(device.run({.tiles = 350'000}).size(), 1);
  EXPECT_EQ(device.run({.tiles = 350'000}).size(), 1);
  device.run({.tiles = 1});
  EXPECT_EQ(device.run({.tiles = 350'000}).size(), 1);
}

TEST(Pacing, ShrinksAsSoonAsASlowLaunchIsSeen) {
  FakeDevice device;
  device.tile_seconds = [](i64 tile) { return tile < 50'000 ? 1e-6 : 1e-5; };
  const auto sent = device.run({.tiles = 100'000});
  // One launch straddles the change, and one more was sent before each of those two was timed.
  EXPECT_LE(std::count_if(sent.begin(), sent.end(), [](const auto& each) { return each.seconds > budget; }),
            3);
}

TEST(Pacing, CheapDataDoesNotRaiseTheCapForDearData) {
  FakeDevice device;
  device.tile_seconds = [](i64 tile) { return tile < 50'000 ? 1e-6 : 1e-5; };
  for (int call = 0; call < 2; ++call) {
    EXPECT_LE(FakeDevice::longest(device.run({.tiles = 100'000, .cost_spread = 10})), budget);
  }
}

TEST(Pacing, AShuffleVisitsEachTileOnce) {
  for_seeds(50, [](Random& random) {
    FakeDevice device;
    const i64 tiles = random.between(1, 20'000);
    std::vector<int> visits(tiles);
    device.tile_seconds = [&](i64 tile) {
      ++visits.at(tile);
      return 1e-6;
    };
    device.run({.tiles = tiles, .cost_spread = 40, .order = gpu::Order::shuffled_if_cut});
    EXPECT_EQ(visits, std::vector(tiles, 1));
  });
}

TEST(Pacing, AShuffledPassFillsTheBudgetOnCheapData) {
  FakeDevice device;
  device.tile_seconds = [](i64) { return 2e-8; };
  const gpu::Pass pass{.tiles = 500'000, .cost_spread = 40, .order = gpu::Order::shuffled_if_cut};
  device.run(pass);
  // Its 10 ms would be 125 launches if each had to assume the worst.
  EXPECT_LE(device.run(pass).size(), 8);
}

TEST(Pacing, AShuffledPassKeepsTheBudgetWhereverTheDearDataIs) {
  for_seeds(60, [](Random& random) {
    FakeDevice device;
    const gpu::Pass pass{
        .tiles = random.between(50'000, 200'000), .cost_spread = 40, .order = gpu::Order::shuffled_if_cut};
    const double cheap = random.real(2e-8, 8e-7);
    device.tile_seconds = [&](i64) { return cheap; };
    device.run(pass);
    // A stretch of each plane, from a thousandth to all of it.
    const i64 plane = pass.tiles / random.between(1, 300);
    const auto costly = static_cast<i64>(static_cast<double>(plane) * std::pow(10, random.real(-3, 0)));
    device.tile_seconds = [&](i64 tile) { return tile % plane >= plane - costly ? 40 * cheap : cheap; };
    EXPECT_LE(FakeDevice::longest(device.run(pass)), 1.5 * budget);
  });
}

TEST(Pacing, AnotherCallsCheapDataIsNoSampleOfOurs) {
  FakeDevice device;
  const gpu::Pass pass{.tiles = 100'000, .cost_spread = 40, .order = gpu::Order::shuffled_if_cut};
  constexpr double cheap = 2e-8;
  device.tile_seconds = [](i64) { return cheap; };
  device.run(pass);
  device.tile_seconds = [](i64) { return 40 * cheap; };
  device.on_progress = [&](double) {
    for (int launch = 0; launch < 3; ++launch) device.rate.learn(100'000, 100'000 * cheap);
    return true;
  };
  EXPECT_LE(FakeDevice::longest(device.run(pass)), budget);
}

TEST(Pacing, OnlyBriefPassesQueueDeeperThanTwo) {
  FakeDevice device;
  device.run({.tiles = 100'000});
  device.run({.tiles = 1000}, budget, 20);
  EXPECT_EQ(device.most_in_flight, 2);
  device.run({.tiles = 200}, budget, 20);
  EXPECT_EQ(device.most_in_flight, 8);
}

TEST(Pacing, FewOfTheLaunchesThatAreKnownToBeShortAreTimed) {
  FakeDevice device;
  device.tile_seconds = [](i64) { return 1e-8; };
  device.run_own({.tiles = wave}, 1);
  EXPECT_EQ(device.timed, 1);
  device.run_own({.tiles = wave}, 320);
  EXPECT_EQ(device.timed, 11);
  device.run_own({.tiles = wave + 1}, 1);
  EXPECT_EQ(device.timed, 12) << "a launch larger than any before was not timed";
}

TEST(Pacing, UntimedLaunchesInARowAreBriefOnTheCostliestData) {
  FakeDevice device;
  const gpu::Pass pass{.tiles = wave, .cost_spread = 10};
  device.tile_seconds = [](i64) { return 5e-8; };
  device.run_own(pass, 1);
  device.tile_seconds = [](i64) { return 5e-7; };
  const double most = device.run_own(pass, 100);
  EXPECT_GT(most, 0);
  EXPECT_LE(most, budget / 16);
}

TEST(Pacing, AShortLaunchThatHasBecomeLongIsTimedAgain) {
  FakeDevice device;
  device.tile_seconds = [](i64) { return 1e-8; };
  device.run_own({.tiles = wave}, 1);
  device.tile_seconds = [](i64) { return 1e-5; };
  for (int call = 0; call < 32; ++call) device.run_own({.tiles = wave}, 1);
  EXPECT_EQ(device.run_own({.tiles = wave}, 10), 0);
}

TEST(Pacing, UntimedLaunchesReportProgressAndCanBeCancelled) {
  FakeDevice device;
  device.tile_seconds = [](i64) { return 1e-8; };
  device.run_own({.tiles = wave}, 1);
  device.on_progress = [](double done) { return done < 0.5; };
  EXPECT_TRUE(throws<Cancelled>([&] { device.run_own({.tiles = wave, .share = 1e-3}, 1000); }));
  EXPECT_LT(device.launches, 850);
  EXPECT_TRUE(device.is_idle());
}

TEST(Pacing, CallsThatRunAtOnceSplitTheBudget) {
  FakeDevice device;
  device.run({.tiles = 100'000});
  device.busy_calls = 3;
  const double longest = FakeDevice::longest(device.run({.tiles = 100'000}));
  EXPECT_LE(longest, budget / 4);
  EXPECT_GE(longest, budget / 8);
  EXPECT_EQ(device.busy_calls, 3);
}

TEST(Pacing, NoiseCannotStarveIt) {
  FakeDevice device;
  device.latency = 10 * budget;
  EXPECT_EQ(device.run({.tiles = 50 * wave}).size(), 50);
}

TEST(Pacing, AnInfiniteBudgetIsOneLaunchUpToTheCap) {
  constexpr double unpaced = std::numeric_limits<double>::infinity();
  EXPECT_EQ(FakeDevice().run({.tiles = 100'000}, unpaced).size(), 1);
  EXPECT_EQ(FakeDevice().run({.tiles = 100'000, .max_tiles = 30'000}, unpaced).size(), 4);
}

TEST(Pacing, ProgressRisesAndACancelSendsNothingMore) {
  FakeDevice device;
  std::vector<double> seen;
  i64 launches_at_cancel = 0;
  device.on_progress = [&](double done) {
    seen.push_back(done);
    launches_at_cancel = device.launches;
    return done < 0.5;
  };
  EXPECT_TRUE(throws<Cancelled>([&] { device.run({.tiles = 100'000, .share = 1}); }));
  EXPECT_TRUE(std::is_sorted(seen.begin(), seen.end()));
  EXPECT_LT(seen.back(), 0.55);
  EXPECT_EQ(device.launches, launches_at_cancel);
  EXPECT_TRUE(device.is_idle());
}

}  // namespace
}  // namespace voxpace::test
