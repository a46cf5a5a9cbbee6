#pragma once

#include "ops/filter/features/plan.hpp"

namespace voxpace::features_detail {

// The fused passes take direct filters, share them among the derivatives, and end in the feature's formula.
// They return false, with `out` spoilt, if a result is not finite. Only a float can make it so, or a cval.

bool fuse_on_cpu(Job& job, const FeaturePlan& plan, const Images& images, const View& input, const View& out,
                 double share);
bool fuse_on_gpu(Job& job, const FeaturePlan& plan, const Images& images, const View& input, const View& out,
                 double share);

/// For wide Gaussians: the samples go to a coarser grid once, and each derivative is taken there. It returns
/// false, with `out` untouched, if there is no such grid or a sample is not ordinary.
bool share_coarse_grids(Job& job, const FeaturePlan& plan, const exec::FilterBox& box);

/// Takes each derivative from `gaussian`, for any sigma, axes and samples. The box's `out` is dense and
/// stands apart. On the host, its arrays may be larger than the job's device.
void compose_from_gaussians(Job& job, const FeaturePlan& plan, const exec::FilterBox& box);

/// Whole derivatives of `count` samples, one after another, in two dense arrays in one memory. The results
/// replace the first few, which are all that `results` holds.
struct Combination {
  Feature feature;
  int rank;
  i64 count;
  View results;
  View others;
};

void combine_on_cpu(Job& job, const Combination& arrays, double share);
void combine_on_gpu(Job& job, const Combination& arrays, double share);

/// Whether a result of the fused passes may not be finite.
inline bool may_be_nonfinite(const FeaturePlan& plan, DType input) {
  return is_float(input) || plan.cval != 0;
}

}  // namespace voxpace::features_detail
