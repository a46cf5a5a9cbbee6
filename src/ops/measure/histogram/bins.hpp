#pragma once

// The one description of bins that the CPU and the kernels count into.

#include <optional>
#include <vector>

#include "ops/measure/histogram/counts.hpp"
#include "ops/measure/histogram/keys.hpp"

namespace voxpace::histogram_detail {

/// Finds a sample's place among equal bins by arithmetic, in units of a bin:
///
///     place = f32((x * prescale - origin) * scale) + offset
///
/// x is a float itself, or an integer's distance from the first key. The inner part is in float64 for float64
/// samples, and otherwise in float32. `prescale` is a power of two that keeps it from overflowing.
struct Ruler {
  f64 prescale = 1;
  f64 origin = 0;
  f64 scale = 1;
  f32 offset = 0;
  /// A place this near an edge may be on its wrong side, so the edge's key decides.
  f32 margin = 0;
};

/// Bins lie in windows of keys, and a window is cut into bins of 2^shift keys. Several windows either have
/// one bin each, or each hold the keys that start with some prefix.
struct Bins {
  i64 count = 0;
  /// Samples outside are left out.
  KeyRange keys;
  /// Where each window starts, ascending. It ends `span` keys later, or before the next starts.
  /// With a ruler that has no margin there are none.
  std::vector<u64> starts = {};
  u64 span = ~u64{0};
  int shift = 0;
  i64 per_window = 1;
  /// A shortcut, if each window is one bin.
  std::optional<Ruler> ruler = {};

  /// Their counts, from those of each key in a range. Key k has the kth of those, wrapping around at their
  /// number, which is a power of two.
  Counts gathered(const Counts& key_counts, const KeyRange& counted) const;
};

/// Bins of 2^shift keys that cover a range.
Bins bins_of_keys(const KeyRange& keys, int shift = 0);

/// The next `digit_bits` of the keys that start with one of some prefixes, which `low_bits` follow.
/// A prefix is given as its first key.
Bins bins_of_digits(std::vector<u64> starts, int low_bits, int digit_bits);

/// The bins between ascending host edges, for samples within `keys`. The last ones are missing if no sample
/// can reach them.
Bins bins_between(DType dtype, const View& edges, const KeyRange& keys);

/// Bins that round samples to the nearest multiple of 2^exponent above the first of `keys`.
Bins bins_of_rounding(DType dtype, const KeyRange& keys, int exponent);

/// The bin of a key among those.
i64 rounded_index(DType dtype, const Bins& bins, u64 key);

/// The exponent of the greatest power of two within the distance between two finite values that differ.
int distance_exponent(DType dtype, const KeyRange& keys);

/// That distance in units of 2^exponent. It does not overflow on the way.
f64 distance_in(DType dtype, const KeyRange& keys, int exponent);

}  // namespace voxpace::histogram_detail
