#include "ops/filter/gaussian/gaps/crop.hpp"

#include <hwy/cache_control.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <vector>

#include "core/axes.hpp"
#include "core/shape.hpp"

namespace voxpace::gaussian_detail {
namespace {

/// The first position and the end along each axis.
struct Bounds {
  Dims first, end;

  void include(int axis, i64 from, i64 to) {
    first[axis] = std::min(first[axis], from);
    end[axis] = std::max(end[axis], to);
  }
};

/// The elements at the start of a run, or with a `step` of -1 at its end, that do not count. It asks for
/// those that lie so far `ahead` of them.
template <int step, class T, class Counts>
i64 leading_gaps(const T* run, i64 count, i64 ahead, const Counts& counts) {
  // Whole batches are tested without a branch, so that this vectorises.
  constexpr i64 batch = 16;
  i64 gaps = 0;
  for (; gaps + batch <= count; gaps += batch) {
    const T* first = step > 0 ? run + gaps : run + count - gaps - batch;
    hwy::Prefetch(first + ahead);
    T any = 0;
#pragma GCC unroll 1
    for (i64 i = 0; i < batch; ++i) any |= counts(first[i]);
    if (any != 0) break;
  }
  while (gaps < count && !counts(run[step > 0 ? gaps : count - 1 - gaps])) ++gaps;
  return gaps;
}

/// Of the elements that count, in an array with dense rows.
template <class T, class Counts>
Bounds bounds_of(Job& job, const View& array, const Counts& counts) {
  constexpr i64 samples_per_task = 256 * KiB;
  const Dims& shape = array.shape();
  const int last = array.rank() - 1;
  const i64 rows = array.size() / shape[last];
  const i64 rows_per_task = ceil_div(samples_per_task, shape[last]);
  // A later row, which is likely to have its gaps in the same places.
  const i64 ahead =
      ceil_div(4 * KiB / i64{sizeof(T)}, shape[last]) * (array.strides()[last - 1] / i64{sizeof(T)});
  const Bounds none{shape, Dims::filled(array.rank(), 0)};
  std::vector found(static_cast<std::size_t>(job.threads()), none);
  job.parallel_for(ceil_div(rows, rows_per_task), 0, [&](i64 task, int worker) {
    Bounds own = found[worker];
    Dims place = shape;
    for (i64 row = task * rows_per_task; row < std::min((task + 1) * rows_per_task, rows); ++row) {
      const std::byte* start = array.bytes();
      for (i64 axis = last - 1, rest = row; axis >= 0; rest /= shape[axis--]) {
        place[axis] = rest % shape[axis];
        start += place[axis] * array.strides()[axis];
      }
      const T* run = reinterpret_cast<const T*>(start);
      const i64 before = leading_gaps<1>(run, shape[last], ahead, counts);
      if (before == shape[last]) continue;
      for (int axis = 0; axis < last; ++axis) own.include(axis, place[axis], place[axis] + 1);
      const i64 known = std::max(before, own.end[last]);
      own.include(last, before,
                  shape[last] - leading_gaps<-1>(run + known, shape[last] - known, ahead, counts));
    }
    found[worker] = own;
  });
  Bounds all = none;
  for (const Bounds& each : found) {
    for (int axis = 0; axis <= last; ++axis) all.include(axis, each.first[axis], each.end[axis]);
  }
  return all;
}

Bounds bounds_of_mask(Job& job, const View& mask) {
  return visit_size(size_of(mask.dtype()), [&]<class Bits>(Bits) {
    return bounds_of<Bits>(job, mask, [](Bits bits) { return bits != 0; });
  });
}

/// Of the samples that are not NaN.
template <class Real, class Bits>
Bounds bounds_of_numbers(Job& job, const View& samples) {
  constexpr auto infinity = std::bit_cast<Bits>(std::numeric_limits<Real>::infinity());
  return bounds_of<Bits>(job, samples,
                         [](Bits bits) { return (bits & std::numeric_limits<Bits>::max()) <= infinity; });
}

}  // namespace

std::optional<Crop> crop_to_valid_samples(Job& job, const GaussianPlan& plan, std::span<const View> inputs) {
  constexpr i64 shortest_row = 32;
  constexpr double largest_share = 0.8;
  const bool has_mask = inputs.size() > 1;
  const View& telling = inputs.back();
  const bool has_dense_rows = telling.rank() > 1 && telling.shape().back() >= shortest_row &&
                              telling.strides().back() == size_of(telling.dtype());
  const bool is_outside_a_gap = has_mask || !plan.has_constant_border() || std::isnan(plan.outside);
  if (!has_dense_rows || !is_outside_a_gap || !(has_mask || is_float(telling.dtype()))) return std::nullopt;
  const auto bounds_of_floats =
      telling.dtype() == DType::float32 ? bounds_of_numbers<f32, i32> : bounds_of_numbers<f64, i64>;
  const Bounds valid = (has_mask ? bounds_of_mask : bounds_of_floats)(job, telling);
  if (valid.first[0] >= valid.end[0]) return std::nullopt;

  Crop crop{{valid.first, valid.end}, plan};
  for (int axis = 0; axis < telling.rank(); ++axis) crop.box.shape[axis] -= valid.first[axis];
  for (auto& [axis, filter, layout] : crop.plan.filters) {
    // An axis is cut if no border brings valid samples within reach. Beyond the cuts lie only gaps.
    const i64 filled = !has_mask && plan.nan == NanPolicy::omit ? filter.nan_radius : 0;
    const i64 margin = std::min(valid.first[axis], filter.length - valid.end[axis]);
    const bool is_cut = 2 * margin - filled > std::max(filter.reach, filter.nan_radius);
    crop.box.origin[axis] = is_cut ? valid.first[axis] - filled : 0;
    crop.box.shape[axis] = is_cut ? crop.box.shape[axis] + 2 * filled : filter.length;
    filter.length = crop.box.shape[axis];
    if (!is_cut) continue;
    filter.mode = BorderMode::constant;
    if (!has_mask) crop.plan.outside = std::numeric_limits<double>::quiet_NaN();
  }
  const auto kept = static_cast<double>(element_count(crop.box.shape));
  return kept <= largest_share * static_cast<double>(telling.size()) ? std::optional(crop) : std::nullopt;
}

void fill_around(Job& job, View array, const Section& box, u8 byte) {
  for (int axis = 0; axis < array.rank(); ++axis) {
    const i64 end = box.origin[axis] + box.shape[axis];
    job.fill_bytes(array.sliced(axis, 0, box.origin[axis]), byte);
    job.fill_bytes(array.sliced(axis, end, array.shape()[axis]), byte);
    array = array.sliced(axis, box.origin[axis], end);
  }
}

}  // namespace voxpace::gaussian_detail
