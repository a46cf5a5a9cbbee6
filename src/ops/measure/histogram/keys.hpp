#pragma once

// Samples are compared by their sort keys, so every device and every element type decides alike.

#include <algorithm>
#include <limits>
#include <vector>

#include "primitives/sort_key.hpp"
#include "voxpace/histogram.hpp"

namespace voxpace::histogram_detail {

/// Both ends are included.
struct KeyRange {
  u64 first = std::numeric_limits<u64>::max();
  u64 last = 0;

  bool is_empty() const { return first > last; }
  bool holds(u64 key) const { return key >= first && key <= last; }
  void widen(const KeyRange& other) {
    if (!other.is_empty()) *this = {std::min(first, other.first), std::max(last, other.last)};
  }
};

/// Every key of a type, with NaN's.
KeyRange all_keys(DType dtype);
/// Those of numbers, with the infinities.
KeyRange number_keys(DType dtype);
KeyRange finite_keys(DType dtype);

Number value_of(DType dtype, u64 key);

/// The keys of the values from `low` to `high`. As in NumPy, two integers are compared exactly, and any other
/// pair as float64.
KeyRange keys_between(DType dtype, Number low, Number high);

/// The first key of a range that passes a test which, once passed, is passed by all later keys. The last
/// must.
template <class Test>
u64 first_key_where(KeyRange keys, const Test& passes) {
  while (keys.first < keys.last) {
    const u64 middle = keys.first + (keys.last - keys.first) / 2;
    keys = passes(middle) ? KeyRange{keys.first, middle} : KeyRange{middle + 1, keys.last};
  }
  return keys.first;
}

/// For each of some ascending host values, the first key in `keys` that is not below it. The list ends early
/// where there is none.
std::vector<u64> keys_at(DType dtype, const View& values, const KeyRange& keys);

/// An element of a dense host array.
Number number_at(const View& values, i64 index);

/// Whether `a` is less than `b`, in the same way.
bool is_below(Number a, Number b);

}  // namespace voxpace::histogram_detail
