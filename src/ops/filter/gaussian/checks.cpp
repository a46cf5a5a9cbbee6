#include "ops/filter/gaussian/checks.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/fail.hpp"
#include "ops/filter/gaussian/gaps/gaps.hpp"
#include "voxpace/minmax.hpp"

namespace voxpace::gaussian_detail {
namespace {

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

bool is_ordinary_sample(double value) { return std::abs(value) < no_data_magnitude; }

void require_no_overflow(double value, DType real) {
  if (std::isfinite(value) && holds_value(real, value)) return;
  fail("the derivative is larger than dtype {} can hold: {}", name_of(real),
       real == DType::float32 ? "ask for float64" : "give the spacing in a smaller unit");
}

void require_fit(double value, DType real, DType dtype) {
  if (holds_value(dtype, value)) return;
  fail("the result has the value {}, which dtype {} cannot hold: ask for {}", value, name_of(dtype),
       name_of(real));
}

void require_no_overflow(Job& job, const View& results, double scale) {
  for (const double value : extremes_of(job, results)) require_no_overflow(value * scale, results.dtype());
}

void require_fit(Job& job, const View& results, DType dtype) {
  std::array range = extremes_of(job, results);
  // float32 holds NaN and infinity, but they hide the finite values.
  if (is_float(dtype) && !(std::isfinite(range[0]) && std::isfinite(range[1])))
    range = finite_extremes(job, results);
  for (const double value : range) require_fit(value, results.dtype(), dtype);
}

}  // namespace voxpace::gaussian_detail
