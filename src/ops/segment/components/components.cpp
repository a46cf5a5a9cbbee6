#include "voxpace/components.hpp"

#include "core/shape.hpp"
#include "ops/segment/components/passes.hpp"

namespace voxpace {

using components_detail::Rule;
using components_detail::run;

Components label(const Context& context, const View& input, const LabelOptions& options) {
  return run(context, Rule(input.dtype(), input.shape(), options), input, nullptr, options.dtype);
}

std::int64_t label(const Context& context, const View& input, const View& out, const LabelOptions& options) {
  const Rule rule(input.dtype(), input.shape(), options);
  check_output("out", out, options.dtype.value_or(out.dtype()), input.shape());
  components_detail::check_label_dtype("out", out.dtype());
  return run(context, rule, input, &out, {}).count;
}

Array fill_holes(const Context& context, const View& mask, const FillHolesOptions& options) {
  return run(context, Rule(mask.shape(), options), mask, nullptr, {}).labels;
}

void fill_holes(const Context& context, const View& mask, const View& out, const FillHolesOptions& options) {
  const Rule rule(mask.shape(), options);
  check_output("out", out, DType::boolean, mask.shape());
  run(context, rule, mask, &out, {});
}

}  // namespace voxpace
