#include "voxpace/gaussfit.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "bench/bench.hpp"
#include "bench/data.hpp"

namespace voxpace::bench {
namespace {

constexpr double curve_decay = 0.693;  // NOLINT(modernize-use-std-numbers): SETI@home's ln 2

/// The power of Gaussian noise.
Array exponential_noise(const Dims& shape) {
  Array power = random_array(DType::float32, shape);
  for_ranges(power.size(), [&](i64 begin, i64 end) {
    for (f32& value : std::span(power.data<f32>() + begin, power.data<f32>() + end))
      value = -std::log(1 - value);
  });
  return power;
}

/// Whether a plain loop over the fit's bin gives the same height and statistics.
bool has_right_values(const View& power, const GaussFitOptions& options, const PulseFit& fit) {
  const double sigma = options.sigma;
  const Array bin = Context().to_host(power.indexed(0, fit.batch).indexed(1, fit.bin));
  std::vector<double> points(bin.size() / options.rebin);
  for (i64 time = 0; time < bin.size(); ++time) points[time / options.rebin] += bin.data<f32>()[time];
  const double scale = static_cast<double>(options.rebin) / static_cast<double>(points.size());
  const auto sum_of = [&](const auto& term) {
    double sum = 0;
    for (i64 i = 0; i < std::ssize(points); ++i) {
      const auto distance = static_cast<double>(std::abs(i - fit.offset));
      sum += term(points[i], distance, std::exp(-curve_decay * std::pow(distance / sigma, 2)));
    }
    return sum;
  };
  const double half_width = std::round(sigma);
  const double mean = sum_of([&](double p, double d, double) { return d > 2 * half_width ? p : 0; }) /
                      sum_of([&](double, double d, double) { return d > 2 * half_width ? 1 : 0; });
  const double height =
      sum_of([&](double p, double d, double w) { return d <= half_width ? (p / mean - 1) * w : 0; }) /
      sum_of([&](double, double d, double w) { return d <= half_width ? w : 0; });
  const auto statistic = [&](double curve) {
    return sum_of([&](double p, double, double w) {
      return std::pow(p / mean - 1 - curve * w, 2) / (1 + 2 * std::sqrt(std::max(height * w, 0.0))) * scale;
    });
  };
  const auto near = [](double a, double b) { return std::abs(a - b) < 1e-3; };
  return near(fit.peak / fit.mean, height) && near(fit.chisq, statistic(height)) &&
         near(fit.null_chisq, statistic(0));
}

/// The noise must be seen to be raw, and the best fit must have the right values. No fit that the CPU lists
/// in a sample of the bins may beat it.
bool is_right(const View& power, GaussFitOptions options, const GaussFitResult& found) {
  if (found.spectra_per_point != static_cast<double>(options.rebin)) return false;
  if (!found.best || !has_right_values(power, options, *found.best)) return false;
  constexpr i64 bins_checked = 64;
  constexpr double client_chisq_thresh = 1.42;
  const bool goes_by_z = test_of(options) == GaussFitTest::automatic;
  const i64 first_bin = found.best->bin / bins_checked * bins_checked;
  if (found.hits.rows() == 0) options.keep = KeepFits::evaluated;
  const Table sample =
      gaussfit(Context(), power.sliced(2, first_bin, first_bin + bins_checked), options).hits;
  double top = -std::numeric_limits<double>::infinity();
  for (i64 row = 0; row < sample.rows(); ++row) {
    if (goes_by_z) {
      top = std::max<double>(top, sample["z"].data<f32>()[row]);
    } else if (sample["chisq"].data<f32>()[row] <= client_chisq_thresh) {
      top = std::max(top, sample["score"].data<f64>()[row]);
    }
  }
  return std::abs(top - (goes_by_z ? found.best->z : found.best->score)) < 1e-2;
}

auto search_of(const Dims& shape, const GaussFitOptions& options) {
  return [=](const Context& context) {
    const Array host = exponential_noise(shape);
    const Array power = context.to_device(host);
    const auto found = std::make_shared<GaussFitResult>();
    return Trial{.bytes = host.nbytes(),
                 .run = [=] { *found = gaussfit(context, power, options); },
                 .is_right = [=] { return is_right(host, options, *found); }};
  };
}

constexpr GaussFitOptions usual{.sigma = 3.51};
constexpr GaussFitOptions coadded{.sigma = 3.51, .rebin = 8};
constexpr GaussFitOptions seti{.sigma = 3.51, .test = GaussFitTest::seti};
constexpr GaussFitOptions ungated{.sigma = 3.51, .peak_thresh = -std::numeric_limits<double>::infinity()};

const Registration cases{
    {"gaussfit/noise", Hardware::gpu, 5, 0, search_of({256, 64, 16384}, usual)},
    {"gaussfit/seti", Hardware::gpu, 0, 0, search_of({256, 64, 16384}, seti)},
    {"gaussfit/every-fit", Hardware::gpu, 0, 0, search_of({256, 64, 16384}, ungated)},
    {"gaussfit/1024-points", Hardware::gpu, 0, 0, search_of({16, 1024, 16384}, {.sigma = 8})},
    {"gaussfit/rebin-8", Hardware::gpu, 0, 0, search_of({32, 512, 16384}, coadded)},
    {"gaussfit/noise", Hardware::cpu, 10, 0, search_of({64, 64, 16384}, usual)},
    {"gaussfit/seti", Hardware::cpu, 0, 0, search_of({64, 64, 16384}, seti)},
    {"gaussfit/every-fit", Hardware::cpu, 0, 0, search_of({4, 64, 16384}, ungated)},
    {"gaussfit/1024-points", Hardware::cpu, 0, 0, search_of({4, 1024, 16384}, {.sigma = 8})},
    {"gaussfit/rebin-8", Hardware::cpu, 0, 0, search_of({8, 512, 16384}, coadded)},
};

}  // namespace
}  // namespace voxpace::bench
