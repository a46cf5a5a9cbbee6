#include <algorithm>
#include <atomic>

#include "ops/diff/cpu/rows.hpp"
#include "ops/diff/history/delta.hpp"

namespace voxpace::diff_detail::cpu {
namespace {

/// Calls `visit(origin, offsets, xors)` for some of a delta's tiles, with runs written out. An XOR may be 0.
template <class T, class Visit>
void decode_tiles(const Delta& delta, i64 first, i64 end, const Visit& visit) {
  const DirtyTile* tiles = delta.dirty_tiles().data<DirtyTile>();
  const u32* words = delta.words().data<u32>();
  const T* all_values = delta.values().data<T>();
  const u8* run_flags = delta.run_flags().data<u8>();
  TileOffsets buffer;
  TileOffsets offsets;
  std::array<T, TILE_VOXELS> xors;
  for (i64 number = first; number < end; ++number) {
    const i64 origin = tiles[number].index * TILE_VOXELS;
    const T* values = all_values + tiles[number].first_change;
    const std::span<const u16> starts = read_offsets(tiles + number, words, buffer);
    if (run_flags[number] == 0) {
      visit(origin, starts, values);
      continue;
    }
    std::size_t count = 0;
    for (std::size_t run = 0; run < starts.size(); ++run) {
      if (values[run] == 0) continue;
      const std::size_t length = (run + 1 < starts.size() ? starts[run + 1] : +TILE_VOXELS) - starts[run];
      std::copy_n(every_offset.data() + starts[run], length, offsets.data() + count);
      std::fill_n(xors.data() + count, length, values[run]);
      count += length;
    }
    visit(origin, std::span<const u16>(offsets.data(), count), xors.data());
  }
}

/// The same for all of them, in parallel.
template <class Visit>
void for_each_tile(Job& job, const Delta& delta, double share, const Visit& visit) {
  // A stroke has few tiles, and each of its rows misses the cache, so even those are worth sharing out.
  constexpr i64 task_tiles = 8;
  const i64 tiles = delta.totals.dirty_tiles;
  visit_size(size_of(delta.dtype), [&]<class T>(T) {
    job.parallel_for(ceil_div(tiles, task_tiles), share, [&](i64 task, int) {
      decode_tiles<T>(delta, task * task_tiles, std::min(tiles, (task + 1) * task_tiles), visit);
    });
  });
}

template <class T>
std::array<T, TILE_VOXELS> gathered(const Rows& rows, i64 origin, std::span<const u16> offsets) {
  std::array<T, TILE_VOXELS> values;
  rows.gather(origin, offsets, reinterpret_cast<std::byte*>(values.data()));
  return values;
}

}  // namespace

void apply_delta(Job& job, const Delta& delta, const View& array, const View& second) {
  const Rows rows(array);
  const Rows second_rows(second);
  for_each_tile(job, delta, 0, [&](i64 origin, std::span<const u16> offsets, const auto* xors) {
    rows.toggle(origin, offsets, reinterpret_cast<const std::byte*>(xors));
    if (second.size() > 0) second_rows.toggle(origin, offsets, reinterpret_cast<const std::byte*>(xors));
  });
}

i64 count_differences(Job& job, const Delta& delta, const View& first, const View& second, double share) {
  const Rows first_rows(first);
  const Rows second_rows(second);
  std::atomic<i64> differences = 0;
  for_each_tile(job, delta, share, [&]<class T>(i64 origin, std::span<const u16> offsets, const T* xors) {
    const auto a = gathered<T>(first_rows, origin, offsets);
    const auto b = gathered<T>(second_rows, origin, offsets);
    u32 count = 0;
    for (std::size_t i = 0; i < offsets.size(); ++i) count += xors[i] != 0 && a[i] != b[i] ? 1 : 0;
    differences += count;
  });
  return differences;
}

void list_changes(const Delta& delta, const View& before, ChangeVisitor visit) {
  const Rows rows(before);
  visit_size(size_of(delta.dtype), [&]<class T>(T) {
    const auto list_tile = [&](i64 origin, std::span<const u16> offsets, const T* xors) {
      const auto old_values = gathered<T>(rows, origin, offsets);
      for (std::size_t i = 0; i < offsets.size(); ++i) {
        if (xors[i] == 0) continue;
        const T new_value = old_values[i] ^ xors[i];
        visit(origin + offsets[i], reinterpret_cast<const std::byte*>(&old_values[i]),
              reinterpret_cast<const std::byte*>(&new_value));
      }
    };
    decode_tiles<T>(delta, 0, delta.totals.dirty_tiles, list_tile);
  });
}

}  // namespace voxpace::diff_detail::cpu
