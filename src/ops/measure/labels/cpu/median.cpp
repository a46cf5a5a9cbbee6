#include <algorithm>
#include <atomic>

#include "ops/measure/labels/cpu/blocks.hpp"
#include "ops/measure/labels/passes.hpp"
#include "ops/measure/labels/values.hpp"

namespace voxpace::labels_detail {
namespace {

constexpr i64 block_pixels = 1 << 18;

void count_run(const MedianRound& round, std::span<const u64> orders, i64 cell, u64* bins, bool are_shared) {
  for (i64 middle = cell * MIDDLES; middle < (cell + 1) * MIDDLES; ++middle) {
    const auto [low, width, shift] = round.brackets[middle];
    if (width == 0 || owner_of(round.brackets, middle) != middle) continue;
    u64* const histogram = bins + (middle << round.bin_bits);
    for (const u64 order : orders) {
      if (order - low > width) continue;
      u64& bin = histogram[(order - low) >> shift];
      are_shared ? std::atomic_ref(bin).fetch_add(1, std::memory_order_relaxed) : bin++;
    }
  }
}

}  // namespace

Array histograms_on_cpu(Job& job, const Layout& layout, const MedianRound& round) {
  // Threads get histograms of their own as far as there is room.
  const i64 copies = std::clamp<i64>(4 * ample_median_bins / round.bin_count(), 1, job.threads());
  const Array bins = job.allocate_zeros(DType::uint64, {copies, round.bin_count()});
  const Scanlines scanlines(layout.pixels_without_positions(), block_pixels);
  const i64 key_bytes = size_of(layout.keys.dtype());
  job.parallel_for(scanlines.blocks() * layout.planes, round.share, [&](i64 task, int worker) {
    const i64 plane = task % layout.planes;
    u64* const mine = bins.data<u64>() + worker % copies * round.bin_count();
    Runs runs;
    scanlines.for_each_in(task / layout.planes, [&](const Scanline& scanline) {
      find_runs(layout.keys.bytes() + scanline.at[of_keys] * key_bytes, key_bytes,
                scanlines.step()[of_keys] * key_bytes, scanline.length, runs);
      const ScanlineValues samples = values_of(layout, scanlines, scanline, plane, 1);
      std::array<u64, longest_scanline> orders;
      visit_stored(samples.dtype, [&]<class T>(T) {
        using Promoted = std::conditional_t<sizeof(T) < 4, i32, T>;
        for (i32 i = 0; i < scanline.length; ++i)
          orders[i] =
              ordered_bits<Promoted>(number_in(reinterpret_cast<const T*>(samples.first)[i * samples.step]));
      });
      for (i32 run = 0; run < runs.count; ++run) {
        count_run(round, std::span(&orders[runs.starts[run]], runs.starts[run + 1] - runs.starts[run]),
                  layout.labels.row_of(runs.keys[run]) * layout.planes + plane, mine, copies < job.threads());
      }
    });
  });
  return bins;
}

}  // namespace voxpace::labels_detail
