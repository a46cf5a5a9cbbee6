#pragma once

#include <cstdint>
#include <type_traits>

#include "voxpace/dtype.hpp"

namespace voxpace {

// The kernels' names for fixed-width types, so that one header can describe a struct to both sides.
using i8 = std::int8_t;
using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;
using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using f32 = float;
using f64 = double;

inline constexpr i64 KiB = 1024;
inline constexpr i64 MiB = 1024 * KiB;
inline constexpr i64 GiB = 1024 * MiB;

constexpr i64 ceil_div(i64 count, i64 unit) { return (count + unit - 1) / unit; }
constexpr i64 round_up(i64 count, i64 unit) { return ceil_div(count, unit) * unit; }

/// Calls `visit(T{})` with the C++ type of `dtype`. Booleans are visited as u8.
template <class Visitor>
decltype(auto) visit_dtype(DType dtype, Visitor&& visit) {
  switch (dtype) {
    case DType::int8: return visit(i8{});
    case DType::int16: return visit(i16{});
    case DType::int32: return visit(i32{});
    case DType::int64: return visit(i64{});
    case DType::uint16: return visit(u16{});
    case DType::uint32: return visit(u32{});
    case DType::uint64: return visit(u64{});
    case DType::float32: return visit(f32{});
    case DType::float64: return visit(f64{});
    default: return visit(u8{});
  }
}

/// Calls `visit(T{})` with the unsigned type of 1, 2, 4 or 8 bytes, for work that only moves bits.
template <class Visitor>
decltype(auto) visit_size(i64 bytes, Visitor&& visit) {
  switch (bytes) {
    case 1: return visit(u8{});
    case 2: return visit(u16{});
    case 4: return visit(u32{});
    default: return visit(u64{});
  }
}

}  // namespace voxpace
