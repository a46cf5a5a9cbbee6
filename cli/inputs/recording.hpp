#pragma once

// Spectra from a file, and their search in windows.

#include <functional>
#include <optional>
#include <vector>

#include "cli/command.hpp"
#include "voxpace/gaussfit.hpp"

namespace voxpace::cli {

struct Recording {
  /// A filterbank's IFs, or an array's leading axes.
  i64 batches = 0;
  i64 spectra = 0;
  i64 bins = 0;
  DType dtype = DType::uint8;
  std::optional<double> first_mhz = {};
  std::optional<double> step_mhz = {};
  std::optional<double> step_seconds = {};
  /// Takes the first spectrum, the spectra, the first bin and the bins. Returns (batches, spectra, bins).
  std::function<Array(i64, i64, i64, i64)> read = {};
};

/// An array, or a filterbank file, which is read only as it is needed. `spectra` keeps only the first so
/// many.
Recording open_recording(const Path& path, std::optional<i64> spectra);

/// Windows of `length` co-added points that overlap by half. The last one ends with the recording.
struct Windows {
  i64 points = 0;
  i64 length = 0;

  i64 step() const { return length / 2; }
  i64 count() const { return points == length ? 1 : ceil_div(points - length, step()) + 1; }
  i64 start(i64 window) const { return std::min(window * step(), points - length); }
};

/// Unless a length is asked for, a recording that one search can take is one window.
Windows plan_windows(const Recording& recording, const GaussFitOptions& options, std::optional<i64> length);

/// A fit whose offset counts from the start of the recording.
struct WindowFit : PulseFit {
  i64 window_start = 0;
};

/// What a test ranks fits by: z, or the score.
double merit_of(const PulseFit& fit, GaussFitTest test);

struct RecordingSearch {
  /// Sorted by batch, bin and offset. Of fits that overlapping windows share, the one of most merit stays.
  std::vector<WindowFit> fits;
  std::optional<WindowFit> best;
  /// Once for each window.
  i64 skipped_bins = 0;
  double spectra_per_point = 0;
};

/// Reads about `block_bytes` at a time.
RecordingSearch search_recording(const Context& context, const Recording& recording, const Windows& windows,
                                 GaussFitOptions options, i64 block_bytes);

}  // namespace voxpace::cli
