#pragma once

// The flow at one size of the frames, step by step.

#include <optional>

#include "ops/flow/solver/belief_propagation.hpp"
#include "ops/flow/solver/matching.hpp"

namespace voxpace::flow_detail {

/// A dense int32 host image of each pixel's segment. Every segment has a pixel.
struct Segmentation {
  Array image;
  i64 segments;
};

/// Square cells, numbered in C order.
Segmentation grid_of_cells(Job& job, i64 height, i64 width, i64 cell);

/// Two frames at one size, and the segments of the first.
struct Level {
  Level(Job& job, const ImagePair& images, Segmentation segmentation, i64 margin, f32 motion_limit);

  ImagePair textures;
  /// Of the first texture, and never 0.
  f32 contrast;
  Segmentation rows;
  i64 border;
  Segments segments;
  Graph graph;
  /// Each segment's pixels inside the margin, times the channels.
  std::vector<f32> samples;
  /// No component of a vector may exceed this.
  f32 limit;
};

/// Each segment's best displacement up to `radius`. Every whole one is tried, on the job's device.
std::vector<Motion> search(Job& job, const Level& level, i64 radius, double share);

/// What matching well means for one pair of frames.
struct Tolerance {
  /// The typical residual of a right match.
  f32 noise;
  /// See outlier_slope.
  f32 knee;
  /// See propagate_beliefs.
  f32 smoothness;
};

/// Improves the vectors by Gauss-Newton steps on all segments at once.
void refine(Job& job, const Level& level, const Tolerance& tolerance, std::vector<Motion>& motions);

struct Solution {
  std::vector<Motion> motions;
  /// What the search found, before any smoothing between neighbours.
  std::vector<Motion> minima;
  /// Each pixel's segment.
  Array rows;
};

/// Chooses among each segment's minimum, the motion found at half the size, if any, and its neighbours'
/// choices.
Solution solve(Job& job, const Level& level, std::vector<Motion> minima,
               const std::optional<Solution>& coarser, double share);

/// Whether each segment's own pixels confirm its vector. `image` is the first frame, unfiltered.
Array find_confident(Job& job, const Level& level, const PaddedImage& image, const Solution& solution);

}  // namespace voxpace::flow_detail
