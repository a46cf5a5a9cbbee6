#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "ops/measure/histogram/levels.hpp"
#include "ops/measure/histogram/samples.hpp"

namespace voxpace {

using namespace histogram_detail;

namespace {

Number find_threshold(Samples& samples, ThresholdMethod method) {
  const DType dtype = samples.dtype();
  const double share = Levels::may_be_crowded(dtype, method) ? 1.0 / 3 : 1.0 / 2;
  const Levels levels(dtype, method, samples.range(finite_keys(dtype), share));
  const auto count = [&](const Bins& bins) { return samples.count(bins, share); };
  return levels.threshold(count(levels.bins()), count);
}

}  // namespace

ThresholdMethod threshold_method_named(std::string_view name) {
  constexpr std::array<std::string_view, 3> names{"otsu", "li", "triangle"};
  const auto index = std::ranges::find(names, name) - names.begin();
  if (index == std::ssize(names)) fail("method must be 'otsu', 'li' or 'triangle', but is '{}'", name);
  return static_cast<ThresholdMethod>(index);
}

Number threshold(const Context& context, const View& input, const ThresholdOptions& options) {
  SamplesJob call(context, input, options.mask);
  Number found;
  call.run([&](Samples& samples) { found = find_threshold(samples, options.method); });
  call.finish();
  return found;
}

}  // namespace voxpace
