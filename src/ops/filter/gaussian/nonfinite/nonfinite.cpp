#include "ops/filter/gaussian/nonfinite/nonfinite.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/fail.hpp"
#include "kernels/gaussian_bad_samples.hpp"
#include "ops/filter/gaussian/passes.hpp"
#include "voxpace/minmax.hpp"

namespace voxpace::gaussian_detail {
namespace {

template <class Real>
struct Marks {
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
        kernels::gaussian_bad_samples, kernel_name, group_size,
        {{"Real", reals.dtype()}, {"REAL_BYTES", size_of(reals.dtype())}, {"SAMPLES_PER_TILE", tile_size}});
    job.launch(kernel, {.tiles = tiles, .share = share_per_step}, args..., reals.size());
    return;
  }
  job.parallel_for(tiles, share_per_step, [&](i64 tile, int) {
    const i64 end = std::min((tile + 1) * tile_size, reals.size());
    for (i64 index = tile * tile_size; index < end; ++index) visit(index, tile);
  });
}

template <class Real, class M = Marks<Real>>
M::Survey mark(Job& job, const View& values, const View& marks) {
  using Survey = M::Survey;
  constexpr Survey nothing{M::REAL_MAX, -M::REAL_MAX, 0};
  const i64 tiles = ceil_div(values.size(), samples_per_tile(job));
  const Array surveys = job.allocate(DType::uint8, {tiles * i64{sizeof(Survey)}});
  const auto visit = [&](i64 index, i64 tile) {
    const Real value = values.data<Real>()[index];
    marks.data<u8>()[index] = static_cast<u8>(M::marks_of(value));
    Survey& survey = surveys.data<Survey>()[tile];
    survey = M::merge_surveys(index == tile * samples_per_tile(job) ? nothing : survey, M::survey_of(value));
  };
  for_each_element(job, values, "gaussian_mark", visit, values, marks, surveys);
  const Array fetched = job.to_host(surveys);
  return std::accumulate(fetched.data<Survey>(), fetched.data<Survey>() + tiles, nothing, M::merge_surveys);
}

template <class Real>
class CarefulFilter {
  using M = Marks<Real>;
  using Survey = M::Survey;

 public:
  CarefulFilter(Job& job, Engine& engine, const Plan& plan, const View& input, PartFilter filter_part)
      : job_(job),
        engine_(engine),
        plan_(plan),
        filter_part_(filter_part),
        outside_(static_cast<Real>(plan.outside)),
        values_(job.allocate(plan.real, input.shape())),
        marks_(job.allocate(DType::uint8, input.shape())) {
    convert(input, values_);
  }

  void filter_into(const View& out) {
    Survey survey = mark<Real>(job_, values_, marks_);
    if (plan_.has_constant_border()) survey = M::merge_surveys(survey, M::survey_of(outside_));
    const auto found = static_cast<u32>(survey.marks);
    const bool has_gaps = (found & M::MARK_NAN) != 0;
    const bool has_no_data = (found & M::MARK_NO_DATA) != 0;
    const bool omits = has_gaps && plan_.nan == NanPolicy::omit;
    if (survey.low > survey.high) survey = M::survey_of(0);

    for (const auto& [axis, filter, layout] : plan_.filters) {
      widen(axis, filter, 0, filter.window, std::numeric_limits<u8>::max());
      if (has_no_data) widen(axis, filter, filter.window, filter.support, M::MARK_NO_DATA);
    }
    // The filters share what is left but for extracting their parts, joining and converting.
    const int parts = 1 + int{has_no_data} + int{omits};
    const double share = std::max(1 - job_.progress().done() - (parts + 2) * share_per_step, 0.0) / parts;
    // A part that is not needed is never used, so any array can stand for it.
    const Array ordinary = filtered(M::PART_ORDINARY, share);
    const Array no_data = has_no_data ? filtered(M::PART_NO_DATA, share) : ordinary;
    const Array weights = omits ? filtered(M::PART_WEIGHT, share) : ordinary;
    const bool only_smooths = plan_.only_smooths();
    join(ordinary, no_data, weights,
         {only_smooths ? survey.low : -infinity, only_smooths ? survey.high : infinity, omits, only_smooths});
    convert(values_, out);
  }

 private:
  static constexpr Real infinity = std::numeric_limits<Real>::infinity();

  template <class... Args>
  void for_each(const Args&... args) {
    for_each_element(job_, values_, args...);
  }

  void convert(const View& from, const View& to) {
    run_passes(job_, engine_, {plan_.real, to.dtype()}, from, to, false, share_per_step);
  }

  /// Widens some marks from one radius to another. Each step can triple the window.
  void widen(int axis, const Filter& filter, i64 radius, i64 wanted_radius, u16 spreading) {
    Array wider = job_.allocate(DType::uint8, marks_.shape());
    const auto outside = static_cast<u16>(filter.mode == BorderMode::constant ? M::marks_of(outside_) : 0);
    while (radius < wanted_radius) {
      const typename M::Widening step{filter.length,
                                      marks_.strides()[axis],
                                      std::min(2 * radius + 1, wanted_radius - radius),
                                      filter.mode == BorderMode::wrap,
                                      spreading,
                                      outside};
      const auto visit = [&](i64 index, i64) {
        wider.data<u8>()[index] = M::widened(marks_.data<u8>(), index, &step);
      };
      for_each("gaussian_widen", visit, marks_, wider, step);
      std::swap(marks_, wider);
      radius += step.distance;
    }
  }

  Array filtered(i32 part, double share) {
    const Array parts = job_.allocate(plan_.real, values_.shape());
    const auto visit = [&](i64 index, i64) {
      parts.data<Real>()[index] = M::part_of(values_.data<Real>()[index], part);
    };
    for_each("gaussian_extract", visit, values_, parts, part);
    Plan plan = plan_;
    plan.outside = M::part_of(outside_, part);
    Array result = job_.allocate(plan_.real, values_.shape());
    filter_part_(plan, parts, result, share);
    return result;
  }

  /// Replaces the values with the results.
  void join(const View& ordinary, const View& no_data, const View& weights, const M::Joining& how) {
    const auto visit = [&](i64 index, i64) {
      values_.data<Real>()[index] =
          M::joined(ordinary.data<Real>()[index], no_data.data<Real>()[index],
                    how.omits != 0 ? weights.data<Real>()[index] : 1, marks_.data<u8>()[index], &how);
    };
    for_each("gaussian_join", visit, ordinary, no_data, weights, marks_, values_, how);
  }

  Job& job_;
  Engine& engine_;
  const Plan& plan_;
  PartFilter filter_part_;
  Real outside_;
  Array values_;
  Array marks_;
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

bool is_ordinary_sample(double value) { return Marks<double>::marks_of(value) == Marks<double>::MARK_FINITE; }

void require_fit(Job& job, const View& results, DType dtype) {
  std::array range = extremes_of(job, results);
  if (is_float(dtype) && !(std::isfinite(range[0]) && std::isfinite(range[1]))) {
    // float32 holds those, but they hide the finite values.
    const auto finite =
        mark<f64>(job, job.to_device_dense(results), job.allocate(DType::uint8, results.shape()));
    if (finite.low <= finite.high) range = {finite.low, finite.high};
  }
  for (const double value : range) {
    if (holds_value(dtype, value)) continue;
    fail("the result has the value {}, which dtype {} cannot hold: ask for {}", value, name_of(dtype),
         name_of(results.dtype()));
  }
}

void filter_with_bad_samples(Job& job, Engine& engine, const Plan& plan, const View& input, const View& out,
                             PartFilter filter_part) {
  if (plan.real == DType::float32) {
    CarefulFilter<f32>(job, engine, plan, input, filter_part).filter_into(out);
  } else {
    CarefulFilter<f64>(job, engine, plan, input, filter_part).filter_into(out);
  }
}

}  // namespace voxpace::gaussian_detail
