#include "ops/diff/positions.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <utility>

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

/// Lists the bits of a mask. `word_at(i)` is called, in order, for each word that the summary marks.
template <class WordAt>
void list_offsets(const u32* summary, const WordAt& word_at, u16* next) {
  for (int part = 0; part < SUMMARY_WORDS; ++part) {
    for (u32 left = summary[part]; left != 0; left &= left - 1) {
      const int word = part * WORD_BITS + std::countr_zero(left);
      next = list_bits(word_at(word), word * WORD_BITS, next);
    }
  }
}

/// Unlike std::popcount on a baseline x86, this needs no call, so a loop over it is vectorised.
constexpr u32 count_bits(u32 word) {
  word -= word >> 1 & 0x55555555;
  word = (word & 0x33333333) + (word >> 2 & 0x33333333);
  return ((word + (word >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

}  // namespace

constexpr TileOffsets every_offset = [] {
  TileOffsets offsets{};
  std::iota(offsets.begin(), offsets.end(), u16{0});
  return offsets;
}();

std::span<const u16> read_offsets(const DirtyTile* tile, const u32* words, TileOffsets& buffer) {
  const i64 changes = tile[1].first_change - tile->first_change;
  const i64 stored_words = tile[1].first_word - tile->first_word;
  if (changes == TILE_VOXELS || stored_words == 0) {
    return std::span(every_offset).first(static_cast<std::size_t>(changes));
  }
  const u32* stored = words + tile->first_word;
  const auto offsets = std::span(buffer).first(static_cast<std::size_t>(changes));
  if (stored_words == LIST_WORDS(changes)) {
    std::memcpy(offsets.data(), stored, offsets.size_bytes());
  } else {
    const u32* word = stored + SUMMARY_WORDS;
    list_offsets(stored, [&](int) { return *word++; }, offsets.data());
  }
  return offsets;
}

TileCounts counts_of(const Mask& mask) {
  u32 changes = 0;
  u32 dirty_words = 0;
  for (const u32 word : mask) {
    changes += count_bits(word);
    dirty_words += word != 0 ? 1 : 0;
  }
  return {static_cast<u16>(std::min(LIST_WORDS(changes), SUMMARY_WORDS + dirty_words)),
          static_cast<u16>(changes)};
}

void write_positions(const Mask& mask, TileCounts counts, u32* words) {
  std::array<u32, SUMMARY_WORDS> summary{};
  for (int part = 0; part < SUMMARY_WORDS; ++part) {
    u32 bits = 0;
    for (int bit = 0; bit < WORD_BITS; ++bit) bits |= (mask[part * WORD_BITS + bit] != 0 ? 1U : 0U) << bit;
    summary[part] = bits;
  }

  if (counts.words == LIST_WORDS(counts.changes)) {
    TileOffsets offsets;
    list_offsets(summary.data(), [&](int word) { return mask[word]; }, offsets.data());
    std::memcpy(words, offsets.data(), counts.changes * sizeof(u16));
  } else {
    words = std::copy(summary.begin(), summary.end(), words);
    std::copy_if(mask.begin(), mask.end(), words, [](u32 word) { return word != 0; });
  }
}

void TileList::add(i64 index, const Mask& mask) {
  const TileCounts counts = counts_of(mask);
  if (counts.changes == 0) return;
  words_.resize(words_.size() + counts.words);
  write_positions(mask, counts, words_.data() + totals_.words);
  append(index, counts.words, counts.changes);
}

void TileList::append(i64 index, i64 words, i64 changes) {
  // The closing entry already has this tile's starts.
  if (tiles_.empty()) tiles_.emplace_back();
  tiles_.back().index = index;
  totals_ += {1, words, changes, changes};
  tiles_.push_back({0, totals_.words, totals_.changes});
}

void TileList::store(const TileData& target, const Totals& start) const {
  if (tiles_.empty()) return;
  const bool is_last = start.dirty_tiles + totals_.dirty_tiles == target.totals.dirty_tiles;
  std::transform(tiles_.begin(), is_last ? tiles_.end() : tiles_.end() - 1,
                 target.dirty_tiles().data<DirtyTile>() + start.dirty_tiles, [&](const DirtyTile& tile) {
                   return DirtyTile{tile.index, start.words + tile.first_word,
                                    start.changes + tile.first_change};
                 });
  std::copy(words_.begin(), words_.end(), target.words().data<u32>() + start.words);
}

void TileList::start_patch(PatchData& patch) const {
  patch.totals = totals_;
  patch.storage = Array(DType::uint8, {patch.nbytes()});
  store(patch, no_tiles);
}

void TileMarker::mark(i64 start, i64 end) {
  while (start < end) {
    if (start / TILE_VOXELS != tile_) {
      list_.add(tile_, std::exchange(mask_, {}));
      tile_ = start / TILE_VOXELS;
    }
    const i64 first_bit = start % WORD_BITS;
    const i64 bits = std::min(WORD_BITS - first_bit, end - start);
    mask_[start % TILE_VOXELS / WORD_BITS] |= ~u32{0} >> (WORD_BITS - bits) << first_bit;
    start += bits;
  }
}

TileList TileMarker::finish() && {
  list_.add(tile_, mask_);
  return std::move(list_);
}

}  // namespace voxpace::diff_detail
