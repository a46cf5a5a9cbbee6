#pragma once

// The CPU reduces each chunk of pixels on its own, and merges the chunks in order. So neither the number of
// threads nor their timing can change a rounding.

#include <algorithm>
#include <vector>

#include "ops/measure/labels/cpu/reduce_runs.hpp"
#include "ops/measure/labels/layout.hpp"

namespace voxpace::labels_detail {

/// Gives the labels of one chunk slots, numbered from 0 in order of arrival.
class ChunkLabels {
 public:
  explicit ChunkLabels(const Scene& scene) : scene_(scene) {}

  /// Splits a piece into runs, and finds their slots.
  void read(const Pieces& pieces, const Piece& piece) {
    const i64 bytes = size_of(scene_.keys.dtype());
    keys_ = {scene_.keys.bytes() + piece.at[of_keys] * bytes, pieces.step()[of_keys] * bytes};
    find_runs(keys_.first, bytes, keys_.bytes_per_pixel, piece.length, runs_);
    for (i32 run = 0; run < runs_.count; ++run) slots_[run] = slot_of_key_.insert(runs_.keys[run]);
  }

  // Of the last piece
  const Stream& keys() const { return keys_; }
  const Runs& runs() const { return runs_; }
  const i32* slots() const { return slots_.data(); }

  i64 slot_count() const { return std::ssize(slot_of_key_.keys()); }

  std::vector<i32> row_of_each_slot() const {
    std::vector<i32> rows(slot_of_key_.keys().size());
    std::ranges::transform(slot_of_key_.keys(), rows.begin(),
                           [&](u64 key) { return scene_.labels.row_of(key); });
    return rows;
  }

 private:
  const Scene& scene_;
  KeyMap slot_of_key_;
  Stream keys_{};
  Runs runs_;
  std::array<i32, longest_piece> slots_;
};

inline Samples samples_of(const Scene& scene, const Pieces& pieces, const Piece& piece, i64 first_plane,
                          i64 planes) {
  const DType dtype = scene.values.dtype();
  return {.dtype = dtype,
          .first = scene.values.bytes() +
                   (piece.at[of_values] + first_plane * scene.plane_stride) * size_of(dtype),
          .step = pieces.step()[of_values],
          .length = piece.length,
          .plane_step = scene.plane_stride,
          .planes = planes};
}

/// Calls `reduce(task)` for each task. That returns a part with a member `rows`, the row of each of its
/// slots, and at most `part_bytes` long. Then calls `merge(part, slot)` for each; for one row, in the order
/// of tasks.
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
        for (i64 slot = 0; slot < std::ssize(part.rows); ++slot) {
          const i64 in_band = part.rows[slot] - band * rows_per_band;
          if (in_band >= 0 && in_band < rows_per_band) merge(part, slot);
        }
      }
    });
  }
}

}  // namespace voxpace::labels_detail
