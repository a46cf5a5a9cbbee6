#include "ops/gaussfit/reference.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace voxpace::test {
namespace {

constexpr double curve_decay = 0.693;  // NOLINT(modernize-use-std-numbers): SETI@home's ln 2

using Points = std::vector<double>;

/// The outcome of a test that rounding could tip either way is `either`.
enum class Verdict : u8 { no, either, yes };

struct ReferenceFit {
  i64 batch, bin, offset;
  double peak, mean, chisq, null_chisq, score, z, z_tolerance;
  /// What the best fit has most of.
  double merit, merit_tolerance;
  Verdict is_evaluated, is_candidate, is_hit;
};

struct ReferenceSearch {
  /// Every fit, in order.
  std::vector<ReferenceFit> fits;
  i64 skipped_bins = 0;
};

/// An error in a statistic shows in the score multiplied by half the length, at most 512.
double score_tolerance(const ReferenceFit& fit) { return 1e-3 + 2e-3 * (fit.chisq + fit.null_chisq); }

Verdict at_least(double value, double threshold) {
  if (std::abs(value - threshold) < 1e-4 * (1 + std::abs(value))) return Verdict::either;
  return value >= threshold ? Verdict::yes : Verdict::no;
}

/// ln Q(degrees / 2, x), as a sum of Poisson terms on top of erfc for odd degrees.
double log_tail(i64 degrees, double x) {
  if (x == 0 || std::isinf(x)) return 0;
  const double shape = static_cast<double>(degrees) / 2;
  const double log_last_term = (shape - 1) * std::log(x) - x - std::lgamma(shape);
  long double term = 1;
  long double sum = 0;
  for (i64 twice_k = degrees - 2; twice_k >= 0; twice_k -= 2) {
    sum += term;
    term *= static_cast<double>(twice_k) / 2 / x;
  }
  if (degrees % 2 == 1 && x < 500) sum += std::exp(std::log(std::erfc(std::sqrt(x))) - log_last_term);
  return log_last_term + static_cast<double>(std::log(sum));
}

class Line {
 public:
  Line(Points points, const GaussFitOptions& options, double spectra)
      : p_(std::move(points)),
        options_(options),
        spectra_(spectra),
        length_(std::ssize(p_)),
        s_(std::lround(options.sigma)) {
    for (i64 d = 0; d < length_; ++d) {
      w_.push_back(std::exp(-curve_decay * std::pow(static_cast<double>(d) / options.sigma, 2)));
    }
  }

  void append_fits(i64 batch, i64 bin, std::vector<ReferenceFit>& fits) const {
    const Verdict is_open = options_.prefilter ? prefilter() : Verdict::yes;
    const double half = static_cast<double>(length_) / 2;
    const double peak_thresh = options_.peak_thresh.value_or(3.2);
    const double chisq_thresh = options_.chisq_thresh.value_or(1.42);
    const double null_thresh = options_.null_thresh.value_or(2.1);
    const double shift =
        log_tail(length_ - 1, half * null_thresh) - log_tail(length_ - 2, half * chisq_thresh);
    for (i64 t = s_; t < length_ - s_; ++t) {
      ReferenceFit fit = fit_at(t);
      fit.batch = batch;
      fit.bin = bin;
      fit.score = shift + log_tail(length_ - 2, std::max(half * fit.chisq, half)) -
                  log_tail(length_ - 1, std::max(half * fit.null_chisq, half + 0.5));
      const Verdict is_high = at_least(fit.peak, fit.mean * peak_thresh);
      fit.is_evaluated = std::min(is_open, std::max(is_high, at_least(fit.peak, fit.mean * peak_thresh / 3)));
      fit.is_candidate = std::min(fit.is_evaluated, at_least(-fit.chisq, -chisq_thresh));
      fit.is_hit = std::min({fit.is_candidate, is_high, at_least(fit.null_chisq, null_thresh)});
      fit.merit = fit.score;
      fit.merit_tolerance = score_tolerance(fit);
      if (test_of(options_) == GaussFitTest::automatic) {
        const Verdict by_seti = length_ >= 64 ? fit.is_hit : Verdict::no;
        fit.is_evaluated = fit.is_candidate = at_least(fit.z, 2);
        fit.is_hit = std::min(fit.is_evaluated, std::max(by_seti, at_least(fit.z, 6.7)));
        if (fit.is_hit != Verdict::no) fit.is_hit = std::min(fit.is_hit, is_bell_shaped(t));
        fit.merit = fit.z;
        fit.merit_tolerance = fit.z_tolerance;
      }
      fits.push_back(fit);
    }
  }

 private:
  ReferenceFit fit_at(i64 t) const {
    double wings = 0;
    double wing_count = 0;
    double core = 0;
    double core_weight = 0;
    double core_squares = 0;
    for (i64 i = 0; i < length_; ++i) {
      const i64 d = std::abs(i - t);
      if (d > 2 * s_) {
        wings += p_[i];
        ++wing_count;
      } else if (d <= s_) {
        core += p_[i] * w_[d];
        core_weight += w_[d];
        core_squares += w_[d] * w_[d];
      }
    }
    ReferenceFit fit{
        .offset = t, .peak = core / core_weight - wings / wing_count, .mean = wings / wing_count};
    for (i64 i = 0; i < length_; ++i) {
      const double y = p_[i] / fit.mean - 1;
      const double g = fit.peak / fit.mean * w_[std::abs(i - t)];
      const double weight = spectra_ / static_cast<double>(length_) / (1 + 2 * std::sqrt(std::max(g, 0.0)));
      fit.chisq += weight * (y - g) * (y - g);
      fit.null_chisq += weight * y * y;
    }
    const double q = std::cbrt(core / core_weight / fit.mean);
    const double c = core_squares / (9 * spectra_ * core_weight * core_weight);
    const double b = 1 / (9 * spectra_ * wing_count);
    fit.z = ((1 - b) * q - (1 - c)) / std::sqrt(b * q * q + c);
    // The cube root magnifies the rounding of a core that is far below the floor.
    fit.z_tolerance = 1e-5 * std::abs(fit.z) + 2e-6 * std::max(1.0, 1 / (q * q)) / std::sqrt(c);
    return fit;
  }

  /// Compares the variance that each shape explains. The points average 1.
  Verdict is_bell_shaped(i64 t) const {
    const auto explained_by = [&](const auto& shape) {
      double average = 0;
      for (i64 i = 0; i < length_; ++i) average += shape(i) / static_cast<double>(length_);
      double overlap = 0;
      double norm = 0;
      for (i64 i = 0; i < length_; ++i) {
        overlap += shape(i) * (p_[i] - 1);
        norm += std::pow(shape(i) - average, 2);
      }
      return overlap * overlap / norm;
    };
    const i64 highest = std::max_element(p_.begin(), p_.end()) - p_.begin();
    double rival = 0.9 * explained_by([&](i64 i) { return i == highest ? 1.0 : 0.0; });
    for (i64 k = 1; k < length_; ++k)
      rival = std::max(rival, explained_by([&](i64 i) { return i < k ? 1.0 : 0.0; }));
    return at_least(explained_by([&](i64 i) { return w_[std::abs(i - t)]; }) / rival, 1);
  }

  Verdict prefilter() const {
    Points groups;
    for (i64 i = 0; i < length_; ++i) {
      groups.push_back(std::accumulate(p_.begin() + std::max<i64>(i - s_ + 1, 0), p_.begin() + i + 1, 0.0));
    }
    const i64 strongest = std::max_element(groups.begin(), groups.end()) - groups.begin();
    const ReferenceFit fit = fit_at(std::clamp(strongest - s_ / 2, s_, length_ - s_ - 1));
    return std::min(at_least(*std::max_element(p_.begin(), p_.end()), options_.power_thresh.value_or(3)),
                    at_least(fit.peak, fit.mean * options_.peak_thresh.value_or(3.2) / 6));
  }

  Points p_;
  const GaussFitOptions& options_;
  double spectra_;
  i64 length_;
  i64 s_;
  Points w_;
};

bool is_at(const PulseFit& fit, const ReferenceFit& place) {
  return fit.batch == place.batch && fit.bin == place.bin && fit.offset == place.offset;
}

testing::AssertionResult has_values(const PulseFit& fit, const ReferenceFit& want) {
  const auto near = [](double a, double b, double tolerance) {
    return std::abs(a - b) <= tolerance || (std::isnan(a) && std::isnan(b));
  };
  // The variance goes with the root of the peak, which magnifies the rounding of a peak near 0.
  const double relative = std::abs(want.peak) < 1e-2 * want.mean ? 1e-3 : 2e-5;
  if (near(fit.mean, want.mean, 1e-5 * want.mean) &&
      near(fit.peak, want.peak, 1e-5 * (std::abs(want.peak) + want.mean)) &&
      near(fit.chisq, want.chisq, relative * (want.chisq + 1e-2 * want.null_chisq)) &&
      near(fit.null_chisq, want.null_chisq, relative * want.null_chisq) &&
      near(fit.score, want.score, score_tolerance(want)) && near(fit.z, want.z, want.z_tolerance)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "batch " << want.batch << ", bin " << want.bin << ", offset "
                                     << want.offset << " has " << fit.peak << " " << fit.mean << " "
                                     << fit.chisq << " " << fit.null_chisq << " " << fit.score << " " << fit.z
                                     << ", not " << want.peak << " " << want.mean << " " << want.chisq << " "
                                     << want.null_chisq << " " << want.score << " " << want.z;
}

testing::AssertionResult is_best(const std::optional<PulseFit>& best, const std::vector<ReferenceFit>& fits) {
  const auto own =
      std::find_if(fits.begin(), fits.end(), [&](const auto& fit) { return best && is_at(*best, fit); });
  if (best && (own == fits.end() || own->is_candidate == Verdict::no)) {
    return testing::AssertionFailure() << "the best fit is no candidate";
  }
  for (const ReferenceFit& fit : fits) {
    if (fit.is_candidate != Verdict::yes) continue;
    if (!best) return testing::AssertionFailure() << "there is no best fit";
    const bool is_higher = fit.merit > own->merit + fit.merit_tolerance;
    const bool wins = own->is_hit == Verdict::no ? fit.is_hit == Verdict::yes || is_higher
                                                 : fit.is_hit == Verdict::yes && is_higher;
    if (wins)
      return testing::AssertionFailure() << "bin " << fit.bin << ", offset " << fit.offset << " is better";
  }
  return best ? has_values(*best, *own) : testing::AssertionSuccess();
}

ReferenceSearch reference_gaussfit(const View& power, const GaussFitOptions& options,
                                   double spectra_per_point) {
  const std::vector<double> powers = values_of<double>(power);
  const i64 bins = power.shape().back();
  const i64 spectra = power.shape()[power.rank() - 2];
  ReferenceSearch search;
  for (i64 line = 0; line < power.size() / spectra; ++line) {
    const auto at = [&](i64 time) { return powers[(line / bins * spectra + time) * bins + line % bins]; };
    long double total = 0;
    for (i64 time = 0; time < spectra; ++time) total += at(time);
    if (total == 0 || !std::isfinite(total)) {
      ++search.skipped_bins;
      continue;
    }
    Points points(spectra / options.rebin);
    for (i64 time = 0; time < spectra; ++time) {
      points[time / options.rebin] += static_cast<double>(at(time) / total * points.size());
    }
    Line(std::move(points), options, spectra_per_point).append_fits(line / bins, line % bins, search.fits);
  }
  return search;
}

}  // namespace

testing::AssertionResult agrees(const GaussFitResult& found, const View& power,
                                const GaussFitOptions& options) {
  const KeepFits keep = options.keep;
  const ReferenceSearch expected =
      reference_gaussfit(power, options,
                         test_of(options) == GaussFitTest::automatic
                             ? found.spectra_per_point
                             : static_cast<double>(options.rebin) * options.integrations.value_or(1));
  if (found.skipped_bins != expected.skipped_bins) {
    return testing::AssertionFailure()
           << found.skipped_bins << " bins were skipped, not " << expected.skipped_bins;
  }
  const std::vector<PulseFit> rows = rows_of(found.hits);
  auto row = rows.begin();
  for (const ReferenceFit& fit : expected.fits) {
    const Verdict unless_all = keep == KeepFits::hits ? fit.is_hit : fit.is_evaluated;
    const Verdict is_due = keep == KeepFits::all ? Verdict::yes : unless_all;
    const bool is_listed = row != rows.end() && is_at(*row, fit);
    if (is_due == (is_listed ? Verdict::no : Verdict::yes)) {
      return testing::AssertionFailure() << "batch " << fit.batch << ", bin " << fit.bin << ", offset "
                                         << fit.offset << (is_listed ? " is listed" : " is missing");
    }
    if (!is_listed) continue;
    if (auto result = has_values(*row++, fit); !result) return result;
  }
  if (row != rows.end()) return testing::AssertionFailure() << "a row is out of order, or no fit at all";
  return is_best(found.best, expected.fits);
}

std::vector<PulseFit> rows_of(const Table& table) {
  std::vector<PulseFit> rows(table.rows());
  const auto read = [&]<class T>(const char* name, T PulseFit::* field) {
    const std::span<T> column = table[name].elements<T>();
    for (std::size_t row = 0; row < rows.size(); ++row) rows[row].*field = column[row];
  };
  read("batch", &PulseFit::batch);
  read("bin", &PulseFit::bin);
  read("offset", &PulseFit::offset);
  read("peak", &PulseFit::peak);
  read("mean", &PulseFit::mean);
  read("chisq", &PulseFit::chisq);
  read("null_chisq", &PulseFit::null_chisq);
  read("score", &PulseFit::score);
  read("z", &PulseFit::z);
  return rows;
}

}  // namespace voxpace::test
