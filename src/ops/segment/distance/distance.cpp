// A call goes: plan.cpp checks the options and weighs the axes; the executor finds the device and the arrays;
// transform.cpp lays the passes over them; and cpu/ or gpu/ runs those. An array that does not fit its device
// goes through streaming.cpp.

#include "voxpace/distance.hpp"

#include "core/shape.hpp"
#include "ops/segment/distance/plan.hpp"
#include "ops/segment/distance/streaming.hpp"

namespace voxpace {
namespace {

using namespace distance_detail;

Array run(const Context& context, Transform transform, const View& input, const View* out) {
  transform.follow(result_order(input));
  return run_transform(context, transform, input, out);
}

}  // namespace

Array distance(const Context& context, const View& mask, const DistanceOptions& options) {
  return run(context, plan_distance(mask.shape(), options), mask, nullptr);
}

void distance(const Context& context, const View& mask, const View& out, const DistanceOptions& options) {
  run(context, plan_distance(mask.shape(), options), mask, &out);
}

Array expand_labels(const Context& context, const View& labels, double distance,
                    const DistanceOptions& options) {
  return run(context, plan_expansion(labels.dtype(), labels.shape(), distance, options), labels, nullptr);
}

void expand_labels(const Context& context, const View& labels, const View& out, double distance,
                   const DistanceOptions& options) {
  run(context, plan_expansion(labels.dtype(), labels.shape(), distance, options), labels, &out);
}

}  // namespace voxpace
