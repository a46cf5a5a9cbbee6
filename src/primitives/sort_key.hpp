#pragma once

// The sort keys of sort_key.h, for host code.

#include <bit>
#include <limits>
#include <string>
#include <type_traits>

#include "core/numbers.hpp"

namespace voxpace {

#define FUNCTION       \
  template <class Key> \
  constexpr
#include "primitives/sort_key.h"
#undef FUNCTION

KeyRule key_rule(DType dtype);
/// The rule as a kernel's initialiser, for a variant that has it as a constant.
std::string initialiser_of(const KeyRule& rule);

template <class T>
using SortKey = std::conditional_t<sizeof(T) <= 2, std::conditional_t<sizeof(T) == 1, u8, u16>,
                                   std::conditional_t<sizeof(T) == 4, u32, u64>>;

template <class T>
inline constexpr auto sign_bit = static_cast<SortKey<T>>(u64{std::is_signed_v<T>} << (8 * sizeof(T) - 1));

template <class T>
inline constexpr KeyRule key_rule_of = [] {
  KeyRule rule{.sign = sign_bit<T>, .last = std::numeric_limits<SortKey<T>>::max()};
  if constexpr (std::is_floating_point_v<T>) {
    rule.float_sign = rule.sign;
    rule.magnitude = rule.sign - 1;
    rule.infinity = std::bit_cast<SortKey<T>>(std::numeric_limits<T>::infinity());
  }
  return rule;
}();

/// Quicker than sort_key, as it leaves each NaN beyond the infinity of its sign.
template <class T>
constexpr SortKey<T> raw_sort_key(T value) {
  return key_of_bits(std::bit_cast<SortKey<T>>(value), &key_rule_of<T>);
}

/// Every NaN has the last key.
template <class T>
constexpr SortKey<T> sort_key(T value) {
  return static_cast<SortKey<T>>(raw_sort_key(value) | (0 - SortKey<T>{value != value}));
}

template <class T>
constexpr T from_sort_key(u64 key) {
  return std::bit_cast<T>(bits_of_key(static_cast<SortKey<T>>(key), &key_rule_of<T>));
}

}  // namespace voxpace
