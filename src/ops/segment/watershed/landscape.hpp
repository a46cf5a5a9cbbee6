#pragma once

// What both kinds of device know of one call.
//
// Each lowers the samples' costs tile by tile until none changes. Then every sample points to its cheapest
// neighbour, its parent, and takes the label of the marker that its parents lead to.

#include <vector>

#include "primitives/sort_key.hpp"
#include "runtime/job.hpp"

namespace voxpace::watershed_detail {

#include "ops/segment/watershed/grid.h"

/// Indices and counts of steps are 32 bits.
inline constexpr i64 most_samples = UNREACHED - 1;

/// Dense arrays of one shape and memory order, which the job holds.
struct Landscape {
  View image;
  View markers;
  /// Of one byte a sample, or empty.
  View mask;
  View out;
  /// The axes from the slowest in memory to the fastest, and those of one image.
  Dims order;
  Dims axes;
  i64 connectivity;
  Encoding encoding;
};

Encoding encoding_of(DType dtype, bool descending);

struct Tiling {
  /// A tile has at most 2^`bits` samples.
  Tiling(const Landscape& landscape, int bits);

  Grid grid{};
  int rank = 0;
  i64 tiles = 1;
  i64 colours = 1;
  /// In C order, which decides ties.
  std::vector<Neighbour> neighbours;
};

void flood_on_cpu(Job& job, const Landscape& landscape);
void flood_on_gpu(Job& job, const Landscape& landscape);
/// Starts to compile for a later call on a GPU, with a connectivity of 1 along `rank` axes longer than 1.
void prepare_flood(Job& job, DType image, DType label, int rank);

/// The share of progress for each in turn of an unknown number of rounds.
class RoundShares {
 public:
  double next() {
    const double share = left_ / (rounds_++ + 2);
    left_ -= share;
    return share;
  }

 private:
  double left_ = 1;
  double rounds_ = 0;
};

}  // namespace voxpace::watershed_detail
