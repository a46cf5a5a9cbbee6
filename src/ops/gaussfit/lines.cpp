#include "ops/gaussfit/lines.hpp"

#include "core/fail.hpp"

namespace voxpace::gaussfit_detail {

Lines Lines::of(const View& power, i64 rebin) {
  Dims strides = power.strides();
  for (i64& stride : strides) stride /= size_of(power.dtype());
  Axes axes(power.shape(), {strides});
  const Axis time = axes.take(power.rank() - 2);
  return {.data = power,
          .axes = axes.collapsed(),
          .time_stride = time.stride[0],
          .length = time.extent / rebin,
          .rebin = rebin,
          .count = axes.count()};
}

void fail_for_negative_power(i64 bin) {
  fail(
      "power holds negative powers, as in bin {}: the search needs linear power, not decibels, and with its "
      "baseline not subtracted",
      bin);
}

}  // namespace voxpace::gaussfit_detail
