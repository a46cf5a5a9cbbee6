#include "ops/filter/gaussian/nonfinite/nonfinite.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/fail.hpp"
#include "kernels/gaussian_nonfinite.hpp"
#include "ops/filter/gaussian/passes.hpp"
#include "voxpace/minmax.hpp"

namespace voxpace::gaussian_detail {
namespace {

template <class Real>
struct Mask {
  static constexpr Real REAL_MAX = std::numeric_limits<Real>::max();
  static constexpr Real NO_DATA_SCALE = sizeof(Real) == 4 ? 0x1p64 : 0x1p512;
#define FUNCTION static
#define GLOBAL
#include "ops/filter/gaussian/nonfinite/mask.h"
#undef GLOBAL
#undef FUNCTION
};

constexpr double share_per_step = 0.01;

i64 samples_per_tile(const Job& job) { return job.on_gpu() ? 4 * KiB : 64 * KiB; }

/// Launches a kernel over all elements of an array of Reals, or else calls `visit(index, tile)` for each.
template <class Visit, class... Args>
void for_each_element(Job& job, const View& reals, const char* kernel_name, const Visit& visit,
                      const Args&... args) {
  constexpr int group_size = 256;
  const i64 tile_size = samples_per_tile(job);
  const i64 tiles = ceil_div(reals.size(), tile_size);
  if (job.on_gpu()) {
    const gpu::Kernel kernel(
        kernels::gaussian_nonfinite, kernel_name, group_size,
        {{"Real", reals.dtype()}, {"REAL_BYTES", size_of(reals.dtype())}, {"SAMPLES_PER_TILE", tile_size}});
    job.launch(kernel, {.tiles = tiles, .share = share_per_step}, args..., reals.size());
    return;
  }
  job.parallel_for(tiles, share_per_step, [&](i64 tile, int) {
    const i64 end = std::min((tile + 1) * tile_size, reals.size());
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
  for_each_element(job, values, "gaussian_make_mask", visit, values, mask, summaries);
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
    const bool omits = has_gaps && plan_.nan == NanPolicy::omit;
    if (summary.low > summary.high) summary = M::summary_of(0);

    for (const auto& [axis, filter, layout] : plan_.filters) {
      dilate(axis, filter, 0, filter.nan_radius, std::numeric_limits<u8>::max());
      if (has_no_data) dilate(axis, filter, filter.nan_radius, filter.support, M::MASK_NO_DATA);
    }
    // The filters share what is left but for extracting their layers, joining and converting.
    const int layers = 1 + int{has_no_data} + int{omits};
    const double share = std::max(1 - job_.progress().done() - (layers + 2) * share_per_step, 0.0) / layers;
    // A layer that is not needed is never used, so any array can stand for it.
    const Array ordinary = filtered(M::LAYER_ORDINARY, share);
    const Array no_data = has_no_data ? filtered(M::LAYER_NO_DATA, share) : ordinary;
    const Array weights = omits ? filtered(M::LAYER_WEIGHT, share) : ordinary;
    const bool only_smooths = plan_.only_smooths();
    join(ordinary, no_data, weights,
         {only_smooths ? summary.low : -infinity, only_smooths ? summary.high : infinity, omits,
          only_smooths});
    convert(values_, out);
  }

 private:
  static constexpr Real infinity = std::numeric_limits<Real>::infinity();

  template <class... Args>
  void for_each(const Args&... args) {
    for_each_element(job_, values_, args...);
  }

  void convert(const View& from, const View& to) {
    run_passes(job_, runner_, {plan_.real, to.dtype()}, from, to, false, share_per_step);
  }

  /// Dilates some mask from one radius to another. Each step can triple the window.
  void dilate(int axis, const LineFilter& filter, i64 radius, i64 wanted_radius, u16 spreading) {
    Array wider = job_.allocate(DType::uint8, mask_.shape());
    const auto outside = static_cast<u16>(filter.mode == BorderMode::constant ? M::mask_of(outside_) : 0);
    while (radius < wanted_radius) {
      const typename M::Dilation step{filter.length,
                                      mask_.strides()[axis],
                                      std::min(2 * radius + 1, wanted_radius - radius),
                                      filter.mode == BorderMode::wrap,
                                      spreading,
                                      outside};
      const auto visit = [&](i64 index, i64) {
        wider.data<u8>()[index] = M::dilated(mask_.data<u8>(), index, &step);
      };
      for_each("gaussian_dilate", visit, mask_, wider, step);
      std::swap(mask_, wider);
      radius += step.distance;
    }
  }

  Array filtered(i32 layer, double share) {
    const Array layers = job_.allocate(plan_.real, values_.shape());
    const auto visit = [&](i64 index, i64) {
      layers.data<Real>()[index] = M::layer_value(values_.data<Real>()[index], layer);
    };
    for_each("gaussian_extract", visit, values_, layers, layer);
    GaussianPlan plan = plan_;
    plan.outside = M::layer_value(outside_, layer);
    Array result = job_.allocate(plan_.real, values_.shape());
    filter_layer_(plan, layers, result, share);
    return result;
  }

  /// Replaces the values with the results.
  void join(const View& ordinary, const View& no_data, const View& weights, const M::JoinOptions& how) {
    const auto visit = [&](i64 index, i64) {
      values_.data<Real>()[index] =
          M::joined(ordinary.data<Real>()[index], no_data.data<Real>()[index],
                    how.omits != 0 ? weights.data<Real>()[index] : 1, mask_.data<u8>()[index], &how);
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

/// The least and the greatest of some floats, or NaN if there is one. A host array is not worth a transfer.
std::array<double, 2> extremes_of(Job& job, const View& values) {
  const Extremes extremes = minmax(values.memory() == Memory::host ? job.on_host() : job.part(0), values);
  const auto value_of = [&](const View& extreme) {
    const Array fetched = job.to_host(extreme);
    return values.dtype() == DType::float32 ? *fetched.data<const f32>() : *fetched.data<const f64>();
  };
  return {value_of(extremes.min), value_of(extremes.max)};
}

}  // namespace

bool has_only_ordinary_samples(Job& job, const View& samples) {
  return !is_float(samples.dtype()) || std::ranges::all_of(extremes_of(job, samples), is_ordinary_sample);
}

bool is_ordinary_sample(double value) { return Mask<double>::mask_of(value) == Mask<double>::MASK_FINITE; }

void require_fit(Job& job, const View& results, DType dtype) {
  std::array range = extremes_of(job, results);
  if (is_float(dtype) && !(std::isfinite(range[0]) && std::isfinite(range[1]))) {
    // float32 holds those, but they hide the finite values.
    const auto finite =
        make_mask<f64>(job, job.to_device_dense(results), job.allocate(DType::uint8, results.shape()));
    if (finite.low <= finite.high) range = {finite.low, finite.high};
  }
  for (const double value : range) {
    if (holds_value(dtype, value)) continue;
    fail("the result has the value {}, which dtype {} cannot hold: ask for {}", value, name_of(dtype),
         name_of(results.dtype()));
  }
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
