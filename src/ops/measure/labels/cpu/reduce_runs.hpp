#pragma once

// The CPU's vector loops, each over one piece of a line.

#include "ops/measure/labels/cpu/runs.hpp"
#include "ops/measure/labels/statistics/records.hpp"

namespace voxpace::labels_detail {

/// A piece of the values. Steps count elements.
struct Samples {
  DType dtype;
  const std::byte* first;
  i64 step;
  i32 length;
  i64 plane_step;
  i64 planes;
};

/// The most float64 that any vector holds.
inline constexpr i32 widest_vector = 8;

/// Room for a piece as float64, and for a vector that reads past its end.
using Widened = std::array<f64, longest_piece + widest_vector>;

/// Converts the first plane.
void widen(const Samples& samples, Widened& widened);

/// If a run holds NaN or an infinity, `powers.second` is not finite, and the rest means nothing.
struct RunSummary {
  f64 sum;
  Powers powers;
  f64 least;
  f64 greatest;
};

/// Where a piece of keys or values lies.
struct Stream {
  const std::byte* first;
  i64 bytes_per_pixel;
};

/// Meanwhile, what follows in the streams is prefetched.
void summarise_runs(const Widened& values, const Runs& runs, const std::array<Stream, 2>& streams,
                    RunSummary* summaries);

/// Adds the sum of run i in plane p to `sums[slots[i] * planes + p]`. There are at most longest_piece planes.
void add_runs(const Samples& samples, const Runs& runs, const i32* slots, NanPolicy nan, f64* sums);

}  // namespace voxpace::labels_detail
