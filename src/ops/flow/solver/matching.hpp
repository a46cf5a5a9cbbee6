#pragma once

// Compares runs of one image with the other at a sub-pixel displacement, by bilinear interpolation.
// Pixels that it takes out of the frame, or that lie next to an edge, are left out.

#include "ops/flow/segments.hpp"
#include "ops/flow/solver/image.hpp"
#include "ops/flow/solver/motion.hpp"

namespace voxpace::flow_detail {

/// The penalty on a residual grows with slope 1 up to `knee`, and then only with this one, as large residuals
/// come from occlusion more often than from a wrong vector.
inline constexpr f32 outlier_slope = 0.25F;

struct Mismatch {
  f32 penalty = 0;
  f32 samples = 0;

  f32 mean() const { return penalty / samples; }
  void operator+=(const Mismatch& other) {
    penalty += other.penalty;
    samples += other.samples;
  }
};

Mismatch mismatch(const ImagePair& images, std::span<const Run> runs, Motion motion, f32 knee);

/// The penalty near a displacement, as ½ δᵀ [xx xy; xy yy] δ + (x, y) · δ for a step δ.
struct Quadratic {
  f32 xx = 0;
  f32 xy = 0;
  f32 yy = 0;
  f32 x = 0;
  f32 y = 0;

  void operator+=(const Quadratic& other) {
    xx += other.xx;
    xy += other.xy;
    yy += other.yy;
    x += other.x;
    y += other.y;
  }
};

/// Residuals below `noise` count by their square.
Quadratic linearise(const ImagePair& images, std::span<const Run> runs, Motion motion, f32 noise, f32 knee);

}  // namespace voxpace::flow_detail
