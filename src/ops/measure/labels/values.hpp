#pragma once

// How values of any type are added and ordered. values.cl is the kernels' side.

#include <bit>
#include <type_traits>

#include "core/numbers.hpp"

namespace voxpace::labels_detail {

/// Integers narrower than 32 bits are promoted to int32.
constexpr DType promoted_type(DType dtype) { return size_of(dtype) < 4 ? DType::int32 : dtype; }

/// Calls `visit(Promoted{})` with the C++ type of promoted_type(dtype).
template <class Visitor>
decltype(auto) visit_promoted(DType dtype, Visitor&& visit) {
  switch (dtype) {
    case DType::int64: return visit(i64{});
    case DType::uint32: return visit(u32{});
    case DType::uint64: return visit(u64{});
    case DType::float32: return visit(f32{});
    case DType::float64: return visit(f64{});
    default: return visit(i32{});
  }
}

/// Any byte but 0 is a true boolean.
struct Boolean {
  u8 byte;
};

template <class T>
constexpr T number_in(T stored) {
  return stored;
}
constexpr u8 number_in(Boolean stored) { return stored.byte != 0 ? 1 : 0; }

/// Calls `visit(Stored{})` with the type of an element in memory, which is read with number_in.
template <class Visitor>
void visit_stored(DType dtype, Visitor&& visit) {
  dtype == DType::boolean ? visit(Boolean{}) : visit_dtype(dtype, visit);
}

/// The integers that float64 cannot hold.
constexpr bool is_wide_integer(DType dtype) { return dtype == DType::int64 || dtype == DType::uint64; }

constexpr DType sum_type(DType dtype) {
  if (is_float(dtype)) return DType::float64;
  return dtype == DType::uint64 ? dtype : DType::int64;
}

constexpr bool may_overflow(DType dtype, i64 count) {
  return !is_float(dtype) &&
         8 * size_of(dtype) + static_cast<i64>(std::bit_width(static_cast<u64>(count))) > 63;
}

template <class Promoted>
using OrderedBits = std::conditional_t<sizeof(Promoted) == 4, u32, u64>;

template <class Promoted>
inline constexpr OrderedBits<Promoted> sign_bit = OrderedBits<Promoted>{1} << (8 * sizeof(Promoted) - 1);

/// An unsigned number that sorts as the value does. The two zeros get the same.
template <class Promoted>
OrderedBits<Promoted> ordered_bits(Promoted value) {
  const auto bits = std::bit_cast<OrderedBits<Promoted>>(value + Promoted{0});
  if constexpr (std::is_floating_point_v<Promoted>)
    return (bits & sign_bit<Promoted>) != 0 ? ~bits : bits ^ sign_bit<Promoted>;
  return std::is_signed_v<Promoted> ? bits ^ sign_bit<Promoted> : bits;
}

}  // namespace voxpace::labels_detail
