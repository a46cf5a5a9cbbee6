#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

#include "ops/diff/cpu/masks.hpp"
#include "ops/diff/cpu/rows.hpp"
#include "ops/diff/dispatch.hpp"

namespace voxpace::diff_detail::cpu {
namespace {

using TileVisitor = FunctionRef<void(i64 origin, std::span<const u16> offsets, i64 first_change)>;

void for_each_tile(const DirtyTile* tiles, i64 count, const u32* words, TileVisitor visit) {
  TileOffsets buffer;
  for (const DirtyTile* tile = tiles; tile != tiles + count; ++tile) {
    visit(tile->index * TILE_VOXELS, read_offsets(tile, words, buffer), tile->first_change);
  }
}

/// Calls `visit` for the dirty tiles of a patch, in parallel.
void for_each_tile(Job& job, const PatchData& patch, double share, TileVisitor visit) {
  const DirtyTile* tiles = patch.dirty_tiles().data<DirtyTile>();
  const u32* words = patch.words().data<u32>();
  const i64 count = patch.totals.dirty_tiles;
  job.parallel_for(ceil_div(count, tiles_per_task), share, [&](i64 task, int) {
    const i64 first = task * tiles_per_task;
    for_each_tile(tiles + first, std::min(tiles_per_task, count - first), words, visit);
  });
}

class HostComparison final : public Comparison {
 public:
  HostComparison(Job& job, Array before, Array after, double share)
      : job_(job),
        before_(std::move(before)),
        after_(std::move(after)),
        old_rows_(before_),
        new_rows_(after_),
        voxel_bytes_(size_of(after_.dtype())) {
    const i64 tiles = ceil_div(after_.size(), TILE_VOXELS);
    parts_.resize(static_cast<std::size_t>(ceil_div(tiles, tiles_per_task)));
    job.parallel_for(std::ssize(parts_), share, [&](i64 task, int) {
      compare_tiles(task * tiles_per_task, std::min(tiles, (task + 1) * tiles_per_task), parts_[task].list);
    });
    std::erase_if(parts_, [](const TaskTiles& part) { return part.list.totals().changes == 0; });
    for (TaskTiles& part : parts_) {
      part.start = totals_;
      totals_ += part.list.totals();
    }
  }

  void list(const Region& region, const ChangesView& out, double share) const override {
    const Rows index_rows(after_.shape(), region.index_strides());
    const i64 first_index = region.first_index();
    job_.parallel_for(std::ssize(parts_), share, [&](i64 task, int) {
      collect(parts_[task], out.old_values, out.new_values,
              [&](i64 origin, std::span<const u16> offsets, i64 change) {
                index_rows.flat_indices(origin, offsets, first_index, out.indices.data<i64>() + change);
              });
    });
  }

  void record(const PatchData& patch, double share) const override {
    const View old_values = patch.values(Side::old_values);
    const View new_values = patch.values(Side::new_values);
    job_.parallel_for(std::ssize(parts_), share, [&](i64 task, int) {
      parts_[task].list.store(patch, parts_[task].start);
      collect(parts_[task], old_values, new_values, [](i64, std::span<const u16>, i64) {});
    });
  }

 private:
  /// What one task found, and the totals of those before it.
  struct TaskTiles {
    TileList list;
    Totals start;
  };

  void compare_tiles(i64 first, i64 end, TileList& list) const {
    TileBuffer old_buffer;
    TileBuffer new_buffer;
    Mask mask{};
    for (i64 tile = first; tile < end; ++tile) {
      const i64 origin = tile * TILE_VOXELS;
      if (old_rows_.has_same_bytes(new_rows_, origin)) continue;
      find_mask(old_rows_.whole_tile(origin, old_buffer.data()),
                new_rows_.whole_tile(origin, new_buffer.data()), voxel_bytes_, mask);
      list.add(tile, mask);
    }
  }

  /// Gathers a part's values, and shows each of its tiles to `visit`.
  void collect(const TaskTiles& part, const View& old_values, const View& new_values,
               TileVisitor visit) const {
    for_each_tile(part.list.tiles(), part.list.totals().dirty_tiles, part.list.words(),
                  [&](i64 origin, std::span<const u16> offsets, i64 first_change) {
                    const i64 change = part.start.changes + first_change;
                    visit(origin, offsets, change);
                    if (old_values.size() == 0) return;
                    old_rows_.gather(origin, offsets, old_values.data() + change * voxel_bytes_);
                    new_rows_.gather(origin, offsets, new_values.data() + change * voxel_bytes_);
                  });
  }

  Job& job_;
  Array before_;
  Array after_;
  Rows old_rows_;
  Rows new_rows_;
  i64 voxel_bytes_;
  std::vector<TaskTiles> parts_;
};

}  // namespace

std::unique_ptr<Comparison> compare(Job& job, const Array& before, const Array& after, double share) {
  return std::make_unique<HostComparison>(job, before, after, share);
}

i64 count_mismatches(Job& job, const View& array, const PatchData& patch, Side side, double share) {
  const Rows rows(array);
  const std::byte* values = patch.values(side).data();
  const auto voxel_bytes = static_cast<std::size_t>(size_of(patch.dtype));
  std::atomic<i64> mismatches = 0;
  for_each_tile(job, patch, share, [&](i64 origin, std::span<const u16> offsets, i64 first_change) {
    TileBuffer found;
    rows.gather(origin, offsets, found.data());
    const std::byte* expected = values + first_change * voxel_bytes;
    const std::size_t bytes = offsets.size() * voxel_bytes;
    if (std::memcmp(found.data(), expected, bytes) == 0) return;
    i64 wrong = 0;
    for (std::size_t at = 0; at < bytes; at += voxel_bytes) {
      if (std::memcmp(found.data() + at, expected + at, voxel_bytes) != 0) ++wrong;
    }
    mismatches += wrong;
  });
  return mismatches;
}

void write_values(Job& job, const View& array, const PatchData& patch, Side side) {
  const Rows rows(array);
  const std::byte* values = patch.values(side).data();
  for_each_tile(job, patch, 0, [&](i64 origin, std::span<const u16> offsets, i64 first_change) {
    rows.scatter(origin, offsets, values + first_change * size_of(patch.dtype));
  });
}

Array gather_values(Job& job, const View& array, const PatchData& patch, double share) {
  const Rows rows(array);
  Array values(patch.dtype, {patch.totals.changes});
  for_each_tile(job, patch, share, [&](i64 origin, std::span<const u16> offsets, i64 first_change) {
    rows.gather(origin, offsets, values.data() + first_change * size_of(patch.dtype));
  });
  return values;
}

Array list_indices(Job& job, const PatchData& patch, double share) {
  const Rows rows(patch.region.extents(), patch.region.index_strides());
  const i64 first_index = patch.region.first_index();
  Array indices(DType::int64, {patch.totals.changes});
  for_each_tile(job, patch, share, [&](i64 origin, std::span<const u16> offsets, i64 first_change) {
    rows.flat_indices(origin, offsets, first_index, indices.data<i64>() + first_change);
  });
  return indices;
}

}  // namespace voxpace::diff_detail::cpu
