// Prints the detection and false-alarm tables of docs/gaussfit.md.
// Usage: gaussfit_rates [DEVICE [POINTS OF NOISE FOR EACH FALSE-ALARM RATE]]

#include "voxpace/gaussfit.hpp"

#include <fmt/format.h>

#include <cmath>
#include <functional>
#include <random>
#include <set>
#include <string>

#include "bench/data.hpp"

namespace voxpace::bench {
namespace {

constexpr i64 usual_length = 64;
constexpr double usual_sigma = 3.5;

/// A signal's power, over the noise's mean, at some distance from its centre.
using Profile = std::function<double(double)>;

/// The average of `spectra` powers of a tone in complex Gaussian noise, which is a Poisson mixture of gammas.
f32 draw_power(std::mt19937_64& random, double spectra, double tone) {
  const i64 extra = tone > 0 ? std::poisson_distribution<i64>(spectra * tone)(random) : 0;
  return static_cast<f32>(std::gamma_distribution(spectra + static_cast<double>(extra))(random) / spectra);
}

Array noise(i64 count, double spectra) {
  Array power(DType::float32, {count});
  for_ranges(count, [&](i64 begin, i64 end) {
    std::mt19937_64 random(static_cast<u64>(begin));
    for (i64 i = begin; i < end; ++i) power.data<f32>()[i] = draw_power(random, spectra, 0);
  });
  return power;
}

std::set<i64> bins_with_hits(const Context& context, const View& power, const GaussFitOptions& options) {
  const GaussFitResult found = gaussfit(context, power, options);
  const std::span<i64> bins = found.hits["bin"].elements<i64>();
  return {bins.begin(), bins.end()};
}

/// The percentage of signals that give a hit. Each has a bin of its own, and most bins are noise.
double percent_found(const Context& context, GaussFitTest test, double spectra, const Profile& profile) {
  constexpr i64 signals = 2000;
  constexpr i64 spacing = 10;
  constexpr i64 bins = signals * spacing;
  const View power = noise(usual_length * bins, spectra).reshaped({usual_length, bins});
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): the same table every time
  for (i64 bin = 0; bin < bins; bin += spacing) {
    const double centre = std::uniform_real_distribution(8.0, 56.0)(random);
    for (i64 time = 0; time < usual_length; ++time) {
      power.data<f32>()[time * bins + bin] =
          draw_power(random, spectra, profile(static_cast<double>(time) - centre));
    }
  }
  std::set<i64> found = bins_with_hits(context, power, {.sigma = usual_sigma, .test = test});
  std::erase_if(found, [](i64 bin) { return bin % spacing != 0; });
  return 100.0 * static_cast<double>(found.size()) / signals;
}

void print_detections(const Context& context, double spectra, const std::vector<double>& heights) {
  fmt::print("\n| Averages of {}: height |", spectra);
  for (const double height : heights) fmt::print(" {} |", height);
  const auto print_row = [&](const char* name, GaussFitTest test, const Profile& shape) {
    fmt::print("\n| {} |", name);
    for (const double height : heights) {
      fmt::print(" {:.1f}% |",
                 percent_found(context, test, spectra, [&](double d) { return height * shape(d); }));
    }
  };
  const auto bell = [](double d) { return std::exp2(-std::pow(d / usual_sigma, 2)); };
  print_row("Bell", GaussFitTest::automatic, bell);
  print_row("Bell, seti", GaussFitTest::seti, bell);
  print_row("Spike", GaussFitTest::automatic, [](double d) { return std::abs(d) < 0.5 ? 1 : 0; });
  print_row("Step", GaussFitTest::automatic, [](double d) { return d > 0 ? 1 : 0; });
  print_row("Box", GaussFitTest::automatic, [](double d) { return std::abs(d) < usual_sigma ? 1 : 0; });
  fmt::print("\n");
}

/// Each round reads one pool of noise with another time stride, so no two bins share more than one point.
void print_false_alarms(const Context& context, double points, double spectra, i64 length,
                        const GaussFitOptions& options) {
  constexpr i64 pool_points = 64 * MiB;
  const i64 bins = pool_points / length;
  const auto rounds = static_cast<i64>(std::ceil(points / pool_points));
  const Array pool = context.to_device(noise(length * (bins + rounds), spectra));
  std::size_t alarms = 0;
  for (i64 round = 0; round < rounds; ++round) {
    const View power = pool.with_layout(DType::float32, {length, bins}, {4 * (bins + round), 4});
    alarms += bins_with_hits(context, power, options).size();
  }
  const auto searched = static_cast<double>(rounds * bins);
  fmt::print("| {} | {} | {} | {} | {:.1e} | {} | {:.0e} |\n", options.test ? "seti" : "auto", spectra,
             length, options.sigma, searched, alarms, static_cast<double>(alarms) / searched);
}

void print_tables(const Context& context, double points) {
  fmt::print("{}\n", context.device().name);
  print_detections(context, 1, {4, 8, 12, 20, 40, 100, 1e6});
  print_detections(context, 102, {0.3, 0.4, 0.5, 1, 4, 20, 1e6});
  fmt::print("\n| Test | Averages of | Points | sigma | Bins | With a hit | Rate |\n");
  print_false_alarms(context, points, 1, usual_length, {.sigma = usual_sigma, .test = GaussFitTest::seti});
  for (const double spectra : {1, 4, 102}) {
    print_false_alarms(context, points, spectra, usual_length, {.sigma = usual_sigma});
  }
  for (const auto& [length, sigma] : {std::pair(16, 1.0), {32, 2.0}, {64, 1.0}, {64, 10.0}, {1024, 8.0}}) {
    print_false_alarms(context, points / 4, 1, length, {.sigma = sigma});
  }
}

}  // namespace
}  // namespace voxpace::bench

int main(int argc, char** argv) try {
  const voxpace::Context context({.device = argc > 1 ? argv[1] : "cpu"});
  voxpace::bench::print_tables(context, argc > 2 ? std::stod(argv[2]) : 1e9);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
