#include "diff/positions.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace voxpace::diff_detail {
namespace {

static_assert(std::endian::native == std::endian::little, "words are read as pairs of offsets");

/// Appends `first` plus the number of each bit that is set.
u16* list_bits(u32 word, int first, u16* next) {
  if (word == ~u32{0}) {
    for (int bit = 0; bit < WORD_BITS; ++bit) next[bit] = static_cast<u16>(first + bit);
    return next + WORD_BITS;
  }
  for (; word != 0; word &= word - 1) *next++ = static_cast<u16>(first + std::countr_zero(word));
  return next;
}

/// Unlike std::popcount on a baseline x86, this needs no call, so a loop over it is vectorised.
constexpr u32 count_bits(u32 word) {
  word -= word >> 1 & 0x55555555;
  word = (word & 0x33333333) + (word >> 2 & 0x33333333);
  return ((word + (word >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

}  // namespace

std::span<const u16> read_offsets(const DirtyTile* tile, const u32* words, TileOffsets& buffer) {
  const i64 changes = tile[1].first_change - tile->first_change;
  const u32* summary = words + tile->first_word;
  const auto offsets = std::span(buffer).first(static_cast<std::size_t>(changes));
  if (tile[1].first_word - tile->first_word == LIST_WORDS(changes)) {
    std::memcpy(offsets.data(), summary, offsets.size_bytes());
    return offsets;
  }
  const u32* word = summary + SUMMARY_WORDS;
  u16* next = buffer.data();
  for (int i = 0; i < SUMMARY_WORDS; ++i) {
    for (u32 left = summary[i]; left != 0; left &= left - 1) {
      next = list_bits(*word++, (i * WORD_BITS + std::countr_zero(left)) * WORD_BITS, next);
    }
  }
  return offsets;
}

void TileList::add(i64 index, const Mask& mask) {
  u32 changes = 0;
  u32 dirty_words = 0;
  for (const u32 word : mask) {
    changes += count_bits(word);
    dirty_words += word != 0 ? 1 : 0;
  }
  if (changes == 0) return;

  const u32 words = std::min(LIST_WORDS(changes), SUMMARY_WORDS + dirty_words);
  words_.resize(words_.size() + words);
  u32* summary = words_.data() + totals_.words;
  if (words == LIST_WORDS(changes)) {
    std::array<u16, 2 * (SUMMARY_WORDS + MASK_WORDS)> offsets;
    u16* next = offsets.data();
    for (int i = 0; i < MASK_WORDS; ++i) next = list_bits(mask[i], i * WORD_BITS, next);
    std::memcpy(summary, offsets.data(), changes * sizeof(u16));
  } else {
    std::copy_if(mask.begin(), mask.end(), summary + SUMMARY_WORDS, [](u32 word) { return word != 0; });
    for (int i = 0; i < MASK_WORDS; ++i) summary[i / WORD_BITS] |= (mask[i] != 0 ? 1U : 0U) << i % WORD_BITS;
  }

  // The closing entry already has this tile's starts.
  if (tiles_.empty()) tiles_.emplace_back();
  tiles_.back().index = index;
  totals_ += {1, words, changes, changes};
  tiles_.push_back({0, totals_.words, totals_.changes});
}

void TileList::store(const PatchData& patch, const Totals& start) const {
  if (tiles_.empty()) return;
  const bool is_last = start.dirty_tiles + totals_.dirty_tiles == patch.totals.dirty_tiles;
  std::transform(tiles_.begin(), is_last ? tiles_.end() : tiles_.end() - 1,
                 patch.dirty_tiles().data<DirtyTile>() + start.dirty_tiles, [&](const DirtyTile& tile) {
                   return DirtyTile{tile.index, start.words + tile.first_word,
                                    start.changes + tile.first_change};
                 });
  std::copy(words_.begin(), words_.end(), patch.words().data<u32>() + start.words);
}

}  // namespace voxpace::diff_detail
