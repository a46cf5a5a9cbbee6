#pragma once

#include "core/function_ref.hpp"
#include "core/numbers.hpp"
#include "voxpace/array.hpp"

namespace voxpace::bench {

/// 64 random bits that depend on the index and the seed alone (the SplitMix64 mixer).
constexpr u64 random_bits(u64 index, u64 seed = 0) {
  u64 bits = (index + 1 + (seed << 40)) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

/// A host array of integers over their whole range, or of floats from 0 to 1.
Array random_array(DType dtype, const Dims& shape, u64 seed = 0);

/// Calls `body(begin, end)` on all cores for ranges that cover `count`: for making data and checking results.
void for_ranges(i64 count, FunctionRef<void(i64, i64)> body);

}  // namespace voxpace::bench
