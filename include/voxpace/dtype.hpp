#pragma once

#include <bit>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "voxpace/standard.hpp"

namespace voxpace {

/// The type of an array's elements. A boolean is one byte that holds 0 or 1.
enum class DType : std::uint8_t {
  boolean,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float32,
  float64,
};

/// The DType of the C++ type T.
template <class T>
  requires std::is_arithmetic_v<T> && (sizeof(T) <= 8)
inline constexpr DType dtype_of = [] {
  if constexpr (std::is_same_v<std::remove_cv_t<T>, bool>) {
    return DType::boolean;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? DType::float32 : DType::float64;
  } else {
    const DType narrowest = std::is_signed_v<T> ? DType::int8 : DType::uint8;
    return static_cast<DType>(static_cast<int>(narrowest) + std::countr_zero(sizeof(T)));
  }
}();

/// Bytes per element.
constexpr std::int64_t size_of(DType dtype) {
  switch (dtype) {
    case DType::boolean:
    case DType::int8:
    case DType::uint8: return 1;
    case DType::int16:
    case DType::uint16: return 2;
    case DType::int32:
    case DType::uint32:
    case DType::float32: return 4;
    default: return 8;
  }
}

constexpr bool is_float(DType dtype) { return dtype == DType::float32 || dtype == DType::float64; }

constexpr bool is_signed_integer(DType dtype) { return dtype >= DType::int8 && dtype <= DType::int64; }

/// NumPy's name for the type, such as "bool" or "float32".
std::string_view name_of(DType dtype);

/// The inverse of name_of. Throws TypeError for any other name.
DType dtype_named(std::string_view name);

/// What an operation does with NaN: carry it into the result, or treat it as a missing sample.
enum class NanPolicy : std::uint8_t { propagate, omit };

}  // namespace voxpace
