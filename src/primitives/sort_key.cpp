#include "primitives/sort_key.hpp"

#include <fmt/format.h>

namespace voxpace {

KeyRule key_rule(DType dtype) {
  if (dtype == DType::boolean) return {.last = 1};
  return visit_dtype(dtype, []<class T>(T) { return key_rule_of<T>; });
}

std::string initialiser_of(const KeyRule& rule) {
  return fmt::format("{{{:#x}, {:#x}, {:#x}, {:#x}, {:#x}}}", rule.sign, rule.float_sign, rule.magnitude,
                     rule.infinity, rule.last);
}

}  // namespace voxpace
