#pragma once

// The steps of `peaks`, for operations that go on from them. The arrays are not empty, and must fit the
// device.

#include <vector>

#include "ops/segment/peaks/plan.hpp"
#include "primitives/bit_mask.hpp"

namespace voxpace::peaks_detail {

/// The peaks as one row of bits, with a bit for each sample in C order. Nothing waits for the device.
BitMask mark_peaks(Job& job, const PeakPlan& plan, std::span<const View> inputs, double share);

/// The same as a dense int32 array on the job's device, in which the peaks are numbered from 1 in C order.
Array peak_markers(Job& job, const View& input, const PeakOptions& options, double share);

/// The coordinates in `shape` of the set bits of such a row. It waits for the device once, to count them.
Array list_marks(Job& job, const BitMask& marks, const Dims& shape, double share);

/// A row of `size` bits that are all 0.
BitMask no_marks(Job& job, i64 size);

BitMask mark_on_gpu(Job& job, const SearchedArray& array, double share);

// On the CPU, peaks are lists of places in any order.

std::vector<i64> find_on_cpu(Job& job, const SearchedArray& array, double share);

/// Samples that won their windows within parts of the array, and have not been compared with a floor.
struct LocalPeaks {
  /// Those whose windows lay wholly in their parts, and the others.
  std::vector<i64> whole_windows;
  std::vector<i64> cut_windows;
};

/// Those of them that are peaks of the whole array.
std::vector<i64> confirm_on_cpu(Job& job, const SearchedArray& array, const LocalPeaks& peaks, double share);

BitMask mark_places(Job& job, std::span<const i64> places, i64 size);

}  // namespace voxpace::peaks_detail
