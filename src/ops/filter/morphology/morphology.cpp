// A call goes: this file makes a recipe of minimum and maximum filters; the executor finds the device and the
// arrays; apply.cpp packs bools into bits; plan/ turns each filter into passes over tiles; and cpu/ or gpu/
// runs each. A large box on an array that does not fit its device goes through streaming.cpp.

#include "voxpace/morphology.hpp"

#include <algorithm>
#include <limits>

#include "ops/filter/morphology/apply.hpp"
#include "ops/filter/morphology/declare.hpp"
#include "ops/filter/morphology/streaming.hpp"

namespace voxpace {
namespace {

using namespace morphology_detail;

/// A cval such as infinity for a minimum never wins, so it may stand for the nearest one that integers hold.
Stencil stencil_for(Extreme extreme, Neighbourhood neighbourhood, DType dtype, const Dims& shape) {
  visit_dtype(dtype, [&]<class T>(T) {
    using Limits = std::numeric_limits<T>;
    if (!Limits::is_integer) return;
    double& cval = neighbourhood.cval;
    cval = extreme == Extreme::minimum ? std::min(cval, static_cast<double>(Limits::max()))
                                       : std::max(cval, static_cast<double>(Limits::lowest()));
  });
  return resolve(neighbourhood, dtype, shape);
}

Recipe recipe_for(Morphology operation, DType dtype, const Dims& shape, const Neighbourhood& neighbourhood) {
  if (operation == Morphology::minimum_filter || operation == Morphology::maximum_filter) {
    const Extreme extreme = operation == Morphology::minimum_filter ? Extreme::minimum : Extreme::maximum;
    return {{{extreme, stencil_for(extreme, neighbourhood, dtype, shape)}}};
  }
  const Step erosion{Extreme::minimum, resolve(neighbourhood, dtype, shape)};
  const Step dilation{Extreme::maximum, erosion.stencil.reflected()};
  if (operation == Morphology::closing) return {{dilation, erosion}};
  return {{erosion, dilation}, operation == Morphology::top_hat};
}

Array run(Morphology operation, const Context& context, const View& input, const View* out,
          const Neighbourhood& neighbourhood) {
  const exec::Filter filter = declare_morphology(operation, input.dtype(), input.shape(), neighbourhood);
  return exec::run_filter(context, filter, {&input, 1}, out);
}

}  // namespace

exec::Filter declare_morphology(Morphology operation, DType dtype, const Dims& shape,
                                const Neighbourhood& neighbourhood) {
  const Recipe recipe = recipe_for(operation, dtype, shape, neighbourhood);
  exec::Filter filter = filter_of(recipe, dtype, shape);
  const Stencil& stencil = recipe.steps.front().stencil;
  if (stencil.kind == Stencil::Kind::box && filtered_axes(stencil).any())
    filter.stream = [recipe](Job& job, const exec::FilterBox& box) { stream_boxes(job, recipe, box); };
  return filter;
}

Array minimum_filter(const Context& context, const View& input, const Neighbourhood& neighbourhood) {
  return run(Morphology::minimum_filter, context, input, nullptr, neighbourhood);
}

void minimum_filter(const Context& context, const View& input, const View& out,
                    const Neighbourhood& neighbourhood) {
  run(Morphology::minimum_filter, context, input, &out, neighbourhood);
}

Array maximum_filter(const Context& context, const View& input, const Neighbourhood& neighbourhood) {
  return run(Morphology::maximum_filter, context, input, nullptr, neighbourhood);
}

void maximum_filter(const Context& context, const View& input, const View& out,
                    const Neighbourhood& neighbourhood) {
  run(Morphology::maximum_filter, context, input, &out, neighbourhood);
}

Array opening(const Context& context, const View& input, const Neighbourhood& neighbourhood) {
  return run(Morphology::opening, context, input, nullptr, neighbourhood);
}

void opening(const Context& context, const View& input, const View& out, const Neighbourhood& neighbourhood) {
  run(Morphology::opening, context, input, &out, neighbourhood);
}

Array closing(const Context& context, const View& input, const Neighbourhood& neighbourhood) {
  return run(Morphology::closing, context, input, nullptr, neighbourhood);
}

void closing(const Context& context, const View& input, const View& out, const Neighbourhood& neighbourhood) {
  run(Morphology::closing, context, input, &out, neighbourhood);
}

Array top_hat(const Context& context, const View& input, const Neighbourhood& neighbourhood) {
  return run(Morphology::top_hat, context, input, nullptr, neighbourhood);
}

void top_hat(const Context& context, const View& input, const View& out, const Neighbourhood& neighbourhood) {
  run(Morphology::top_hat, context, input, &out, neighbourhood);
}

}  // namespace voxpace
