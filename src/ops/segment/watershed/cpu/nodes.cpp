#include "ops/segment/watershed/cpu/nodes.hpp"

#include <hwy/cache_control.h>

#include "primitives/scan.hpp"

namespace voxpace::watershed_detail {
namespace {

/// A block has this many samples times neighbours.
constexpr i64 block_work = i64{1} << 18;

BitMask mask_of(Job& job, const Landscape& landscape) {
  const i64 size = landscape.image.size();
  if (landscape.mask.size() > 0) return pack_bits(job, landscape.mask.with_layout(DType::uint8, {size}, {1}));
  BitMask all = BitMask::allocate(job, {size});
  job.fill_bytes(all.words, 0xff);
  all.words.elements<u64>().back() >>= 8 * all.words.nbytes() - size;
  return all;
}

}  // namespace

Nodes::Nodes(Job& job, const Landscape& landscape, const Tiling& tiling, double share)
    : mask_(mask_of(job, landscape)),
      words_(mask_.words.size()),
      block_words_(ceil_div(block_work / word_bits, std::max<i64>(std::ssize(tiling.neighbours), 4))),
      first_node_array_(job.allocate(DType::uint32, {words_ + 1})),
      entry_array_(job.allocate(DType::uint8, {mask_.width})) {
  const u64* const words = mask_.words.data<const u64>();
  job.parallel_for(blocks(), 0, [&](i64 block, int) {
    for (i64 word = block * block_words_; word < std::min((block + 1) * block_words_, words_); ++word)
      first_nodes_[word] = static_cast<u32>(std::popcount(words[word])) + (word == 0 ? 1 : 0);
  });
  exclusive_scan(job, first_node_array_);
  first_nodes_[0] = 1;
  job.parallel_for(blocks(), share, [&](i64 block, int) { fill_entries(tiling, block); });
}

std::pair<u32, u32> Nodes::prefetch(i64 index, i64 length) const {
  for (i64 i = 0; i < length; i += cache_line) hwy::Prefetch(entries_ + index + i);
  return {first_nodes_[index / word_bits], first_nodes_[ceil_div(index + length, word_bits)]};
}

void Nodes::fill_entries(const Tiling& tiling, i64 block) {
  u8* const entries = entries_;
  const u32* const first_nodes = first_nodes_;
  std::fill(entries + first_index(block), entries + first_index(block + 1), 0);
  const u32 width = std::max(tiling.grid.extent[0], 1U);
  const u32 last_column = (1U << tiling.grid.tile_bits[0]) - 1;
  u32 row_end = 0;
  bool row_is_on_side = false;
  for_each(block, [&](u32 index, u32 node) {
    if (index >= row_end) {
      row_end = index - index % width + width;
      const Place place = place_of(tiling, index);
      row_is_on_side = (place.tile_sides | place.array_sides) > (LOW_SIDE(0) | HIGH_SIDE(0));
    }
    const u32 next_column = index + 1 - (row_end - width);
    const bool is_on_side = row_is_on_side || (next_column & last_column) <= 1 || next_column == width;
    entries[index] =
        static_cast<u8>(is_node + (is_on_side ? on_side : 0) + node - first_nodes[index / word_bits]);
  });
}

}  // namespace voxpace::watershed_detail
