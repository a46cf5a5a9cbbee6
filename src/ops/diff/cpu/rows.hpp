#pragma once

#include <span>

#include "core/axes.hpp"

namespace voxpace::diff_detail::cpu {

/// Reaches voxels of any layout and alignment by their position in C order. They are named by ascending
/// offsets from an origin, and taken a row at a time, so that finding one rarely costs a division.
class Rows {
 public:
  explicit Rows(const View& array);
  /// For flat_indices alone.
  Rows(const Dims& shape, const Dims& index_strides);

  /// The rest of the row from a position on. Empty unless its voxels follow one another in memory.
  std::span<const std::byte> run_from(i64 position) const;

  void gather(i64 origin, std::span<const u16> offsets, std::byte* values) const;
  void scatter(i64 origin, std::span<const u16> offsets, const std::byte* values) const;
  void flat_indices(i64 origin, std::span<const u16> offsets, i64 first_index, i64* indices) const;

 private:
  template <class Visit>
  void for_each_row(i64 origin, std::span<const u16> offsets, const Visit& visit) const;
  template <class Move>
  void move_voxels(i64 origin, std::span<const u16> offsets, const Move& move) const;

  Axes rows_;
  i64 length_;
  i64 step_;
  std::byte* data_ = nullptr;
  i64 voxel_bytes_ = 0;
};

}  // namespace voxpace::diff_detail::cpu
