#pragma once

#include <vector>

#include "ops/filter/morphology/cpu/rows.hpp"

namespace voxpace::morphology_detail {

/// One thread's keys of a tile with its halo. Windows grow forwards and in place, so a result ends up where
/// the first sample of its window was. Places and lengths count samples.
class TileBuffer {
 public:
  explicit TileBuffer(const Pass& pass);

  /// Loads what a tile needs for these offsets, from the start of the pack that holds the first of them.
  void load(const View& samples, const Tile& tile, i64 image, const Bounds& bounds);
  /// Where that first sample is.
  i32 skew() const { return skew_; }

  /// Each key is the greatest of every `stride`-th from itself to `span` further on. This makes that `goal`.
  void grow_windows(i32 span, i32 goal, i32 stride);

  const u8* key_at(i32 place) const { return keys_.data<const u8>() + bytes_of(place); }

  /// Rounded up to whole words of bits.
  i64 bytes_of(i64 samples) const {
    return pass_.sample_bits == 1 ? ceil_div(samples, 64) * 8 : samples * pass_.sample_bits / 8;
  }

 private:
  /// A sample beyond an end of a row: its place in the buffer's row, and the column that it repeats.
  struct BorderSample {
    i64 place;
    i64 column;
  };

  void fill(u8* row, i64 first, i64 end) const;
  void copy_border(u8* row, const u8* samples) const;
  void grow_by_blocks(i64 rows, i32 stride);

  const Pass& pass_;
  RowFunctions functions_;
  /// The key beyond a constant border, repeated.
  u64 outside_ = 0;
  Array keys_;
  std::vector<BorderSample> border_;
  std::vector<u8> running_;
  i32 skew_ = 0;
  /// How many keys still count.
  i64 length_ = 0;
};

}  // namespace voxpace::morphology_detail
