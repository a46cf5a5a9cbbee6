#pragma once

// A sort key is an unsigned integer as wide as a value, whose order is that of the values. Work that only
// compares can then be written once for each width. -0 comes just before +0, and every NaN has the last key.

#include <bit>
#include <limits>
#include <type_traits>

#include "core/numbers.hpp"

namespace voxpace {

template <class T>
using SortKey = std::conditional_t<sizeof(T) <= 2, std::conditional_t<sizeof(T) == 1, u8, u16>,
                                   std::conditional_t<sizeof(T) == 4, u32, u64>>;

template <class T>
inline constexpr auto sign_bit = static_cast<SortKey<T>>(u64{std::is_signed_v<T>} << (8 * sizeof(T) - 1));

/// Quicker than sort_key, as it leaves each NaN beyond the infinity of its sign.
template <class T>
constexpr SortKey<T> raw_sort_key(T value) {
  using Key = SortKey<T>;
  const auto bits = std::bit_cast<Key>(value);
  const auto if_negative =
      static_cast<Key>(std::is_floating_point_v<T> ? 0 - (bits >> (8 * sizeof(T) - 1)) : 0);
  return static_cast<Key>(bits ^ (if_negative | sign_bit<T>));
}

template <class T>
constexpr SortKey<T> sort_key(T value) {
  return static_cast<SortKey<T>>(raw_sort_key(value) | (0 - SortKey<T>{value != value}));
}

template <class T>
constexpr T from_sort_key(u64 key) {
  const bool is_negative_float = std::is_floating_point_v<T> && key < sign_bit<T>;
  return std::bit_cast<T>(static_cast<SortKey<T>>(is_negative_float ? ~key : key ^ sign_bit<T>));
}

}  // namespace voxpace
