// If a and b are each the sum of R raw powers, the mean of ((a - b) / (a + b))² is 1 / (2R + 1), whatever
// their level. A line's roughness is that mean over its neighbouring points, which slow drifts hardly change.

#include "ops/gaussfit/noise.hpp"

#include <limits>
#include <numbers>
#include <numeric>

#include "core/shape.hpp"
#include "ops/gaussfit/search.hpp"

namespace voxpace::gaussfit_detail {
namespace {

/// These give R to 1.5%.
constexpr i64 wanted_points = 16 * KiB;
/// Enough for their median to be a clean line's.
constexpr i64 fewest_wanted_lines = 32;
constexpr i64 most_lines_at_once = 4 * KiB;

/// Takes the numbers of some lines, in rising order. Returns their points as a host array of (length, lines).
using PointReader = FunctionRef<Array(std::span<const i64>)>;

/// At least `wanted` of an array's lines, or all of them. They come in runs of neighbours, which share cache
/// lines. The runs are evenly spread but not evenly spaced, or each could fall on the same bins of its batch.
class Sample {
 public:
  Sample(i64 lines, i64 wanted) : run_lines_(ceil_div(wanted, runs)), lines_(lines) {}

  bool is_whole() const { return run_lines_ * runs >= lines_; }
  i64 size() const { return is_whole() ? lines_ : run_lines_ * runs; }

  i64 line(i64 index) const {
    if (is_whole()) return index;
    const i64 run = index / run_lines_;
    const i64 spacing = lines_ / runs;
    const double turns = static_cast<double>(run + 1) * std::numbers::phi;
    const double jitter = (turns - std::floor(turns)) * static_cast<double>(spacing - run_lines_);
    return run * spacing + static_cast<i64>(jitter) + index % run_lines_;
  }

 private:
  static constexpr i64 runs = 16;
  i64 run_lines_;
  i64 lines_;
};

/// It is NaN for a line that is not finite, or that changes direction at most once and so has no noise: it is
/// blanked, saturated or made from a formula.
double roughness_of(const f32* points, i64 length, i64 stride, i64 bin) {
  double sum = 0;
  i64 pairs = 0;
  i64 turns = 0;
  double last_rise = 0;
  for (i64 time = 1; time < length; ++time) {
    const double point = points[time * stride];
    const double previous = points[(time - 1) * stride];
    if (point < 0 || previous < 0) fail_for_negative_power(bin);
    // Two zeros say nothing of the noise.
    if (point + previous == 0) continue;
    const double rise = (point - previous) / (point + previous);
    sum += rise * rise;
    ++pairs;
    turns += rise * last_rise < 0 ? 1 : 0;
    if (rise != 0) last_rise = rise;
  }
  return turns > 1 ? sum / static_cast<double>(pairs) : std::numeric_limits<double>::quiet_NaN();
}

double estimate(std::vector<double> roughness, i64 length, i64 rebin) {
  if (roughness.empty()) return std::numeric_limits<double>::infinity();
  // Much rougher lines hold pulses or interference.
  constexpr double most_over_median = 2.5;
  const auto median = roughness.begin() + (std::ssize(roughness) - 1) / 2;
  std::nth_element(roughness.begin(), median, roughness.end());
  std::erase_if(roughness, [limit = most_over_median * *median](double value) { return value > limit; });
  const auto lines = static_cast<double>(roughness.size());
  // Where every other point is 0 the roughness is 1, and nothing stands out.
  constexpr double fewest_spectra = 0.01;
  const double measured =
      std::max((lines / std::accumulate(roughness.begin(), roughness.end(), 0.0) - 1) / 2, fewest_spectra);

  // Spectra that could be raw are taken to be, so that their statistics do not vary with the sample.
  const double relative_error = 1.9 / std::sqrt(lines * static_cast<double>(length - 1));
  const auto if_raw = static_cast<double>(rebin);
  if (std::abs(std::log(measured / if_raw)) < 4 * relative_error) return if_raw;
  // Digits past the third would show only how the device rounds.
  const double exponent = std::floor(std::log10(measured)) - 2;
  const double unit = std::pow(10, std::abs(exponent));
  return exponent < 0 ? std::round(measured * unit) / unit : std::round(measured / unit) * unit;
}

double measure(const Dims& shape, i64 rebin, i64 lines_at_once, PointReader read) {
  const i64 spectra = shape[shape.size() - 2];
  const i64 length = spectra / rebin;
  const i64 wanted_lines = std::max(wanted_points / length, fewest_wanted_lines);
  // Where few lines have noise, the sample grows until it has found enough of them.
  constexpr i64 growth = 16;
  for (i64 wanted = wanted_lines;; wanted *= growth) {
    const Sample sample(element_count(shape) / spectra, wanted);
    std::vector<double> roughness;
    for (i64 first = 0; first < sample.size(); first += lines_at_once) {
      std::vector<i64> lines(std::min(lines_at_once, sample.size() - first));
      std::generate(lines.begin(), lines.end(),
                    [&, index = first]() mutable { return sample.line(index++); });
      const Array points = read(lines);
      for (i64 i = 0; i < std::ssize(lines); ++i) {
        const double value =
            roughness_of(points.data<const f32>() + i, length, std::ssize(lines), lines[i] % shape.back());
        if (!std::isnan(value)) roughness.push_back(value);
      }
    }
    if (sample.is_whole() || std::ssize(roughness) >= wanted_lines / 2) {
      return estimate(std::move(roughness), length, rebin);
    }
  }
}

Array read_points(Job& job, const Dims& shape, i64 rebin, BinReader read, std::span<const i64> lines) {
  // A task takes some neighbouring bins of one batch.
  constexpr i64 most_bins = 32;
  static_assert(most_bins <= most_tile_lines);
  const i64 bins = shape.back();
  std::vector<i64> starts{0};
  for (i64 i = 1; i < std::ssize(lines); ++i) {
    if (lines[i] != lines[i - 1] + 1 || lines[i] % bins == 0 || i - starts.back() == most_bins)
      starts.push_back(i);
  }
  starts.push_back(std::ssize(lines));

  Array points(DType::float32, {shape[shape.size() - 2] / rebin, std::ssize(lines)});
  job.parallel_for(std::ssize(starts) - 1, 0, [&](i64 task, int) {
    const i64 start = starts[task];
    View powers = read(lines[start] / bins, lines[start] % bins, starts[task + 1] - start);
    if (!is_aligned(powers)) powers = Context({.threads = 1}).to_host(powers);
    coadd_on_cpu(Lines::of(powers, rebin), points.data<f32>() + start, std::ssize(lines));
  });
  return points;
}

std::optional<double> given_by(const GaussFitOptions& options) {
  if (test_of(options) == GaussFitTest::automatic) return options.spectra_per_point;
  return static_cast<double>(options.rebin) * options.integrations.value_or(1);
}

}  // namespace

double spectra_per_point(Job& job, const Dims& shape, BinReader read, const GaussFitOptions& options) {
  if (const auto given = given_by(options)) return *given;
  return measure(shape, options.rebin, most_lines_at_once, [&](std::span<const i64> lines) {
    return read_points(job, shape, options.rebin, read, lines);
  });
}

double spectra_per_point(Job& job, const View& power, const GaussFitOptions& options) {
  if (const auto given = given_by(options)) return *given;
  const View data = power.memory() == Memory::host ? power : job.to_device(power);
  if (data.memory() == Memory::host) {
    const auto read = [&](i64 batch, i64 first_bin, i64 bins) {
      View spectrogram = data;
      for (int axis = data.rank() - 3; axis >= 0; batch /= data.shape()[axis--]) {
        spectrogram = spectrogram.indexed(axis, batch % data.shape()[axis]);
      }
      return spectrogram.sliced(1, first_bin, first_bin + bins);
    };
    return spectra_per_point(job, data.shape(), read, options);
  }

  Lines listed = Lines::of(data, options.rebin);
  const i64 lines_at_once = std::min(most_lines_at_once, most_gpu_lines(job, listed));
  return measure(data.shape(), options.rebin, lines_at_once, [&](std::span<const i64> lines) {
    listed.count = std::ssize(lines);
    return job.to_host(coadd_on_gpu(job, listed, 0, job.upload(lines)));
  });
}

}  // namespace voxpace::gaussfit_detail
