#pragma once

// The CPU's vector loops, each over one scanline.

#include <hwy/cache_control.h>

#include <cstdint>

#include "ops/measure/labels/cpu/runs.hpp"
#include "ops/measure/labels/statistics/records.hpp"

namespace voxpace::labels_detail {

/// A scanline of the values. Steps count elements.
struct ScanlineValues {
  DType dtype;
  const std::byte* first;
  i64 step;
  i32 length;
  i64 plane_step;
  i64 planes;
};

/// The most float64 that any vector holds.
inline constexpr i32 widest_vector = 8;

/// Room for a scanline as float64, and for a vector that reads past its end.
using Float64Line = std::array<f64, longest_scanline + widest_vector>;

/// Converts the first plane.
void to_float64(const ScanlineValues& samples, Float64Line& converted);

/// If a run holds NaN or an infinity, `shifted.second` is not finite, and the rest means nothing.
struct RunSummary {
  f64 sum;
  ShiftedSums shifted;
  f64 least;
  f64 greatest;
};

/// The address is only a hint, so it may be anywhere.
inline void prefetch(const void* base, i64 offset) {
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(base) + static_cast<u64>(offset);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic would have to stay inside the array
  hwy::Prefetch(reinterpret_cast<const char*>(address));
}

/// Where a scanline of keys or values lies.
struct PrefetchStream {
  const std::byte* first;
  i64 bytes_per_pixel;

  /// Asks for what lies a scanline beyond a pixel.
  void prefetch_after(i32 pixel) const { prefetch(first, (pixel + longest_scanline) * bytes_per_pixel); }
};

/// Meanwhile, what follows in the streams is prefetched.
void summarise_runs(const Float64Line& values, const Runs& runs, const std::array<PrefetchStream, 2>& streams,
                    RunSummary* summaries);

/// Adds the sum of run i in plane p to `sums[local_rows[i] * planes + p]`. There are at most longest_scanline
/// planes.
void add_runs(const ScanlineValues& samples, const Runs& runs, const i32* local_rows, NanPolicy nan,
              f64* sums);

}  // namespace voxpace::labels_detail
