#include "ops/measure/labels/statistics/surface.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <tuple>

namespace voxpace::labels_detail {
namespace {

using Vector = std::array<f64, 3>;

f64 dot(const Vector& a, const Vector& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

Vector cross(const Vector& a, const Vector& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

Vector unit_along(const Vector& a) {
  const f64 length = std::hypot(a[0], a[1], a[2]);
  return {a[0] / length, a[1] / length, a[2] / length};
}

/// The part of a convex polygon on the unit sphere that is nearer to `own` than to `other`.
std::vector<Vector> clipped(const std::vector<Vector>& polygon, const Vector& own, const Vector& other) {
  const Vector normal{own[0] - other[0], own[1] - other[1], own[2] - other[2]};
  std::vector<Vector> kept;
  for (std::size_t i = 0; i < polygon.size(); ++i) {
    const Vector& a = polygon[i];
    const Vector& b = polygon[(i + 1) % polygon.size()];
    if (dot(a, normal) >= 0) kept.push_back(a);
    if (dot(a, normal) * dot(b, normal) >= 0) continue;
    const f64 of_a = std::abs(dot(b, normal));
    const f64 of_b = std::abs(dot(a, normal));
    kept.push_back(
        unit_along({of_a * a[0] + of_b * b[0], of_a * a[1] + of_b * b[1], of_a * a[2] + of_b * b[2]}));
  }
  return kept;
}

/// The step to a neighbour along a set of axes.
Vector step_along(unsigned axes, std::span<const f64> spacing) {
  Vector step{};
  for (std::size_t axis = 0; axis < spacing.size(); ++axis) step[axis] = (axes >> axis & 1) * spacing[axis];
  return step;
}

/// The solid angle, within the first octant, that is nearer to the step along `axes` than to any other.
f64 solid_angle_near(unsigned axes, std::span<const f64> spacing) {
  std::vector<Vector> cell{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
  for (unsigned other = 1; other < 8; ++other)
    cell = clipped(cell, unit_along(step_along(axes, spacing)), unit_along(step_along(other, spacing)));
  // A fan of triangles, each by the formula of Van Oosterom and Strackee.
  f64 angle = 0;
  for (std::size_t i = 2; i < cell.size(); ++i) {
    const auto& [a, b, c] = std::tie(cell[0], cell[i - 1], cell[i]);
    angle += 2 * std::atan2(std::abs(dot(a, cross(b, c))), 1 + dot(a, b) + dot(b, c) + dot(c, a));
  }
  return angle;
}

/// The share of all lines that are nearest to a step along `axes`, whatever its signs.
f64 share_of_lines(unsigned axes, std::span<const f64> spacing) {
  constexpr f64 right_angle = std::numbers::pi / 2;
  if (spacing.size() == 1) return 1;
  if (spacing.size() == 3) return solid_angle_near(axes, spacing) / right_angle;
  return axes == 3 ? 0.5 : std::atan2(spacing[2 - axes], spacing[axes - 1]) / 2 / right_angle;
}

}  // namespace

PaddedLabels::PaddedLabels(const View& padded, const Section& core) : keys(core.of(padded)) {
  const int rank = padded.rank();
  const Dims order = memory_order(padded);
  std::ranges::fill(geometry.extent, 1);
  for (int i = 0; i < rank; ++i) {
    const auto axis = static_cast<int>(order[rank - 1 - i]);
    const int own = rank == 2 ? 2 * i : i;
    geometry.extent[own] = core.shape[axis];
    geometry.stride[own] = padded.strides()[axis] / size_of(padded.dtype());
    geometry.first[own] = -core.origin[axis];
    geometry.last[own] = padded.shape()[axis] - 1 - core.origin[axis];
    geometry.axis_bit[own] = 1 << axis;
  }
  geometry.other_zero = is_float(padded.dtype()) ? u64{1} << (8 * size_of(padded.dtype()) - 1) : 0;
  geometry.greatest_key = padded.dtype() == DType::boolean ? 1 : ~u64{0};
  geometry.directions = (1 << rank) - 1;
}

std::vector<f64> exit_weights(std::span<const f64> spacing) {
  // One over the mean cosine between a line and a surface's normal, in one to three axes.
  constexpr std::array<f64, 3> obliquity{1, std::numbers::pi / 2, 2};
  f64 pixel_volume = 1;
  for (const f64 step : spacing) pixel_volume *= step;
  std::vector<f64> weights;
  for (unsigned axes = 1; axes < 1U << spacing.size(); ++axes) {
    const auto [x, y, z] = step_along(axes, spacing);
    const f64 cross_section = pixel_volume / std::hypot(x, y, z);
    const auto families_of_lines = static_cast<f64>(1 << (std::popcount(axes) - 1));
    // A line enters a label as often as it leaves.
    weights.push_back(2 * obliquity.at(spacing.size() - 1) * cross_section * share_of_lines(axes, spacing) /
                      families_of_lines);
  }
  return weights;
}

}  // namespace voxpace::labels_detail
