#pragma once

// The CPU reduces each block of pixels on its own, and merges the blocks in order. So neither the number of
// threads nor their timing can change a rounding.

#include <algorithm>
#include <memory>
#include <numeric>
#include <vector>

#include "ops/measure/labels/cpu/key_bands.hpp"
#include "ops/measure/labels/cpu/reduce_runs.hpp"
#include "ops/measure/labels/layout.hpp"

namespace voxpace::labels_detail {

/// Blocks grow with the labels, as each may meet them all and must then merge them all. In one this small,
/// float64 adds 32-bit integers exactly.
inline i64 block_pixels_for(i64 rows) {
  constexpr i64 pixels_per_row = 8;
  return std::clamp<i64>(rows * pixels_per_row, 1 << 18, 1 << 20);
}

/// Gives each label of one block a local row, numbered from 0 in order of arrival.
class BlockLabels {
 public:
  explicit BlockLabels(const PreparedLabels& labels)
      : labels_(labels), local_row_of_key_(KeyMap::small_keys_for(labels.keys().size())) {}

  /// Makes the local rows the global ones, for records so small that all are cheaper than a numbering.
  void take_all_rows() { has_all_rows_ = true; }

  /// Splits a scanline into runs, and finds their local rows. `keys` are the labels' or part of them, and the
  /// first operand of the scanlines.
  void read(const View& keys, const Scanlines& scanlines, const Scanline& scanline) {
    const i64 bytes = size_of(keys.dtype());
    keys_ = {keys.bytes() + scanline.at[of_keys] * bytes, scanlines.step()[of_keys] * bytes};
    bands_.find_runs_in(keys, scanlines, scanline, runs_);
    has_all_rows_ ? labels_.rows_of(runs_.all_keys(), local_rows_.data())
                  : local_row_of_key_.insert_all(runs_.all_keys(), local_rows_.data());
  }

  // Of the last scanline
  const PrefetchStream& keys() const { return keys_; }
  const Runs& runs() const { return runs_; }
  const i32* local_rows() const { return local_rows_.data(); }

  i64 count() const { return has_all_rows_ ? labels_.count() : std::ssize(local_row_of_key_.keys()); }

  /// Gives the global row of each local one, and makes ready for another block.
  std::vector<i32> end_block() {
    std::vector<i32> rows(static_cast<std::size_t>(count()));
    has_all_rows_ ? std::iota(rows.begin(), rows.end(), 0)
                  : labels_.rows_of(local_row_of_key_.keys(), rows.data());
    local_row_of_key_.clear();
    return rows;
  }

 private:
  const PreparedLabels& labels_;
  bool has_all_rows_ = false;
  KeyMap local_row_of_key_;
  PrefetchStream keys_{};
  KeyBands bands_;
  Runs runs_;
  std::array<i32, longest_scanline> local_rows_;
};

inline ScanlineValues values_of(const Layout& layout, const Scanlines& scanlines, const Scanline& scanline,
                                i64 first_plane, i64 planes) {
  const DType dtype = layout.values.dtype();
  return {.dtype = dtype,
          .first = layout.values.bytes() +
                   (scanline.at[of_values] + first_plane * layout.plane_stride) * size_of(dtype),
          .step = scanlines.step()[of_values],
          .length = scanline.length,
          .plane_step = layout.plane_stride,
          .planes = planes};
}

/// Calls `reduce(task, block_labels, part)` for each task, with a part that an earlier task may have used,
/// and that grows to at most `part_bytes`. Then calls `merge(part, local_row, row)` for each of its rows; for
/// any one row, in the order of the tasks.
template <class Part, class Reduce, class Merge>
void reduce_in_order(Job& job, const PreparedLabels& labels, i64 tasks, i64 part_bytes, double share,
                     Reduce reduce, Merge merge) {
  constexpr i64 most_tasks_per_thread = 64;
  constexpr i64 memory_per_thread = 32 * MiB;
  const i64 threads = job.threads();
  // One thread has no others to wait for, and so merges each part while that is in its cache.
  const i64 wave =
      threads == 1 ? 1 : threads * std::clamp<i64>(memory_per_thread / part_bytes, 1, most_tasks_per_thread);
  std::vector<std::unique_ptr<BlockLabels>> workers(static_cast<std::size_t>(threads));
  std::vector<Part> parts(static_cast<std::size_t>(std::min(wave, tasks)));
  std::vector<std::vector<i32>> rows(parts.size());
  for (i64 first = 0; first < tasks; first += wave) {
    const i64 count = std::min(wave, tasks - first);
    job.parallel_for(count, share * static_cast<double>(count) / static_cast<double>(tasks),
                     [&](i64 index, int worker) {
                       if (!workers[worker]) workers[worker] = std::make_unique<BlockLabels>(labels);
                       reduce(first + index, *workers[worker], parts[index]);
                       rows[index] = workers[worker]->end_block();
                     });

    const i64 rows_per_band = ceil_div(labels.count(), count == 1 ? 1 : threads);
    job.parallel_for(ceil_div(labels.count(), rows_per_band), 0, [&](i64 band, int) {
      for (i64 index = 0; index < count; ++index) {
        for (i64 local_row = 0; const i64 row : rows[index]) {
          const i64 in_band = row - band * rows_per_band;
          if (in_band >= 0 && in_band < rows_per_band) merge(parts[index], local_row, row);
          ++local_row;
        }
      }
    });
  }
}

}  // namespace voxpace::labels_detail
