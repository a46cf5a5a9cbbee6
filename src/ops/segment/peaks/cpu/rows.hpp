#pragma once

// The vector loops of the search, over rows without gaps. A mask has a byte for each sample.

#include <tuple>
#include <type_traits>

#include "ops/segment/peaks/plan.hpp"

namespace voxpace::peaks_detail {

template <class Bits>
using KeyFor = std::conditional_t<sizeof(Bits) == 8, u64, u32>;

template <class Bits>
struct RowLoops {
  using Key = KeyFor<Bits>;

  /// The least key of the samples that take part; the largest Key if none does.
  Key (*least)(const PeakKeys&, const Bits* values, const u8* mask, i64 count);
  /// Whether any sample has this key or a higher one, but for NaN.
  bool (*reaches)(const PeakKeys&, const Bits* values, i64 count, Key key);
  /// Where a sample takes part and is no lower than `best`, it replaces that, and `rows` gets `row`.
  void (*raise)(const PeakKeys&, const Bits* values, const u8* mask, i64 count, Key row, Key* best,
                Key* rows);
};

using AllRowLoops = std::tuple<RowLoops<u8>, RowLoops<u16>, RowLoops<u32>, RowLoops<u64>>;

/// Those for this processor's widest vectors.
AllRowLoops fastest_row_loops();

}  // namespace voxpace::peaks_detail
