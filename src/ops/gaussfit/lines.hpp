#pragma once

// A line is one bin of one spectrogram, followed through time. Co-adding turns its powers into points.

#include "core/axes.hpp"
#include "runtime/job.hpp"

namespace voxpace::gaussfit_detail {

/// Some consecutive lines of an array on the job's device.
struct Lines {
  /// All the lines of `power[..., time, bin]`, which must be aligned.
  static Lines of(const View& power, i64 rebin);

  View data;
  /// Every axis but time. Strides are in elements.
  Axes axes;
  i64 time_stride = 0;
  /// A line has `length` points, each the sum of `rebin` powers.
  i64 length = 0;
  i64 rebin = 1;
  i64 first = 0;
  i64 count = 0;
};

/// The most lines that one call of coadd_on_cpu takes.
inline constexpr i64 most_tile_lines = 512;

/// Both turn lines into float32 points, with a row for each time. Each line is in a unit of its own, and one
/// with a negative power gets a negative point.
void coadd_on_cpu(const Lines& lines, f32* points, i64 pitch);
/// If there is a `line_list` on the device, it gives the numbers of the `lines.count` lines.
Array coadd_on_gpu(Job& job, Lines lines, double share, View line_list = {});

[[noreturn]] void fail_for_negative_power(i64 bin);

}  // namespace voxpace::gaussfit_detail
