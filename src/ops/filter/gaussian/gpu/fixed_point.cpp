#include "ops/filter/gaussian/gpu/fixed_point.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "core/fail.hpp"
#include "core/shape.hpp"
#include "kernels/gaussian_fixed_point.hpp"
#include "ops/filter/gaussian/apply.hpp"
#include "ops/filter/gaussian/checks.hpp"
#include "voxpace/compare.hpp"
#include "voxpace/minmax.hpp"

namespace voxpace::gaussian_detail {
namespace {

#include "ops/filter/gaussian/gpu/kernels/fixed_point.h"

constexpr int group_size = 256;
/// This bounds a work-item's time.
constexpr i64 most_taps_at_once = 1024;

/// The least and the greatest value. A host array is not worth a transfer, and the device cannot compare
/// floats.
std::array<double, 2> range_of(Job& job, const View& values) {
  const bool on_host = values.memory() == Memory::host || is_float(values.dtype());
  const Extremes found = minmax(on_host ? job.on_host() : job.part(0), values);
  return visit_dtype(values.dtype(), [&]<class T>(T) {
    return std::array{static_cast<double>(*job.to_host(found.min).data<const T>()),
                      static_cast<double>(*job.to_host(found.max).data<const T>())};
  });
}

i64 to_fixed(double value, int exponent) { return std::llround(std::ldexp(value, -exponent)); }

/// The least exponent whose power of two is above a magnitude.
int exponent_above(double magnitude) { return magnitude > 0 ? std::ilogb(magnitude) + 1 : 0; }

/// A plan for the samples of one array, all of whose slabs are then rounded alike.
class FixedPointFilter {
 public:
  FixedPointFilter(Job& job, const GaussianPlan& plan, std::span<const View> inputs)
      : job_(job), plan_(plan), source_(inputs[0].dtype()) {
    if (!is_ordinary_sample(plan.outside))
      job.require_float64(fmt::format("gaussian with cval {}", plan.outside));
    auto [low, high] = range_of(job, inputs[0]);
    if (plan.has_constant_border() && inputs.size() == 1) {
      low = std::min(low, plan.outside);
      high = std::max(high, plan.outside);
    }
    sample_exponent_ =
        exponent_above(std::max({-low, high, is_float(source_) ? 0.0 : 1.0})) - FIXED_VALUE_BITS;
    range_ = {to_fixed(low, sample_exponent_), to_fixed(high, sample_exponent_)};
    exponent_ = sample_exponent_;
    for (const AxisFilter& each : plan.filters) add_axis(each);
  }

  std::vector<exec::Reach> reach(int rank) const {
    std::vector<exec::Reach> all(rank);
    for (const AxisTaps& each : axes_) all[each.axis] = {each.radius, each.mode == BorderMode::wrap};
    return all;
  }

  /// All arrays are dense, in C order.
  void apply(const View& samples, const View& any_mask, const View& out) {
    target_ = visit_size(size_of(out.dtype()), []<class Bits>(Bits) { return dtype_of<Bits>; });
    count_ = samples.size();
    const i32 has_mask = any_mask.size() > 0 ? 1 : 0;
    const View mask = has_mask != 0 && size_of(any_mask.dtype()) > 1
                          ? compare(job_.part(0), any_mask, Comparison::not_equal, i64{0})
                          : any_mask;
    Array sums = job_.allocate(DType::int64, samples.shape());
    Array weights = has_mask != 0 ? job_.allocate(DType::int64, samples.shape()) : Array();
    launch("to_fixed_point", 1, 0, samples, mask, sums, weights, count_, i32{sample_exponent_}, has_mask);

    const double share = 1.0 / static_cast<double>(std::max<std::size_t>(axes_.size(), 1) * (1 + has_mask));
    for (const AxisTaps& each : axes_) {
      sums = convolve(sums, each, share);
      if (has_mask != 0) weights = convolve(weights, each, share);
    }
    if (plan_.only_smooths())
      launch("bound_fixed_point", has_mask != 0 ? 20 : 1, 0, sums, weights, mask, count_, range_[0],
             range_[1], has_mask);

    if (!plan_.only_smooths() || (plan_.may_not_fit && out.dtype() == plan_.result)) {
      for (const double extreme : range_of(job_, sums)) {
        require_no_overflow(std::ldexp(extreme, exponent_), DType::float64);
        require_fit(std::ldexp(extreme, exponent_), DType::float64, out.dtype());
      }
    }
    launch("from_fixed_point", 1, axes_.empty() ? 1 : 0, sums, out, count_, i32{exponent_},
           i32{is_float(out.dtype())});
  }

 private:
  struct AxisTaps {
    int axis;
    BorderMode mode;
    i64 radius;
    i64 gain;
    i64 outside;
    std::vector<i64> taps;
  };

  void add_axis(const AxisFilter& along) {
    const std::vector<double> taps = plain_taps(along.filter);
    if (taps.empty())
      job_.require_float64(
          fmt::format("gaussian of wide integers with a sigma of {} samples", along.filter.sigma));
    double absolute_sum = 0;
    for (const double tap : taps) absolute_sum += std::abs(tap);
    require_no_overflow(absolute_sum, DType::float64);
    // A derivative's unit moves into the exponent, so that its values cannot outgrow their bits.
    const int growth = along.filter.order == 0 ? 0 : exponent_above(absolute_sum);
    AxisTaps fixed{.axis = along.axis,
                   .mode = along.filter.mode,
                   .radius = std::ssize(taps) / 2,
                   .gain = to_fixed(along.filter.gain, growth - FIXED_WEIGHT_BITS),
                   .outside = to_fixed(plan_.outside_after(axes_.size()), exponent_)};
    for (const double tap : taps) fixed.taps.push_back(to_fixed(tap, growth - FIXED_WEIGHT_BITS));
    axes_.push_back(std::move(fixed));
    exponent_ += growth;
  }

  Array convolve(const View& from, const AxisTaps& along, double share) {
    const Array to = job_.allocate(DType::int64, from.shape());
    const Array taps = job_.upload<i64>(along.taps);
    const i64 all_taps = std::ssize(along.taps);
    FixedPass pass{.line = border_of(along.mode, from.shape()[along.axis]),
                   .stride = dense_strides(from.shape())[along.axis],
                   .count = count_,
                   .outside = along.outside,
                   .gain = along.gain,
                   .radius = along.radius};
    for (; pass.first_tap < all_taps; pass.first_tap = pass.end_tap) {
      pass.end_tap = std::min(pass.first_tap + most_taps_at_once, all_taps);
      const auto done = static_cast<double>(pass.end_tap - pass.first_tap);
      launch("convolve_fixed_point", done + 8, share * done / static_cast<double>(all_taps), from, to, taps,
             pass);
    }
    return to;
  }

  template <class... Args>
  void launch(const char* name, double cost, double share, const Args&... args) {
    // Samples beyond a border cost a division.
    constexpr double cost_spread = 4;
    job_.launch({kernels::gaussian_fixed_point,
                 name,
                 group_size,
                 {{"Index", "i64"},
                  {"Source", is_float(source_) ? DType::uint64 : source_},
                  {"SOURCE_IS_FLOAT", is_float(source_)},
                  {"SOURCE_IS_BOOL", source_ == DType::boolean},
                  {"Target", target_}}},
                {.tiles = ceil_div(count_, group_size),
                 .tile_cost = cost,
                 .cost_spread = cost_spread,
                 .share = share},
                args...);
  }

  Job& job_;
  const GaussianPlan& plan_;
  DType source_;
  DType target_ = DType::uint64;
  i64 count_ = 0;
  /// Of the samples, and of the results.
  int sample_exponent_;
  int exponent_;
  std::array<i64, 2> range_;
  std::vector<AxisTaps> axes_;
};

}  // namespace

void filter_in_fixed_point(Job& job, const GaussianPlan& plan, std::span<const View> inputs,
                           const View& out) {
  const View samples = job.to_device_dense(inputs[0]);
  const View mask = inputs.size() > 1 ? job.to_device_dense(inputs[1]) : View();
  const bool is_dense = is_dense_in(out, checked_axes({}, out.rank()));
  const View results = is_dense ? out : job.allocate(out.dtype(), out.shape());
  FixedPointFilter(job, plan, inputs).apply(samples, mask, results);
  if (!is_dense) job.copy(results, out);
}

void stream_in_fixed_point(Job& job, const GaussianPlan& plan, std::span<const View> inputs,
                           const View& out) {
  // A halo's own results are wrong, so any check against the result's type waits until they are cut off.
  const View results = plan.may_not_fit ? Array(plan.real, out.shape()) : out;
  FixedPointFilter fixed(job, plan, inputs);
  const exec::Filter filter{.result = results.dtype(),
                            .reach = fixed.reach(out.rank()),
                            .gpu =
                                [&](Job&, const exec::FilterBox& box) {
                                  fixed.apply(box.inputs[0], box.inputs.size() > 1 ? box.inputs[1] : View(),
                                              box.out);
                                },
                            .scratch_bytes = static_cast<double>((inputs.size() + 1) * sizeof(i64))};
  exec::stream_filter(job, filter, {inputs, results, checked_axes({}, out.rank())});
  if (plan.may_not_fit)
    apply_plan(job.on_host(), {.real = plan.real, .result = plan.result, .may_not_fit = true}, {&results, 1},
               &out);
}

}  // namespace voxpace::gaussian_detail
