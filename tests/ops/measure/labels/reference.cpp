#include "ops/measure/labels/reference.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <numbers>
#include <utility>

#include "core/shape.hpp"
#include "ops/measure/labels/statistics/surface.hpp"
#include "support/arrays.hpp"

namespace voxpace::test {
namespace {

// It holds 64-bit integers exactly.
using Real = long double;

constexpr Real not_a_number = std::numeric_limits<Real>::quiet_NaN();
constexpr Real rounding = 1e-11L;

struct Expected {
  Real value;
  Real tolerance = 0;
};

struct Sample {
  Real value;
  i64 position;
};

using Matrix = std::vector<std::vector<Real>>;

/// Descending.
std::vector<Real> eigenvalues_of(Matrix matrix) {
  const std::size_t rank = matrix.size();
  for (std::size_t turn = 0; turn < 8 * rank * rank; ++turn) {
    const std::size_t a = turn % rank;
    const std::size_t b = turn / rank % rank;
    if (a >= b || std::abs(matrix[a][b]) < 1e-30L) continue;
    const Real angle = std::atan(2 * matrix[a][b] / (matrix[a][a] - matrix[b][b])) / 2;
    const auto rotate = [cosine = std::cos(angle), sine = std::sin(angle)](Real& x, Real& y) {
      x = cosine * x + sine * std::exchange(y, cosine * y - sine * x);
    };
    for (std::size_t i = 0; i < rank; ++i) rotate(matrix[i][a], matrix[i][b]);
    for (std::size_t i = 0; i < rank; ++i) rotate(matrix[a][i], matrix[b][i]);
  }
  std::vector<Real> eigenvalues(rank);
  for (std::size_t i = 0; i < rank; ++i) eigenvalues[i] = std::max<Real>(matrix[i][i], 0);
  std::ranges::sort(eigenvalues, std::greater());
  return eigenvalues;
}

class Reference {
 public:
  Reference(const View& labels, const View& values, i64 border, const LabelStatsOptions& options)
      : options_(options),
        shape_(labels.shape()),
        dtype_(values.dtype()),
        values_(values_of<Real>(values)),
        leading_(values.shape().begin(), values.shape().end() - labels.rank()) {
    const std::vector<Real> ids = values_of<Real>(labels);
    for (i64 position = 0; position < labels.size(); ++position) {
      bool is_inside = true;
      for (int axis = 0; axis < shape_.size(); ++axis)
        is_inside &=
            coordinate(position, axis) >= border && coordinate(position, axis) < shape_[axis] - border;
      std::vector<i64>& pixels = pixels_[ids[position]];
      if (is_inside) pixels.push_back(position);
    }
    if (options.ids) {
      for (const i64 id : *options.ids)
        ids_.push_back(labels.dtype() == DType::uint64 ? static_cast<Real>(static_cast<u64>(id))
                                                       : static_cast<Real>(id));
    } else {
      for (const auto& [id, pixels] : pixels_) {
        if (!options.background || id != static_cast<Real>(*options.background)) ids_.push_back(id);
      }
    }
  }

  testing::AssertionResult check(Statistic statistic, const View& found) {
    Dims shape{std::ssize(ids_)};
    for (const i64 extent : statistic >= Statistic::valid ? leading_ : Dims{}) shape.push_back(extent);
    const i64 planes = statistic >= Statistic::valid ? element_count(leading_) : 1;
    i64 width = 1;
    if (statistic == Statistic::centroid || statistic == Statistic::center_of_mass ||
        statistic == Statistic::axis_lengths || statistic == Statistic::bbox ||
        statistic == Statistic::quantiles) {
      width = statistic == Statistic::quantiles ? std::ssize(options_.quantiles)
                                                : i64{shape_.size()} * (statistic == Statistic::bbox ? 2 : 1);
      shape.push_back(width);
    }
    if (found.shape() != shape || !found.is_dense())
      return testing::AssertionFailure()
             << name_of(statistic) << " has shape " << found.shape() << ", not " << shape;

    const std::vector<Real> numbers = values_of<Real>(found);
    for (i64 index = 0; index < found.size(); ++index) {
      const Real id = ids_[index / width / planes];
      const auto part = static_cast<int>(index % width);
      const auto [value, tolerance] = statistic >= Statistic::valid
                                          ? of_values(statistic, id, index / width % planes, part)
                                          : of_label(statistic, id, part);
      const Real number = numbers[index];
      if (number == value || std::abs(number - value) <= tolerance ||
          (std::isnan(number) && std::isnan(value)))
        continue;
      return testing::AssertionFailure()
             << name_of(statistic) << "[" << index << "] of label " << id << " is " << number << ", not "
             << value << "; " << dtype_ << " " << leading_ << " " << shape_;
    }
    return testing::AssertionSuccess();
  }

 private:
  i64 coordinate(i64 position, int axis) const { return position / strides_[axis] % shape_[axis]; }
  Real step(int axis) const { return options_.spacing.empty() ? 1 : options_.spacing[axis]; }
  static Expected about(Real value) { return {value, rounding * std::abs(value)}; }

  Expected of_label(Statistic statistic, Real id, int part) {
    const std::vector<i64>& pixels = pixels_[id];
    const auto count = static_cast<Real>(pixels.size());
    if (statistic == Statistic::label) return {id};
    if (statistic == Statistic::count) return {count};
    Real volume = count;
    for (int axis = 0; axis < shape_.size(); ++axis) volume *= step(axis);
    if (statistic == Statistic::volume) return about(volume);
    if (statistic == Statistic::diameter) {
      const Real half_rank = shape_.size() / 2.0L;
      return about(2 * std::pow(volume * std::tgamma(half_rank + 1), 0.5L / half_rank) /
                   std::sqrt(std::numbers::pi_v<Real>));
    }
    if (statistic == Statistic::touches_border) {
      bool touches = false;
      for (int axis = 0; axis < shape_.size(); ++axis) {
        for (const i64 position : pixels)
          touches =
              touches || coordinate(position, axis) == 0 || coordinate(position, axis) == shape_[axis] - 1;
      }
      return {touches ? 1.0L : 0.0L};
    }
    if (statistic == Statistic::surface) return about(surface_of(pixels));
    if (statistic > Statistic::diameter)
      return pixels.empty() ? Expected{not_a_number} : of_ellipsoid(statistic, pixels, part);
    const int axis = part % shape_.size();
    i64 sum = 0;
    i64 start = pixels.empty() ? 0 : shape_[axis];
    i64 stop = 0;
    for (const i64 position : pixels) {
      sum += coordinate(position, axis);
      start = std::min(start, coordinate(position, axis));
      stop = std::max(stop, coordinate(position, axis) + 1);
    }
    if (statistic == Statistic::centroid) return about(static_cast<Real>(sum) / count * step(axis));
    return {static_cast<Real>(part == axis ? start : stop)};
  }

  /// Steps to all neighbours, each of which is half an exit.
  Real surface_of(const std::vector<i64>& pixels) const {
    std::vector<f64> spacing(static_cast<std::size_t>(shape_.size()));
    for (int axis = 0; axis < shape_.size(); ++axis) spacing[axis] = static_cast<f64>(step(axis));
    const std::vector<f64> weights = labels_detail::exit_weights(spacing);
    const i64 neighbours = element_count(Dims::filled(shape_.size(), 3));
    Real surface = 0;
    for (i64 index = 0; index < std::ssize(pixels) * neighbours; ++index) {
      i64 position = pixels[index / neighbours];
      bool is_inside = true;
      int axes = 0;
      for (i64 axis = 0, rest = index; axis < shape_.size(); ++axis, rest /= 3) {
        const i64 to = coordinate(pixels[index / neighbours], static_cast<int>(axis)) + rest % 3 - 1;
        is_inside = is_inside && to >= 0 && to < shape_[static_cast<int>(axis)];
        position += (rest % 3 - 1) * strides_[static_cast<int>(axis)];
        axes |= rest % 3 != 1 ? 1 << axis : 0;
      }
      if (!is_inside || !std::ranges::binary_search(pixels, position)) surface += weights[axes - 1] / 2;
    }
    return surface;
  }

  Expected of_ellipsoid(Statistic statistic, const std::vector<i64>& pixels, int part) const {
    const int rank = shape_.size();
    const auto count = static_cast<Real>(pixels.size());
    const auto sum_of = [&](auto term) {
      i64 sum = 0;
      for (const i64 position : pixels) sum += term(position);
      return static_cast<Real>(sum);
    };
    Matrix covariance(static_cast<std::size_t>(rank));
    for (int a = 0; a < rank; ++a) {
      for (int b = 0; b < rank; ++b) {
        const Real exact = count * sum_of([&](i64 at) { return coordinate(at, a) * coordinate(at, b); }) -
                           sum_of([&](i64 at) { return coordinate(at, a); }) *
                               sum_of([&](i64 at) { return coordinate(at, b); });
        covariance[a].push_back(exact / count / count * (step(a) * step(b)));
      }
    }
    if (statistic == Statistic::orientation) {
      const Real difference = covariance[0][0] - covariance[1][1];
      if (difference == 0) return about((covariance[0][1] > 0 ? 1 : -1) * std::numbers::pi_v<Real> / 4);
      return {std::atan2(2 * covariance[0][1], difference) / 2, 1e-9L};
    }
    // A square root near 0 keeps half the digits.
    const std::vector<Real> moments = eigenvalues_of(covariance);
    const auto root = [](Real square, Real scale) -> Expected {
      return {std::sqrt(square),
              std::sqrt(square + 1e-14L * scale) - std::sqrt(std::max(square - 1e-14L * scale, 0.0L))};
    };
    if (statistic == Statistic::eccentricity)
      return root(moments[0] == 0 ? 0 : 1 - moments[1] / moments[0], 1);
    return root(4 * (rank + 2) * moments[part], 4 * (rank + 2) * moments[0]);
  }

  Expected of_values(Statistic statistic, Real id, i64 plane, int axis) {
    std::vector<Sample> samples;
    i64 first_nan = -1;
    for (const i64 position : pixels_[id]) {
      const Real value = values_[plane * plane_size_ + position];
      if (!std::isnan(value)) samples.push_back({value, position});
      if (std::isnan(value) && first_nan < 0 && options_.nan == NanPolicy::propagate) first_nan = position;
    }
    const auto count = static_cast<Real>(samples.size());
    const bool is_position = statistic == Statistic::argmin || statistic == Statistic::argmax;
    const bool is_extreme = statistic == Statistic::min || statistic == Statistic::max;
    if (statistic == Statistic::valid) return {count};
    if (first_nan >= 0) return {is_position ? static_cast<Real>(first_nan) : not_a_number};
    if (samples.empty()) {
      const bool is_integer = is_extreme && !is_float(dtype_) && size_of(dtype_) == 8;
      if (is_position) return {-1};
      return {statistic == Statistic::sum || is_integer ? 0 : not_a_number};
    }
    if (is_position || is_extreme) {
      const Sample best = statistic == Statistic::min || statistic == Statistic::argmin
                              ? *std::ranges::min_element(samples, {}, &Sample::value)
                              : *std::ranges::max_element(samples, {}, &Sample::value);
      return {is_position ? static_cast<Real>(best.position) : best.value};
    }
    if (statistic == Statistic::median) {
      std::ranges::sort(samples, {}, &Sample::value);
      const Real median = (samples[(samples.size() - 1) / 2].value + samples[samples.size() / 2].value) / 2;
      return {median, std::abs(median) * 0x1p-52L};
    }
    if (statistic == Statistic::quantiles) {
      std::ranges::sort(samples, {}, &Sample::value);
      const f64 place = options_.quantiles[axis] * static_cast<f64>(count - 1);
      const Real lower = samples[static_cast<std::size_t>(std::floor(place))].value;
      const Real upper = samples[static_cast<std::size_t>(std::ceil(place))].value;
      const Real weight = place - std::floor(place);
      if (lower == upper) return {lower, std::abs(lower) * 0x1p-53L};
      const Real between = lower * (1 - weight) + upper * weight;
      return {between, std::isfinite(between) ? (std::abs(lower) + std::abs(upper)) * 0x1p-51L : 0};
    }
    if (statistic == Statistic::standard_deviation) {
      const auto [variance, error] = of_sums(Statistic::variance, samples, axis);
      return {std::sqrt(variance), std::sqrt(variance + error) - std::sqrt(std::max(variance - error, 0.0L))};
    }
    return of_sums(statistic, samples, axis);
  }

  Expected of_sums(Statistic statistic, const std::vector<Sample>& samples, int axis) const {
    const auto count = static_cast<Real>(samples.size());
    Real sum = 0;
    Real magnitudes = 0;
    for (const Sample& sample : samples) {
      sum += sample.value;
      magnitudes += std::abs(sample.value);
    }
    const Real error = std::isfinite(sum) ? rounding * magnitudes : 0;
    if (statistic == Statistic::sum) return {sum, is_float(dtype_) ? error : 0};
    if (statistic == Statistic::mean) return {sum / count, error / count};
    Real total = 0;
    if (statistic == Statistic::variance) {
      for (const Sample& sample : samples)
        total += (sample.value - sum / count) * (sample.value - sum / count);
      return {total / count, 1e-9L * total / count + 0x1p-100L * (sum / count) * (sum / count)};
    }
    if (sum == 0 || !std::isfinite(sum)) return {not_a_number};
    for (const Sample& sample : samples)
      total += sample.value * static_cast<Real>(coordinate(sample.position, axis));
    return {total / sum * step(axis),
            (static_cast<Real>(shape_[axis]) + std::abs(total / sum)) * step(axis) * error / std::abs(sum)};
  }

  LabelStatsOptions options_;
  Dims shape_;
  Dims strides_ = dense_strides(shape_);
  i64 plane_size_ = element_count(shape_);
  DType dtype_;
  std::vector<Real> values_;
  Dims leading_;
  std::map<Real, std::vector<i64>> pixels_;
  std::vector<Real> ids_;
};

}  // namespace

testing::AssertionResult are_sums_of(const LabelSums& found, const View& values, const View& labels,
                                     const LabelSumsOptions& options) {
  Reference reference(labels, values, options.border, {.ids = options.ids, .nan = options.nan});
  const testing::AssertionResult ids = reference.check(Statistic::label, found.ids);
  return ids ? reference.check(Statistic::sum, found.sums) : ids;
}

testing::AssertionResult are_stats_of(const Table& found, const View& labels, const View& values,
                                      const LabelStatsOptions& options) {
  Reference reference(labels, values, 0, options);
  for (const auto& [name, column] : found.columns()) {
    if (auto result = reference.check(statistic_named(name), column); !result) return result;
  }
  return testing::AssertionSuccess();
}

}  // namespace voxpace::test
