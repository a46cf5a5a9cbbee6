#include "ops/diff/history/stored_delta.hpp"

#include <zstd.h>

#include <algorithm>
#include <new>
#include <utility>

#include "core/shape.hpp"
#include "ops/diff/dispatch.hpp"
#include "ops/diff/positions.hpp"

namespace voxpace::diff_detail {
namespace {

// A stroke must not wait for a compressor, and nothing is gained on a step that is a sliver of the volume.
constexpr i64 fewest_changes_to_compress = 64 * KiB;
constexpr i64 negligible_share = 200;
constexpr i64 sample_bytes = 16 * KiB;
constexpr i64 chunk_bytes = 256 * KiB;
constexpr int fastest_level = 1;

/// With room for the worst case and frames of our own, Zstandard can only fail for want of memory.
std::size_t checked(std::size_t size) {
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  return size;
}

std::vector<std::byte> compressed(const View& bytes) {
  const auto size = static_cast<std::size_t>(bytes.size());
  std::vector<std::byte> frame(ZSTD_compressBound(size));
  frame.resize(checked(ZSTD_compress(frame.data(), frame.size(), bytes.bytes(), size, fastest_level)));
  frame.shrink_to_fit();
  return frame;
}

/// A sample of the values tells noise, which would cross the bus for nothing, from labels.
bool is_worth_compressing(Job& job, const Delta& delta) {
  const i64 volume_bytes = element_count(delta.region.shape) * size_of(delta.dtype);
  if (delta.count < fewest_changes_to_compress || delta.nbytes() <= volume_bytes / negligible_share)
    return false;
  const View values = delta.values();
  const i64 start = std::max<i64>(values.size() - sample_bytes, 0) / 2;
  const Array sample = job.to_host(values.sliced(0, start, std::min(start + sample_bytes, values.size())));
  return std::ssize(compressed(sample)) <= sample.size() / 2;
}

/// Positions compress poorly, but the gaps between them repeat from row to row. These are their low bytes,
/// and then their high bytes.
Array allocate_gaps(const Delta& delta) { return {DType::uint8, {2, delta.totals.changes}}; }

/// Calls `visit(tile, low, high)` in parallel with each dirty tile's part of the gaps.
void for_each_tile(Job& job, const Delta& delta, const View& gaps,
                   FunctionRef<void(const DirtyTile*, u8*, u8*)> visit) {
  const DirtyTile* tiles = delta.dirty_tiles().data<DirtyTile>();
  const i64 count = delta.totals.dirty_tiles;
  job.parallel_for(ceil_div(count, tiles_per_task), 0, [&](i64 task, int) {
    for (i64 tile = task * tiles_per_task; tile < std::min(count, (task + 1) * tiles_per_task); ++tile) {
      u8* low = gaps.data<u8>() + tiles[tile].first_change;
      visit(tiles + tile, low, low + delta.totals.changes);
    }
  });
}

void find_gaps(Job& job, const Delta& delta, const View& gaps) {
  const u32* words = delta.words().data<u32>();
  for_each_tile(job, delta, gaps, [words](const DirtyTile* tile, u8* low, u8* high) {
    TileOffsets buffer;
    int previous = 0;
    for (const int offset : read_offsets(tile, words, buffer)) {
      const int gap = offset - std::exchange(previous, offset);
      *low++ = static_cast<u8>(gap);
      *high++ = static_cast<u8>(gap >> 8);
    }
  });
}

void restore_positions(Job& job, const Delta& delta, const View& gaps) {
  u32* words = delta.words().data<u32>();
  for_each_tile(job, delta, gaps, [words](const DirtyTile* tile, const u8* low, const u8* high) {
    const TileCounts counts{static_cast<u16>(tile[1].first_word - tile->first_word),
                            static_cast<u16>(tile[1].first_change - tile->first_change)};
    if (counts.words == 0) return;
    Mask mask{};
    for (u32 i = 0, offset = 0; i < counts.changes; ++i) {
      offset += high[i] << 8 | low[i];
      mask[offset / WORD_BITS] |= 1U << offset % WORD_BITS;
    }
    std::fill_n(words + tile->first_word, counts.words, 0);
    write_positions(mask, counts, words + tile->first_word);
  });
}

/// What becomes a frame each.
std::vector<View> chunks_of(const Delta& delta, const View& gaps) {
  std::vector<View> chunks;
  for (const View& part :
       {delta.dirty_tiles(), gaps.indexed(0, 0), gaps.indexed(0, 1), delta.values(), delta.run_flags()}) {
    for (i64 start = 0; start < part.size(); start += chunk_bytes) {
      chunks.push_back(part.sliced(0, start, std::min(start + chunk_bytes, part.size())));
    }
  }
  return chunks;
}

}  // namespace

StoredDelta::StoredDelta(Job& job, Delta delta, double share)
    : delta_(std::move(delta)), nbytes_(delta_.nbytes()) {
  if (!is_worth_compressing(job, delta_)) return;
  const Delta on_host = colocated(job, View(), delta_);
  const Array gaps = allocate_gaps(on_host);
  find_gaps(job, on_host, gaps);
  const std::vector<View> chunks = chunks_of(on_host, gaps);
  frames_.resize(chunks.size());
  job.parallel_for(std::ssize(chunks), share,
                   [&](i64 chunk, int) { frames_[chunk] = compressed(chunks[chunk]); });
  nbytes_ = 0;
  for (const auto& frame : frames_) nbytes_ += std::ssize(frame);
  delta_.storage = {};
}

Delta StoredDelta::decompress(Job& job) const {
  Delta delta = delta_;
  if (frames_.empty()) return delta;
  delta.storage = Array(DType::uint8, {delta.nbytes()});
  const Array gaps = allocate_gaps(delta);
  const std::vector<View> chunks = chunks_of(delta, gaps);
  job.parallel_for(std::ssize(chunks), 0, [&](i64 chunk, int) {
    checked(ZSTD_decompress(chunks[chunk].data(), static_cast<std::size_t>(chunks[chunk].size()),
                            frames_[chunk].data(), frames_[chunk].size()));
  });
  restore_positions(job, delta, gaps);
  return delta;
}

}  // namespace voxpace::diff_detail
