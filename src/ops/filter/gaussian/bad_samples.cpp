#include "ops/filter/gaussian/bad_samples.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/gaussian_bad_samples.hpp"
#include "ops/filter/gaussian/passes.hpp"

namespace voxpace::gaussian_detail {
namespace {

template <class Real>
struct Marks {
  static constexpr Real REAL_MAX = std::numeric_limits<Real>::max();
  static constexpr Real NO_DATA_SCALE = sizeof(Real) == 4 ? 0x1p64 : 0x1p512;
#define FUNCTION static
#define GLOBAL
#include "ops/filter/gaussian/marks.h"
#undef GLOBAL
#undef FUNCTION
};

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
    Survey survey = mark();
    if (plan_.has_constant_border()) survey = M::merge_surveys(survey, M::survey_of(outside_));
    const auto found = static_cast<u32>(survey.marks);
    const bool has_gaps = (found & M::MARK_NAN) != 0;
    const bool has_no_data = (found & M::MARK_NO_DATA) != 0;
    const bool omits = has_gaps && plan_.nan == NanPolicy::omit;
    if (has_gaps && !omits) survey = M::merge_surveys(survey, M::survey_of(0));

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
         {only_smooths ? survey.low : -M::REAL_MAX, only_smooths ? survey.high : M::REAL_MAX, omits,
          only_smooths});
    convert(values_, out);
  }

 private:
  static constexpr int group_size = 256;
  static constexpr double share_per_step = 0.01;

  i64 samples_per_tile() const { return job_.on_gpu() ? 4 * KiB : 64 * KiB; }
  i64 tiles() const { return ceil_div(values_.size(), samples_per_tile()); }

  /// Launches a kernel over all elements, or else calls `visit(index, tile)` for each.
  template <class Visit, class... Args>
  void for_each(const char* kernel_name, const Visit& visit, const Args&... args) {
    if (job_.on_gpu()) {
      const gpu::Kernel kernel(
          kernels::gaussian_bad_samples, kernel_name, group_size,
          {{"Real", plan_.real}, {"REAL_BYTES", sizeof(Real)}, {"SAMPLES_PER_TILE", samples_per_tile()}});
      job_.launch(kernel, {.tiles = tiles(), .share = share_per_step}, args..., values_.size());
      return;
    }
    job_.parallel_for(tiles(), share_per_step, [&](i64 tile, int) {
      const i64 end = std::min((tile + 1) * samples_per_tile(), values_.size());
      for (i64 index = tile * samples_per_tile(); index < end; ++index) visit(index, tile);
    });
  }

  void convert(const View& from, const View& to) {
    run_passes(job_, engine_, {plan_.real, to.dtype()}, from, to, false, share_per_step);
  }

  Survey mark() {
    constexpr Survey nothing{M::REAL_MAX, -M::REAL_MAX, 0};
    const Array surveys = job_.allocate(DType::uint8, {tiles() * i64{sizeof(Survey)}});
    Survey running = nothing;
    const auto visit = [&](i64 index, i64 tile) {
      const Real value = values_.data<Real>()[index];
      marks_.data<u8>()[index] = static_cast<u8>(M::marks_of(value));
      Survey& survey = surveys.data<Survey>()[tile];
      survey = M::merge_surveys(index == tile * samples_per_tile() ? nothing : survey, M::survey_of(value));
    };
    for_each("gaussian_mark", visit, values_, marks_, surveys);
    const Array fetched = job_.to_host(surveys);
    for (i64 tile = 0; tile < tiles(); ++tile)
      running = M::merge_surveys(running, fetched.data<Survey>()[tile]);
    return running;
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

}  // namespace

bool is_ordinary_sample(double value) { return Marks<double>::marks_of(value) == Marks<double>::MARK_FINITE; }

void filter_with_bad_samples(Job& job, Engine& engine, const Plan& plan, const View& input, const View& out,
                             PartFilter filter_part) {
  if (plan.real == DType::float32) {
    CarefulFilter<f32>(job, engine, plan, input, filter_part).filter_into(out);
  } else {
    CarefulFilter<f64>(job, engine, plan, input, filter_part).filter_into(out);
  }
}

}  // namespace voxpace::gaussian_detail
