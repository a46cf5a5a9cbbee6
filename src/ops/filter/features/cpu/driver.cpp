// A task takes a tile through all the passes while it is in the cache. It converts the tile's planes with
// their halos into a ring, filters that in depth, and then takes one row at a time down, across and out.

#include <algorithm>
#include <atomic>
#include <vector>

#include "core/system/denormals.hpp"
#include "ops/filter/features/cpu/rows.hpp"
#include "ops/filter/features/passes.hpp"
#include "ops/filter/gaussian/cpu/samples.hpp"

namespace voxpace::features_detail {
namespace {

using gaussian_detail::Samples;
/// One number for each of ACROSS, DOWN and DEEP.
using Triple = std::array<i64, 3>;

constexpr i64 task_samples = 64 * KiB;

/// What all the tasks of a call share.
template <class Real>
struct Tiling {
  Tiling(const FeaturePlan& of_plan, const Images& of_images, const View& input, const View& out)
      : plan(of_plan), images(of_images), from(input), to(out), result_stride(input.size()) {
    // A volume's ring should stay in the second cache, and the window of rows in the first.
    constexpr i64 per_line = 64 / sizeof(Real);
    const Triple largest = plan.rank() == 2 ? Triple{32 * per_line, 128, 1} : Triple{8 * per_line, 64, 64};
    for (int axis = 0; axis < 3; ++axis) {
      const i64 extent = images.axis[axis].extent;
      size[axis] = ceil_div(extent, ceil_div(extent, largest[axis]));
      if (axis == ACROSS) size[axis] = round_up(size[axis], row_unit);
      count[axis] = ceil_div(extent, size[axis]);
      borders[axis] = images.border(axis);
      radius[axis] = images.radius(axis);
    }
    // Odd numbers of cache lines keep the rows of a window, and its planes, in different sets.
    const auto in_odd_lines = [](i64 elements) { return (ceil_div(elements, per_line) | 1) * per_line; };
    pitch = in_odd_lines(round_up(size[ACROSS] + 2 * radius[ACROSS], row_unit));
    plane_size = in_odd_lines(pitch * (size[DOWN] + 2 * radius[DOWN]) + row_unit);
  }

  RowFilter<Real> filter_along(int axis, i64 stride) const {
    if (axis >= plan.rank()) return {};
    RowFilter<Real> filter{radius[axis], images.filter[axis]->smoothing_radius};
    for (int order = 0; order < ORDERS; ++order)
      std::ranges::copy(images.filter[axis]->taps[order], filter.taps[order].begin());
    for (i64 k = 0; k <= 2 * filter.radius; ++k) filter.offsets[k] = (k - filter.radius) * stride;
    return filter;
  }

  const FeaturePlan& plan;
  const Images& images;
  Samples<Real> from;
  Samples<Real> to;
  i64 result_stride;
  RowLoops<Real> loops = std::get<RowLoops<Real>>(fastest_row_loops());
  Triple size{};
  Triple count{};
  Triple radius{};
  std::array<Border, 3> borders{};
  /// The elements of a row and of a plane in a worker's memory, with their halos.
  i64 pitch;
  i64 plane_size;
};

template <class Real>
class TileFilter {
 public:
  explicit TileFilter(const Tiling<Real>& tiling)
      : tiling_(tiling),
        feature_(tiling.plan.feature),
        rank_(tiling.plan.rank()),
        across_(tiling.filter_along(ACROSS, 1)),
        down_(tiling.filter_along(DOWN, tiling.pitch)),
        deep_(tiling.filter_along(DEEP, 0)),
        ring_planes_(2 * deep_.radius + 1),
        planes_(Array::zeros(dtype_of<Real>, {ring_planes_ + (rank_ == 3 ? ORDERS : 0), tiling.plane_size})),
        rows_(Array::zeros(dtype_of<Real>, {2 * MOST_DERIVATIVES, tiling.pitch})) {}

  /// Returns whether the results are finite.
  bool filter(i64 tile) {
    for (int axis = 0; axis < 3; ++axis) {
      origin_[axis] = tile % tiling_.count[axis] * tiling_.size[axis];
      size_[axis] = std::min(tiling_.size[axis], tiling_.borders[axis].length - origin_[axis]);
      tile /= tiling_.count[axis];
    }
    image_ = tiling_.images.batch.offsets(tile)[0];
    find_border_columns();

    const i64 first = is_thin() ? 0 : -deep_.radius;
    const i64 end = is_thin() ? size_[DEEP] + tiling_.borders[DEEP].is_constant : deep_.radius;
    for (i64 z = first; z < end; ++z) load_plane(z);
    for (i64 z = 0; z < size_[DEEP]; ++z) {
      if (!is_thin()) load_plane(z + deep_.radius);
      const OrderRows<Real> planes = rank_ == 3 ? filter_in_depth(z) : OrderRows<Real>{ring_plane(0)};
      for (i64 y = 0; y < size_[DOWN]; ++y) {
        if (!filter_row(planes, z, y)) return false;
      }
    }
    return true;
  }

 private:
  Real* plane(i64 index) const { return planes_.data<Real>() + index * tiling_.plane_size; }
  /// Whether the ring can hold each plane of the image once, and then any constant border.
  bool is_thin() const { return tiling_.borders[DEEP].length < ring_planes_; }
  Real* ring_plane(i64 z) const {
    const Border& deep = tiling_.borders[DEEP];
    if (!is_thin()) return plane((z + deep_.radius) % ring_planes_);
    return plane(is_constant_at(&deep, z) ? deep.length : repeated_anywhere(&deep, z));
  }
  Real* row(i64 index) const { return rows_.data<Real>() + index * tiling_.pitch; }
  i64 stride(int axis) const { return tiling_.images.axis[axis].stride[0]; }

  void find_border_columns() {
    const Border& across = tiling_.borders[ACROSS];
    left_ = origin_[ACROSS] - across_.radius;
    const i64 end = origin_[ACROSS] + size_[ACROSS] + across_.radius;
    first_inside_ = std::max<i64>(left_, 0);
    end_inside_ = std::min(end, across.length);
    border_columns_.clear();
    for (i64 x = left_; x < 0; ++x) border_columns_.emplace_back(x, repeated_anywhere(&across, x));
    for (i64 x = across.length; x < end; ++x) border_columns_.emplace_back(x, repeated_anywhere(&across, x));
  }

  void load_plane(i64 z) {
    const auto& [across, down, deep] = tiling_.borders;
    const auto outside = static_cast<Real>(tiling_.plan.cval);
    const i64 depth = origin_[DEEP] + z;
    const i64 start = image_ + repeated_anywhere(&deep, depth) * stride(DEEP);
    Real* values = ring_plane(z);
    const i64 end = origin_[DOWN] + size_[DOWN] + down_.radius;
    for (i64 y = origin_[DOWN] - down_.radius; y < end; ++y, values += tiling_.pitch) {
      if (is_constant_at(&deep, depth) || is_constant_at(&down, y)) {
        std::fill_n(values, tiling_.pitch, outside);
        continue;
      }
      const i64 line = start + repeated_anywhere(&down, y) * stride(DOWN);
      const auto read = [&](i64 from, i64 count, i64 to) {
        tiling_.from.read(line + from * stride(ACROSS), stride(ACROSS), count, values + (to - left_));
      };
      read(first_inside_, end_inside_ - first_inside_, first_inside_);
      for (const auto& [x, source] : border_columns_) {
        if (across.is_constant != 0) {
          values[x - left_] = outside;
        } else if (source >= first_inside_ && source < end_inside_) {
          values[x - left_] = values[source - left_];
        } else {
          read(source, 1, x);
        }
      }
    }
  }

  OrderRows<Real> filter_in_depth(i64 z) {
    OrderRows<Real> results{};
    for (int order = 0; order < ORDERS; ++order)
      results[order] = uses_order(feature_, order) ? plane(ring_planes_ + order) : nullptr;
    for (i64 k = 0; k < ring_planes_; ++k)
      deep_.offsets[k] = ring_plane(z - deep_.radius + k) - ring_plane(z);
    tiling_.loops.filter(deep_, ring_plane(z), tiling_.pitch * (size_[DOWN] + 2 * down_.radius), results);
    return results;
  }

  /// `planes` has the samples for each order in depth.
  bool filter_row(const OrderRows<Real>& planes, i64 z, i64 y) const {
    const int derivatives = derivative_count(feature_, rank_);
    const auto order = [&](int derivative, int axis) {
      return order_along(feature_, rank_, derivative, axis);
    };
    const i64 width = size_[ACROSS];

    std::array<OrderRows<Real>, ORDERS> filtered_down{};
    for (int d = 0; d < derivatives; ++d) filtered_down[order(d, DEEP)][order(d, DOWN)] = row(d);
    for (int deep = 0; deep < ORDERS; ++deep) {
      if (planes[deep] == nullptr) continue;
      tiling_.loops.filter(down_, planes[deep] + (y + down_.radius) * tiling_.pitch,
                           width + 2 * across_.radius, filtered_down[deep]);
    }

    FeatureRows<Real> rows{feature_, rank_};
    for (int d = 0; d < derivatives; ++d) {
      OrderRows<Real> filtered_across{};
      rows.derivatives[d] = filtered_across[order(d, ACROSS)] = row(MOST_DERIVATIVES + d);
      tiling_.loops.filter(across_, row(d) + across_.radius, width, filtered_across);
    }

    const int results = result_count(feature_, rank_);
    const i64 start = image_ + (origin_[DEEP] + z) * stride(DEEP) + (origin_[DOWN] + y) * stride(DOWN) +
                      origin_[ACROSS] * stride(ACROSS);
    const bool is_direct = stride(ACROSS) == 1;
    for (int k = 0; k < results; ++k)
      rows.results[k] = is_direct ? tiling_.to.in_place(start + k * tiling_.result_stride, 1) : row(k);
    const bool is_finite = tiling_.loops.combine(rows, width);
    for (int k = 0; k < results && !is_direct; ++k)
      tiling_.to.write(start + k * tiling_.result_stride, stride(ACROSS), width, row(k));
    return is_finite;
  }

  const Tiling<Real>& tiling_;
  Feature feature_;
  int rank_;
  RowFilter<Real> across_;
  RowFilter<Real> down_;
  RowFilter<Real> deep_;
  i64 ring_planes_;
  /// The ring, and then its results for each order.
  Array planes_;
  /// Each derivative's row after the pass down, and then after the pass across.
  Array rows_;

  // The tile at hand.
  i64 image_ = 0;
  Triple origin_{};
  Triple size_{};
  /// With its halo, it starts at this column, and has these within the image.
  i64 left_ = 0;
  i64 first_inside_ = 0;
  i64 end_inside_ = 0;
  /// Each of the others, and the column that it repeats.
  std::vector<std::pair<i64, i64>> border_columns_;
};

template <class Real>
bool fuse(Job& job, const Tiling<Real>& tiling, double share) {
  const i64 tiles = tiling.images.batch.count() * tiling.count[0] * tiling.count[1] * tiling.count[2];
  const i64 per_task = ceil_div(task_samples, tiling.size[0] * tiling.size[1] * tiling.size[2]);
  std::vector<std::optional<TileFilter<Real>>> filters(job.threads());
  std::atomic<bool> is_finite = true;
  job.parallel_for(ceil_div(tiles, per_task), share, [&](i64 task, int worker) {
    const FlushDenormals flush;
    std::optional<TileFilter<Real>>& filter = filters[worker];
    if (!filter) filter.emplace(tiling);
    for (i64 tile = task * per_task; tile < std::min((task + 1) * per_task, tiles) && is_finite; ++tile) {
      if (!filter->filter(tile)) is_finite = false;
    }
  });
  return is_finite;
}

template <class Real>
void combine(Job& job, const Combination& arrays, double share) {
  const auto loops = std::get<RowLoops<Real>>(fastest_row_loops());
  const int results = result_count(arrays.feature, arrays.rank);
  job.parallel_for(ceil_div(arrays.count, task_samples), share, [&](i64 task, int /*worker*/) {
    const FlushDenormals flush;
    const i64 first = task * task_samples;
    FeatureRows<Real> rows{arrays.feature, arrays.rank};
    for (int d = 0; d < results; ++d)
      rows.derivatives[d] = rows.results[d] = arrays.results.data<Real>() + d * arrays.count + first;
    for (int d = results; d < derivative_count(arrays.feature, arrays.rank); ++d)
      rows.derivatives[d] = arrays.others.data<Real>() + (d - results) * arrays.count + first;
    loops.combine(rows, std::min(task_samples, arrays.count - first));
  });
}

}  // namespace

bool fuse_on_cpu(Job& job, const FeaturePlan& plan, const Images& images, const View& input, const View& out,
                 double share) {
  return plan.real == DType::float32 ? fuse(job, Tiling<f32>(plan, images, input, out), share)
                                     : fuse(job, Tiling<f64>(plan, images, input, out), share);
}

void combine_on_cpu(Job& job, const Combination& arrays, double share) {
  arrays.results.dtype() == DType::float32 ? combine<f32>(job, arrays, share)
                                           : combine<f64>(job, arrays, share);
}

}  // namespace voxpace::features_detail
