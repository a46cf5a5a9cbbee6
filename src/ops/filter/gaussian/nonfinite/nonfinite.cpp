#include "ops/filter/gaussian/nonfinite/nonfinite.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "kernels/gaussian_nonfinite.hpp"
#include "ops/filter/gaussian/nonfinite/mask.hpp"
#include "ops/filter/gaussian/passes.hpp"

namespace voxpace::gaussian_detail {
namespace {

constexpr double share_per_step = 0.01;

i64 samples_per_tile(const Job& job) { return job.on_gpu() ? 4 * KiB : 64 * KiB; }

/// Launches a kernel over `count` elements, or else calls `visit(index, tile)` for each.
template <class Visit, class... Args>
void for_each_element(Job& job, DType real, i64 count, const char* kernel_name, const Visit& visit,
                      const Args&... args) {
  constexpr int group_size = 256;
  const i64 tile_size = samples_per_tile(job);
  const i64 tiles = ceil_div(count, tile_size);
  if (job.on_gpu()) {
    const gpu::Kernel kernel(
        kernels::gaussian_nonfinite, kernel_name, group_size,
        {{"Real", real}, {"REAL_BYTES", size_of(real)}, {"SAMPLES_PER_TILE", tile_size}});
    job.launch(kernel, {.tiles = tiles, .share = share_per_step}, args..., count);
    return;
  }
  job.parallel_for(tiles, share_per_step, [&](i64 tile, int) {
    const i64 end = std::min((tile + 1) * tile_size, count);
    for (i64 index = tile * tile_size; index < end; ++index) visit(index, tile);
  });
}

template <class Real, class M = Mask<Real>>
M::Summary make_mask(Job& job, const View& values, const View& mask) {
  using Summary = M::Summary;
  constexpr Summary nothing{M::REAL_MAX, -M::REAL_MAX, 0};
  const i64 tiles = ceil_div(values.size(), samples_per_tile(job));
  const Array summaries = job.allocate(DType::uint8, {tiles * i64{sizeof(Summary)}});
  const auto visit = [&](i64 index, i64 tile) {
    const Real value = values.data<Real>()[index];
    mask.data<u8>()[index] = static_cast<u8>(M::mask_of(value));
    Summary& summary = summaries.data<Summary>()[tile];
    summary =
        M::merge_summaries(index == tile * samples_per_tile(job) ? nothing : summary, M::summary_of(value));
  };
  for_each_element(job, values.dtype(), values.size(), "gaussian_make_mask", visit, values, mask, summaries);
  const Array fetched = job.to_host(summaries);
  return std::accumulate(fetched.data<Summary>(), fetched.data<Summary>() + tiles, nothing,
                         M::merge_summaries);
}

template <class Real>
class NonFiniteFilter {
  using M = Mask<Real>;
  using Summary = M::Summary;

 public:
  NonFiniteFilter(Job& job, PassRunner& runner, const GaussianPlan& plan, const View& input,
                  LayerFilter filter_layer)
      : job_(job),
        runner_(runner),
        plan_(plan),
        filter_layer_(filter_layer),
        outside_(static_cast<Real>(plan.outside)),
        values_(job.allocate(plan.real, input.shape())),
        mask_(job.allocate(DType::uint8, input.shape())) {
    convert(input, values_);
  }

  void filter_into(const View& out) {
    Summary summary = make_mask<Real>(job_, values_, mask_);
    if (plan_.has_constant_border()) summary = M::merge_summaries(summary, M::summary_of(outside_));
    const auto found = static_cast<u32>(summary.mask);
    const bool has_gaps = (found & M::MASK_NAN) != 0;
    const bool has_no_data = (found & M::MASK_NO_DATA) != 0;
    const bool has_weights = has_gaps && plan_.only_smooths();
    if (summary.low > summary.high) summary = M::summary_of(0);

    for (const AxisFilter& each : plan_.filters) dilate_mask(job_, mask_, each, plan_.outside, has_no_data);
    // The filters share what is left but for extracting their layers, joining and converting.
    const int layers = 1 + int{has_no_data} + int{has_weights};
    const double share = std::max(1 - job_.progress().done() - (layers + 2) * share_per_step, 0.0) / layers;
    // A layer that is not needed is never used, so any array can stand for it.
    const Array ordinary = filtered(M::LAYER_ORDINARY, share);
    const Array no_data = has_no_data ? filtered(M::LAYER_NO_DATA, share) : ordinary;
    const Array weights = has_weights ? filtered(M::LAYER_WEIGHT, share) : ordinary;
    join(ordinary, no_data, weights, M::join_options(plan_, summary.low, summary.high, has_weights));
    convert(values_, out);
  }

 private:
  template <class... Args>
  void for_each(const Args&... args) {
    for_each_element(job_, plan_.real, values_.size(), args...);
  }

  void convert(const View& from, const View& to) {
    run_passes(job_, runner_, {plan_.real, to.dtype()}, from, to, false, share_per_step);
  }

  Array filtered(i32 layer, double share) {
    const Array samples = job_.allocate(plan_.real, values_.shape());
    const auto visit = [&](i64 index, i64) {
      samples.data<Real>()[index] = M::layer_value(values_.data<Real>()[index], layer);
    };
    for_each("gaussian_extract", visit, values_, samples, layer);
    GaussianPlan plan = plan_;
    plan.outside = M::layer_value(outside_, layer);
    Array result = job_.allocate(plan_.real, values_.shape());
    filter_layer_(plan, samples, result, share);
    return result;
  }

  /// Replaces the values with the results.
  void join(const View& ordinary, const View& no_data, const View& weights, const M::JoinOptions& how) {
    const auto visit = [&](i64 index, i64) {
      Real& value = values_.data<Real>()[index];
      value = M::joined(ordinary.data<Real>()[index], no_data.data<Real>()[index],
                        weights.data<Real>()[index], mask_.data<u8>()[index], value, &how);
    };
    for_each("gaussian_join", visit, ordinary, no_data, weights, mask_, values_, how);
  }

  Job& job_;
  PassRunner& runner_;
  const GaussianPlan& plan_;
  LayerFilter filter_layer_;
  Real outside_;
  Array values_;
  Array mask_;
};

}  // namespace

void dilate_mask(Job& job, Array& mask, const AxisFilter& along, double outside, bool has_no_data) {
  using M = Mask<f32>;
  const LineFilter& filter = along.filter;
  const auto beyond = static_cast<u16>(filter.mode == BorderMode::constant ? Mask<f64>::mask_of(outside) : 0);
  const i64 furthest = has_no_data || (beyond & M::MASK_NO_DATA) != 0 ? filter.support : filter.nan_radius;
  Array wider = job.allocate(DType::uint8, mask.shape());
  // Each step can triple the window. Beyond the radius of a NaN, only no-data values still count.
  for (i64 radius = 0; radius < furthest; std::swap(mask, wider)) {
    const bool is_near = radius < filter.nan_radius;
    const M::Dilation step{filter.length,
                           mask.strides()[along.axis],
                           std::min(2 * radius + 1, (is_near ? filter.nan_radius : furthest) - radius),
                           filter.mode == BorderMode::wrap ? 1 : 0,
                           static_cast<u16>(is_near ? std::numeric_limits<u8>::max() : u8{M::MASK_NO_DATA}),
                           beyond};
    const auto visit = [&](i64 index, i64) {
      wider.data<u8>()[index] = M::dilated(mask.data<const u8>(), index, &step);
    };
    for_each_element(job, DType::float32, mask.size(), "gaussian_dilate", visit, mask, wider, step);
    radius += step.distance;
  }
}

std::array<double, 2> finite_extremes(Job& job, const View& values) {
  const auto summary =
      make_mask<f64>(job, job.to_device_dense(values), job.allocate(DType::uint8, values.shape()));
  return summary.low <= summary.high ? std::array{summary.low, summary.high} : std::array{0.0, 0.0};
}

void filter_with_nonfinite(Job& job, PassRunner& runner, const GaussianPlan& plan, const View& input,
                           const View& out, LayerFilter filter_layer) {
  if (plan.real == DType::float32) {
    NonFiniteFilter<f32>(job, runner, plan, input, filter_layer).filter_into(out);
  } else {
    NonFiniteFilter<f64>(job, runner, plan, input, filter_layer).filter_into(out);
  }
}

}  // namespace voxpace::gaussian_detail
