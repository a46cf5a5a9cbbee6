#pragma once

#include <span>
#include <vector>

#include "core/numbers.hpp"
#include "voxpace/array.hpp"

namespace voxpace::labels_detail {

/// Rows are int32, and a hash table needs room to spare.
inline constexpr i64 most_labels = i64{1} << 29;

/// Throws ValueError if there are more than most_labels.
void check_label_count(i64 count);

/// Throws ValueError if these are the keys of floats, and one is no whole number that int64 can hold.
void check_whole_numbers(DType dtype, std::span<const u64> keys);

struct Numbering {
  /// Ascending.
  Array ids;
  /// For each key, the position of its id. The two zeros of a float type share one.
  std::vector<i32> rows;
};

/// Numbers the distinct keys of labels of this type, which have passed both checks.
Numbering number_keys(DType dtype, std::span<const u64> keys);

}  // namespace voxpace::labels_detail
