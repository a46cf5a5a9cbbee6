#include "ops/measure/labels/reference.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "core/shape.hpp"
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
        statistic == Statistic::bbox) {
      width = i64{shape_.size()} * (statistic == Statistic::bbox ? 2 : 1);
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
    if (statistic == Statistic::volume) {
      Real volume = count;
      for (int axis = 0; axis < shape_.size(); ++axis) volume *= step(axis);
      return about(volume);
    }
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
