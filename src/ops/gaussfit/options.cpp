// What the search's options mean, and which are refused.

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "core/numbers.hpp"
#include "voxpace/gaussfit.hpp"

namespace voxpace {
namespace {

/// What would make this many spectra searchable, for the end of an error message.
std::string rebin_advice(i64 spectra, i64 asked) {
  constexpr std::size_t most_shown = 6;
  std::vector<i64> rebins;
  for (i64 length = gaussfit_fewest_points; length <= gaussfit_most_points; ++length) {
    if (spectra % length == 0) rebins.push_back(spectra / length);
  }
  if (rebins.empty()) {
    const i64 rebin =
        std::clamp(asked, ceil_div(spectra, gaussfit_most_points), spectra / gaussfit_fewest_points);
    return fmt::format("no rebin suits them all, but rebin {} suits the first {}", rebin,
                       spectra / rebin * rebin);
  }
  std::sort(rebins.begin(), rebins.end(), [&](i64 a, i64 b) {
    return std::pair(std::abs(a - asked), a) < std::pair(std::abs(b - asked), b);
  });
  rebins.resize(std::min(rebins.size(), most_shown));
  std::sort(rebins.begin(), rebins.end());
  std::string advice = "try rebin";
  for (const i64 rebin : rebins) advice += fmt::format("{} {}", rebin == rebins.front() ? "" : ",", rebin);
  return advice;
}

i64 checked_length(const Dims& shape, i64 rebin) {
  if (shape.size() < 2) fail("power must have axes [..., time, bin], but its shape is {}", to_string(shape));
  const i64 spectra = shape[shape.size() - 2];
  if (rebin < 1) fail("rebin must be at least 1, not {}", rebin);
  if (spectra < gaussfit_fewest_points) {
    fail("power of shape {} has {} spectra, but a search needs at least {}", to_string(shape), spectra,
         gaussfit_fewest_points);
  }
  if (spectra % rebin != 0) {
    fail("rebin {} does not divide the {} spectra: {}", rebin, spectra, rebin_advice(spectra, rebin));
  }
  const i64 length = spectra / rebin;
  if (length < gaussfit_fewest_points || length > gaussfit_most_points) {
    fail("rebin {} turns the {} spectra into {} points, but a search takes {} to {}: {}", rebin, spectra,
         length, gaussfit_fewest_points, gaussfit_most_points, rebin_advice(spectra, rebin));
  }
  return length;
}

void check_sigma(double sigma, i64 length) {
  // The window that the mean leaves out, of 4 × half_width + 1 points, must not cover the line.
  const auto widest = static_cast<i32>((length - 2) / 4);
  const double rounded = std::floor(sigma + 0.5);
  if (std::isnan(sigma) || rounded < 1 || rounded > widest) {
    fail("sigma must be at least 0.5 and below {} for {} points, not {}", widest + 0.5, length, sigma);
  }
}

void check_numbers(const GaussFitOptions& options) {
  if (const auto& value = options.integrations; value && (!std::isfinite(*value) || *value <= 0)) {
    fail("integrations must be positive and finite, not {}", *value);
  }
  if (const auto& value = options.spectra_per_point; value && (std::isnan(*value) || *value <= 0)) {
    fail("spectra_per_point must be positive, not {}", *value);
  }
  for (const auto& [name, value] :
       {std::pair("peak_thresh", options.peak_thresh), std::pair("power_thresh", options.power_thresh)}) {
    if (value && std::isnan(*value)) fail("{} must be a number, not nan", name);
  }
  for (const auto& [name, value] :
       {std::pair("chisq_thresh", options.chisq_thresh), std::pair("null_thresh", options.null_thresh)}) {
    if (value && (std::isnan(*value) || *value < 0)) fail("{} must be 0 or more, not {}", name, *value);
  }
}

/// The name of an option that is set and belongs to the seti test; null if there is none.
const char* first_seti_option(const GaussFitOptions& options) {
  if (options.integrations) return "integrations";
  if (options.peak_thresh) return "peak_thresh";
  if (options.chisq_thresh) return "chisq_thresh";
  if (options.null_thresh) return "null_thresh";
  if (options.prefilter) return "prefilter";
  return options.power_thresh ? "power_thresh" : nullptr;
}

}  // namespace

GaussFitTest gaussfit_test_named(std::string_view name) {
  if (name == "auto") return GaussFitTest::automatic;
  if (name == "seti") return GaussFitTest::seti;
  fail("test must be 'auto' or 'seti', not '{}'", name);
}

KeepFits keep_fits_named(std::string_view name) {
  if (name == "hits") return KeepFits::hits;
  if (name == "evaluated") return KeepFits::evaluated;
  if (name == "all") return KeepFits::all;
  fail("keep must be 'hits', 'evaluated' or 'all', not '{}'", name);
}

GaussFitTest test_of(const GaussFitOptions& options) {
  const char* const seti_option = first_seti_option(options);
  if (seti_option == nullptr && options.test != GaussFitTest::seti) return GaussFitTest::automatic;
  if (options.test == GaussFitTest::automatic) {
    fail("{} belongs to test 'seti', but test is 'auto': leave out one of them", seti_option);
  }
  if (options.spectra_per_point)
    fail("spectra_per_point belongs to test 'auto': test 'seti' takes integrations");
  return GaussFitTest::seti;
}

void check_gaussfit(const Dims& shape, const GaussFitOptions& options) {
  check_sigma(options.sigma, checked_length(shape, options.rebin));
  check_numbers(options);
  test_of(options);
}

}  // namespace voxpace
