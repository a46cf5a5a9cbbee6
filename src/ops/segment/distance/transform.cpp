#include "ops/segment/distance/transform.hpp"

#include <algorithm>
#include <functional>
#include <limits>

#include "core/shape.hpp"
#include "voxpace/minmax.hpp"

namespace voxpace::distance_detail {
namespace {

/// Each row of bits starts a word, so shorter rows would be mostly padding.
constexpr i64 shortest_gpu_row = 16;
/// This bounds the work of a tile of rows.
constexpr i64 longest_gpu_row_reach = 65536;

Lines lines_along(const ImageAxis& along, const Dims& shape, const Dims& order) {
  Lines lines{.outer = 1, .length = shape[along.axis], .inner = 1, .metric = along.metric};
  bool is_slower = true;
  for (const i64 axis : order) {
    if (axis == along.axis) {
      is_slower = false;
    } else {
      (is_slower ? lines.outer : lines.inner) *= shape[static_cast<int>(axis)];
    }
  }
  lines.metric.reach = std::min(lines.metric.reach, lines.length - 1);
  return lines;
}

/// Labels of 64 bits seldom need them, and a look at their range costs far less than wide keys.
Transform narrowed(Job& job, Transform transform, const View& input) {
  const bool may_fit = transform.kind == KeyKind::wide_label && transform.starts && transform.finishes &&
                       transform.in_place.too_far <= largest_narrow_cost && size_of(input.dtype()) == 8 &&
                       !is_float(input.dtype());
  if (!may_fit) return transform;
  const View as_unsigned = input.with_layout(DType::uint64, input.shape(), input.strides());
  const Array largest = job.to_host(minmax(job.part(0), as_unsigned).max);
  if (*largest.data<u64>() > std::numeric_limits<u32>::max()) return transform;

  transform.kind = KeyKind::narrow_label;
  transform.in_place.sign = transform.in_place.negative_flip = 0;
  for (ImageAxis& each : transform.axes) each.metric.sign = each.metric.negative_flip = 0;
  return transform;
}

}  // namespace

Transform Transform::part(int first, int end) const {
  return {.kind = kind,
          .in_place = in_place,
          .axes = {axes.begin() + first, axes.begin() + end},
          .starts = starts && first == 0,
          .finishes = finishes && end == std::ssize(axes)};
}

void Transform::follow(const Dims& order) {
  std::ranges::sort(axes, std::greater(),
                    [&](const ImageAxis& each) { return std::ranges::find(order, each.axis); });
}

BitMask pack_sites(Job& job, KeyKind kind, const Lines& rows, const View& input, double share) {
  const Dims shape{rows.outer, rows.length};
  return pack_bits(job, input.with_layout(input.dtype(), shape, dense_strides(shape, size_of(input.dtype()))),
                   kind == KeyKind::square ? SetBits::zero : SetBits::nonzero, share);
}

Passes passes_for(const Job& job, const Transform& transform, const Dims& shape, const Dims& order) {
  std::vector<Lines> lines;
  lines.reserve(transform.axes.size() + 1);
  for (const ImageAxis& axis : transform.axes) lines.push_back(lines_along(axis, shape, order));

  const i64 samples = element_count(shape);
  const auto suits_rows = [&](const Lines& first) {
    const bool suits_gpu = first.length >= shortest_gpu_row && first.metric.reach <= longest_gpu_row_reach;
    return first.inner == 1 && (suits_gpu || !job.on_gpu());
  };
  // Where no axis can do it, a pass that looks nowhere makes the keys, or the results.
  if (!transform.starts) {
    if (lines.empty())
      lines.push_back({.outer = 1, .length = 1, .inner = samples, .metric = transform.in_place});
  } else if (lines.empty() || !suits_rows(lines.front())) {
    lines.insert(lines.begin(), {.outer = 1, .length = samples, .inner = 1, .metric = transform.in_place});
  }
  lines.back().metric.finishes = transform.finishes ? 1 : 0;
  if (!transform.starts) return {transform.kind, std::nullopt, lines};
  return {transform.kind, lines.front(), {lines.begin() + 1, lines.end()}};
}

exec::Filter filter_of(const Transform& transform, int rank, DType result) {
  std::vector<exec::Reach> reach(rank);
  for (const auto& [axis, metric] : transform.axes)
    reach[axis].halo = transform.kind == KeyKind::square ? exec::Reach::whole_line : metric.reach;
  const auto body = [transform](Job& job, const exec::FilterBox& box) {
    const View& input = box.inputs.front();
    const Passes passes = passes_for(job, narrowed(job, transform, input), input.shape(), box.order);
    (job.on_gpu() ? run_on_gpu : run_on_cpu)(job, passes, input, box.out);
  };
  return {.result = result,
          .reach = std::move(reach),
          .cpu = body,
          .gpu = body,
          .scratch_bytes = static_cast<double>(transform.scratch_bytes())};
}

}  // namespace voxpace::distance_detail
