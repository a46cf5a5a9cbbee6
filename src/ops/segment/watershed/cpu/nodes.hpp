#pragma once

#include <algorithm>
#include <bit>
#include <utility>

#include "ops/segment/watershed/landscape.hpp"
#include "primitives/bit_mask.hpp"

namespace voxpace::watershed_detail {

inline constexpr i64 cache_line = 64;

struct Place {
  u32 tile = 0;
  /// The sides of its tile, and of the array, that a sample lies on.
  u32 tile_sides = 0;
  u32 array_sides = 0;
};

inline Place place_of(const Tiling& tiling, u32 index) {
  const Grid& grid = tiling.grid;
  Place place;
  for (int axis = 0; axis < tiling.rank; ++axis) {
    const u32 slower = axis + 1 < tiling.rank ? index / grid.extent[axis] : 0;
    const u32 at = index - slower * grid.extent[axis];
    const u32 last = (1U << grid.tile_bits[axis]) - 1;
    place.tile += (at >> grid.tile_bits[axis]) * grid.tile_stride[axis];
    place.tile_sides |= ((at & last) == 0 ? LOW_SIDE(axis) : 0) | ((at & last) == last ? HIGH_SIDE(axis) : 0);
    place.array_sides |= (at == 0 ? LOW_SIDE(axis) : 0) | (at + 1 == grid.extent[axis] ? HIGH_SIDE(axis) : 0);
    index = slower;
  }
  return place;
}

/// Numbers the samples within the mask from 1, in memory order, so that their costs lie close together. Node
/// 0 stands for all the others.
class Nodes {
 public:
  Nodes(Job& job, const Landscape& landscape, const Tiling& tiling, double share);

  i64 count() const { return first_nodes_[words_]; }
  u32 of(u32 index) const {
    const u32 entry = entries_[index];
    return (first_nodes_[index / word_bits] + entry % word_bits) & (0 - entry / is_node);
  }
  /// Whether a node may have neighbours beyond its tile or the array.
  bool is_on_side(u32 index) const { return (entries_[index] & on_side) != 0; }

  /// Fetches what `of` needs for a stretch of samples, and returns a range that holds their nodes.
  std::pair<u32, u32> prefetch(i64 index, i64 length) const;

  /// A block of consecutive samples is one task.
  i64 blocks() const { return ceil_div(words_, block_words_); }
  i64 first_index(i64 block) const { return std::min(block * block_words_ * word_bits, mask_.width); }
  u32 first_node(i64 block) const { return first_nodes_[std::min(block * block_words_, words_)]; }

  /// Calls `visit(index, node)` for those of a block.
  template <class Visit>
  void for_each(i64 block, const Visit& visit) const {
    u32 node = first_node(block);
    const u64* const words = mask_.words.data<const u64>();
    for (i64 word = block * block_words_, end = std::min(word + block_words_, words_); word < end; ++word) {
      for (u64 rest = words[word]; rest != 0; rest &= rest - 1)
        visit(static_cast<u32>(word * word_bits + std::countr_zero(rest)), node++);
    }
  }

 private:
  static constexpr u32 word_bits = 64;
  /// A sample's entry has these flags above the count of nodes before it in its word.
  static constexpr u32 on_side = 64;
  static constexpr u32 is_node = 128;

  void fill_entries(const Tiling& tiling, i64 block);

  BitMask mask_;
  i64 words_;
  i64 block_words_;
  Array first_node_array_;
  Array entry_array_;
  u32* first_nodes_ = first_node_array_.data<u32>();
  u8* entries_ = entry_array_.data<u8>();
};

}  // namespace voxpace::watershed_detail
