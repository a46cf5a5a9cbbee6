#include "ops/segment/distance/plan.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <vector>

#include "core/fail.hpp"
#include "core/option_checks.hpp"
#include "core/per_axis.hpp"
#include "core/shape.hpp"

namespace voxpace::distance_detail {
namespace {

/// Lengths that differ by less than this share differ only by rounding, as 3 × 0.1 and 0.3 do.
constexpr double rounding = 1e-13;

struct SpacedAxis {
  int axis;
  i64 length;
  double spacing;
};

/// The axes of the image along which a step of at most `longest_step` can be taken, the last one first.
class Geometry {
 public:
  Geometry(const Dims& shape, const DistanceOptions& options, double longest_step) {
    element_count(shape);
    const Dims listed = checked_axes(options.axes, shape.size());
    const std::vector<double> spacing = spacing_per_axis(options.spacing, listed, shape);
    for (int i = 0; i < listed.size(); ++i) {
      const auto axis = static_cast<int>(listed[i]);
      if (shape[axis] > 1 && spacing[i] <= longest_step) axes.push_back({axis, shape[axis], spacing[i]});
    }
    std::ranges::sort(axes, std::greater(), &SpacedAxis::axis);
    if (!axes.empty()) finest = std::ranges::min(axes, {}, &SpacedAxis::spacing).spacing;
  }

  /// A length squared, in units of the finest spacing.
  double squared(double length) const { return length / finest * (length / finest); }

  double squared_diagonal() const {
    double sum = 0;
    for (const SpacedAxis& each : axes) sum += squared(each.spacing) * std::pow(each.length - 1, 2);
    return sum;
  }

  std::vector<SpacedAxis> axes;
  double finest = 1;
};

bool is_whole(double number) { return std::abs(number - std::round(number)) <= rounding * number; }

/// The cost of a step of the finest spacing. If the spacings have a common measure, such as 0.01 for 0.29 and
/// 0.26, every cost is exact and small. Otherwise costs are rounded down, and as large as they can be.
double finest_step_cost(const Geometry& geometry, double squared_reach) {
  constexpr int most_divisions = 1000;
  const double most = largest_wide_cost / std::max(squared_reach, 1.0);
  for (int divisions = 1; divisions <= most_divisions && divisions * divisions <= most; ++divisions) {
    const double cost = divisions * divisions;
    const auto is_exact = [&](const SpacedAxis& each) {
      return is_whole(cost * geometry.squared(each.spacing));
    };
    if (std::ranges::all_of(geometry.axes, is_exact)) return cost;
  }
  return std::ldexp(1, std::ilogb(most));
}

u64 whole_root(u64 number) {
  auto root = static_cast<u64>(std::sqrt(static_cast<double>(number))) + 1;
  while (root * root > number) --root;
  return root;
}

Metric metric_for_labels(DType dtype) {
  const u64 all_bits = ~u64{0} >> (64 - 8 * size_of(dtype));
  const u64 sign = is_float(dtype) || is_signed_integer(dtype) ? all_bits / 2 + 1 : 0;
  return {.label_bytes = static_cast<i32>(size_of(dtype)),
          .step_cost = 1,
          .sign = sign,
          .negative_flip = is_float(dtype) ? all_bits : sign,
          .largest_bits = dtype == DType::boolean ? 1 : all_bits};
}

}  // namespace

Transform plan_distance(const Dims& shape, const DistanceOptions& options) {
  constexpr double smallest = std::numeric_limits<f32>::min();
  constexpr double largest = std::numeric_limits<f32>::max() / 4;
  const Geometry geometry(shape, options, std::numeric_limits<double>::infinity());
  const double diagonal = std::sqrt(geometry.squared_diagonal()) * geometry.finest;
  if (geometry.finest < smallest || diagonal > largest || geometry.squared_diagonal() > largest) {
    fail("with this spacing, distances in shape {} run from {} to {}, which is too much for float32",
         to_string(shape), geometry.finest, diagonal);
  }

  Transform transform{.kind = KeyKind::square,
                      .in_place = {.weight = 1, .unit = static_cast<f32>(geometry.finest)}};
  for (const SpacedAxis& each : geometry.axes) {
    Metric metric = transform.in_place;
    metric.reach = each.length - 1;
    metric.weight = static_cast<f32>(geometry.squared(each.spacing));
    transform.axes.push_back({each.axis, metric});
  }
  return transform;
}

Transform plan_expansion(DType dtype, const Dims& shape, double distance, const DistanceOptions& options) {
  check_not_negative("distance", distance);
  const Geometry geometry(shape, options, distance * (1 + rounding));
  const double squared_reach =
      std::min(geometry.squared(distance), geometry.squared_diagonal()) * (1 + 4 * rounding);
  if (!(squared_reach <= largest_wide_cost)) {
    fail("distance is {}, but in shape {} it can be at most 2^30 times the finest spacing, {}", distance,
         to_string(shape), geometry.finest);
  }

  const double finest_cost = finest_step_cost(geometry, squared_reach);
  const double most_cost = squared_reach * finest_cost;
  const bool is_narrow = size_of(dtype) <= 4 && most_cost < largest_narrow_cost;
  Transform transform{.kind = is_narrow ? KeyKind::narrow_label : KeyKind::wide_label,
                      .in_place = metric_for_labels(dtype)};
  transform.in_place.too_far = static_cast<u64>(most_cost) + 1;
  for (const SpacedAxis& each : geometry.axes) {
    const double cost = finest_cost * geometry.squared(each.spacing);
    Metric metric = transform.in_place;
    metric.step_cost = static_cast<u64>(is_whole(cost) ? std::round(cost) : cost);
    metric.reach =
        std::min(static_cast<i64>(whole_root((metric.too_far - 1) / metric.step_cost)), each.length - 1);
    transform.axes.push_back({each.axis, metric});
  }
  return transform;
}

}  // namespace voxpace::distance_detail
