#include "ops/filter/compare/rule.hpp"

#include <array>
#include <cmath>
#include <compare>
#include <limits>
#include <utility>

namespace voxpace::compare_detail {
namespace {

/// `a <=> b` for any two types, with neither rounded to the other's.
template <class A, class B>
std::partial_ordering exact_order(A a, B b) {
  if constexpr (std::is_integral_v<A> && std::is_integral_v<B>) {
    return int{std::cmp_greater(a, b)} <=> int{std::cmp_less(a, b)};
  } else if constexpr (std::is_integral_v<A>) {
    // Rounding keeps an order, but can make a tie. Then b is whole, and fits A unless it is one past the top.
    if (static_cast<f64>(a) != b) return static_cast<f64>(a) <=> b;
    return b < std::ldexp(1.0, std::numeric_limits<A>::digits) ? a <=> static_cast<A>(b) : 0 <=> 1;
  } else if constexpr (std::is_integral_v<B>) {
    return 0 <=> exact_order(b, a);
  } else {
    return static_cast<f64>(a) <=> static_cast<f64>(b);
  }
}

/// A T with no other between it and `number`.
template <class T, class N>
T neighbour_of(N number) {
  constexpr T lowest = std::numeric_limits<T>::lowest();
  constexpr T highest = std::numeric_limits<T>::max();
  if (std::is_floating_point_v<T> && std::isinf(number)) return static_cast<T>(number);
  if (exact_order(number, highest) >= 0) return highest;
  return exact_order(number, lowest) > 0 ? static_cast<T>(number) : lowest;
}

/// Whether an element that lies on this side of the number passes.
u8 passes(Comparison comparison, std::partial_ordering side) {
  const std::array results{side < 0, side <= 0, side == 0, side != 0, side >= 0, side > 0};
  return static_cast<u8>(results.at(static_cast<std::size_t>(comparison)));
}

template <class T, class N>
Rule typed_rule(DType dtype, Comparison comparison, N number) {
  const Array pivot = Array::zeros(dtype, {});
  const u8 with_nan = passes(comparison, std::partial_ordering::unordered);
  if (std::isnan(number)) return {pivot, {with_nan, with_nan, with_nan, with_nan}};
  // A boolean's pivot is 0, and every byte above that counts as 1.
  const bool is_boolean = dtype == DType::boolean;
  if (!is_boolean) *pivot.data<T>() = neighbour_of<T>(number);
  return {pivot,
          {.below = passes(comparison, std::partial_ordering::less),
           .at = passes(comparison, exact_order(*pivot.data<T>(), number)),
           .above = passes(comparison, is_boolean ? exact_order(1, number) : std::partial_ordering::greater),
           .nan = with_nan}};
}

}  // namespace

Rule rule_for(DType dtype, Comparison comparison, Number number) {
  return visit_dtype(dtype, [&]<class T>(T) {
    return std::visit([&](auto value) { return typed_rule<T>(dtype, comparison, value); }, number);
  });
}

}  // namespace voxpace::compare_detail
