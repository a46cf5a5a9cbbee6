#pragma once

#include <span>

#include "core/axes.hpp"
#include "ops/diff/positions.hpp"

namespace voxpace::diff_detail::cpu {

/// Room for a tile of any type.
struct alignas(u64) TileBuffer : std::array<std::byte, TILE_VOXELS * sizeof(u64)> {};

/// Reaches voxels of any layout and alignment by their position in C order. They are named by ascending
/// offsets from an origin, and taken a row at a time, so that finding one rarely costs a division.
class Rows {
 public:
  explicit Rows(const View& array);
  /// For flat_indices alone.
  Rows(const Dims& shape, const Dims& index_strides);

  /// Whether a tile has the same bytes in another array, as most tiles do. If rows have gaps between their
  /// voxels, the answer is no.
  bool has_same_bytes(const Rows& other, i64 origin) const;
  /// A tile's voxels side by side: where they lie, or else in `buffer`, with zeros past the array's end.
  const std::byte* whole_tile(i64 origin, std::byte* buffer) const;

  /// A true bool is gathered as 1.
  void gather(i64 origin, std::span<const u16> offsets, std::byte* values) const;
  /// XORs each voxel with its value.
  void toggle(i64 origin, std::span<const u16> offsets, const std::byte* values) const;
  void scatter(i64 origin, std::span<const u16> offsets, const std::byte* values) const;
  void flat_indices(i64 origin, std::span<const u16> offsets, i64 first_index, i64* indices) const;

 private:
  /// The rest of the row from a position on. Empty unless its voxels follow one another in memory.
  std::span<const std::byte> run_from(i64 position) const;
  template <class Visit>
  void for_each_row(i64 origin, std::span<const u16> offsets, const Visit& visit) const;
  template <class Move>
  void move_voxels(i64 origin, std::span<const u16> offsets, const Move& move) const;

  Axes rows_;
  i64 length_;
  i64 step_;
  std::byte* data_ = nullptr;
  i64 voxels_ = 0;
  i64 voxel_bytes_ = 0;
  bool is_bool_ = false;
};

}  // namespace voxpace::diff_detail::cpu
