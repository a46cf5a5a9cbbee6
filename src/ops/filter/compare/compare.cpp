#include "voxpace/compare.hpp"

#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "ops/filter/compare/rule.hpp"

namespace voxpace {
namespace {

exec::Filter compare_filter(DType dtype, Comparison comparison, Number number) {
  const compare_detail::Rule rule = compare_detail::rule_for(dtype, comparison, number);
  return {.result = DType::boolean,
          .cpu = [=](Job& job, const exec::FilterBox& box) { compare_on_cpu(job, box, rule); },
          .gpu = [=](Job& job, const exec::FilterBox& box) { compare_on_gpu(job, box, rule); }};
}

}  // namespace

Comparison comparison_named(std::string_view name) {
  constexpr std::array<std::string_view, 6> names{"<", "<=", "==", "!=", ">=", ">"};
  const auto index = std::ranges::find(names, name) - names.begin();
  if (index == std::ssize(names))
    fail("comparison must be '<', '<=', '==', '!=', '>=' or '>', but is '{}'", name);
  return static_cast<Comparison>(index);
}

Array compare(const Context& context, const View& input, Comparison comparison, Number number) {
  return exec::run_filter(context, compare_filter(input.dtype(), comparison, number), {&input, 1});
}

void compare(const Context& context, const View& input, const View& out, Comparison comparison,
             Number number) {
  exec::run_filter(context, compare_filter(input.dtype(), comparison, number), {&input, 1}, &out);
}

}  // namespace voxpace
