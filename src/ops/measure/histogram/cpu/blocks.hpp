#pragma once

// The vectorised steps of the CPU path, for a block of samples that fits the nearest cache.

#include <array>

#include "ops/measure/histogram/bins.hpp"

namespace voxpace::histogram_detail {

inline constexpr i64 block_samples = 512;

/// Always whole. The mask of a last block leaves out what is beyond the array.
struct Block {
  DType dtype;
  const void* values;
  /// Null if all samples count.
  const u8* mask;
};

/// As range_at_distances takes them.
struct Distances {
  u64 above_first = ~u64{0};
  u64 below_last = ~u64{0};
};

/// Not for bytes.
void lower_distances(const Block& block, const KeyRange& within, Distances& distances);

inline constexpr i64 most_copies = 4;

/// Neighbouring samples count in different copies of a table, so that equal ones do not wait for each other.
/// A copy has a count for each bin, and one for the samples that are left out.
struct CountTable {
  /// Some may be the same.
  std::array<u32*, most_copies> copies;
  /// Whether other threads add to it too.
  bool is_shared;
};

void count_block(const Block& block, const Bins& bins, const CountTable& table);

}  // namespace voxpace::histogram_detail
