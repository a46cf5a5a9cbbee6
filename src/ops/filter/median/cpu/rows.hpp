#pragma once

// Work on one row, with the widest vectors. The pointers are to samples or keys of `code.bytes` each.

#include <vector>

#include "ops/filter/median/network.hpp"
#include "ops/filter/median/problem.hpp"

namespace voxpace::median_detail {

/// The most wires that select_medians takes.
inline constexpr int most_wires = 256;
/// How far select_medians may read past its last window.
inline constexpr i64 overrun_bytes = 128;

i64 vector_bytes();

/// Returns whether there is a NaN.
bool samples_to_keys(const void* samples, void* keys, i64 count, const KeyCode& code);

struct Selection {
  std::vector<i64> taps;
  /// For that many wires.
  Network network;
  KeyCode code;
};

struct SelectedRow {
  const void* keys;
  void* out;
  i64 count;
  bool may_have_nan;
  /// As many samples, to fetch into the cache meanwhile.
  const void* upcoming;
};

/// Sets sample i of `out` to the median of `keys[i + tap]` over the taps.
void select_medians(const Selection& selection, const SelectedRow& row);

}  // namespace voxpace::median_detail
