#pragma once

// The CPU reduces each block of pixels on its own, and merges the blocks in order. So neither the number of
// threads nor their timing can change a rounding.

#include <algorithm>
#include <vector>

#include "ops/measure/labels/cpu/reduce_runs.hpp"
#include "ops/measure/labels/layout.hpp"

namespace voxpace::labels_detail {

/// Gives each label of one block a local row, numbered from 0 in order of arrival.
class BlockLabels {
 public:
  explicit BlockLabels(const Layout& layout) : layout_(layout) {}

  /// Splits a scanline into runs, and finds their local rows.
  void read(const Scanlines& scanlines, const Scanline& scanline) {
    const i64 bytes = size_of(layout_.keys.dtype());
    keys_ = {layout_.keys.bytes() + scanline.at[of_keys] * bytes, scanlines.step()[of_keys] * bytes};
    find_runs(keys_.first, bytes, keys_.bytes_per_pixel, scanline.length, runs_);
    for (i32 run = 0; run < runs_.count; ++run) local_rows_[run] = local_row_of_key_.insert(runs_.keys[run]);
  }

  // Of the last scanline
  const PrefetchStream& keys() const { return keys_; }
  const Runs& runs() const { return runs_; }
  const i32* local_rows() const { return local_rows_.data(); }

  i64 count() const { return std::ssize(local_row_of_key_.keys()); }

  std::vector<i32> global_rows() const {
    std::vector<i32> rows(local_row_of_key_.keys().size());
    std::ranges::transform(local_row_of_key_.keys(), rows.begin(),
                           [&](u64 key) { return layout_.labels.row_of(key); });
    return rows;
  }

 private:
  const Layout& layout_;
  KeyMap local_row_of_key_;
  PrefetchStream keys_{};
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

/// Calls `reduce(task)` for each task. That returns a part with a member `rows`, the global row of each local
/// one, and at most `part_bytes` long. Then calls `merge(part, local_row)` for each of those; for any one
/// global row, in the order of the tasks.
template <class Reduce, class Merge>
void reduce_in_order(Job& job, i64 tasks, i64 rows, i64 part_bytes, double share, Reduce reduce,
                     Merge merge) {
  constexpr i64 most_tasks_per_thread = 64;
  constexpr i64 memory_per_thread = 32 * MiB;
  const i64 threads = job.threads();
  const i64 wave = threads * std::clamp<i64>(memory_per_thread / part_bytes, 1, most_tasks_per_thread);
  for (i64 first = 0; first < tasks; first += wave) {
    const i64 count = std::min(wave, tasks - first);
    std::vector<std::invoke_result_t<Reduce, i64>> parts(static_cast<std::size_t>(count));
    job.parallel_for(count, share * static_cast<double>(count) / static_cast<double>(tasks),
                     [&](i64 index, int) { parts[index] = reduce(first + index); });

    const i64 rows_per_band = ceil_div(rows, count == 1 ? 1 : threads);
    job.parallel_for(ceil_div(rows, rows_per_band), 0, [&](i64 band, int) {
      for (const auto& part : parts) {
        for (i64 local_row = 0; local_row < std::ssize(part.rows); ++local_row) {
          const i64 in_band = part.rows[local_row] - band * rows_per_band;
          if (in_band >= 0 && in_band < rows_per_band) merge(part, local_row);
        }
      }
    });
  }
}

}  // namespace voxpace::labels_detail
