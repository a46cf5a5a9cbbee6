#pragma once

#include <array>
#include <optional>
#include <vector>

#include "core/axes.hpp"
#include "exec/filter.hpp"
#include "primitives/border.hpp"
#include "voxpace/features.hpp"

namespace voxpace::features_detail {

#define FUNCTION constexpr
#include "ops/filter/features/derivatives.h"
#undef FUNCTION

/// The Gaussian along one axis of an image.
struct FilteredAxis {
  int axis = 0;
  /// In the unit of `spacing`.
  double sigma;
  double spacing;
  BorderMode mode = BorderMode::reflect;
  /// The samples on either side that a result depends on.
  i64 radius = 0;
  i64 smoothing_radius = 0;
  /// If so, `taps` has the weights of the samples from 0 places ahead on, for each order that the feature
  /// uses.
  bool is_direct = true;
  std::array<std::vector<double>, ORDERS> taps = {};
};

/// Checked options.
struct FeaturePlan {
  Feature feature;
  /// The type of the work and of the result.
  DType real;
  std::vector<FilteredAxis> axes = {};
  /// The value beyond constant borders; 0 if there are none.
  double cval = 0;

  int rank() const { return static_cast<int>(axes.size()); }
};

/// Throws ValueError or TypeError for options that make no sense for such an array.
FeaturePlan make_plan(Feature feature, DType dtype, const Dims& shape, const FeatureOptions& options,
                      std::optional<DType> out_dtype);

/// A box as images of 2 or 3 axes, which the fused passes can take. Strides are in elements, and are those of
/// the input and of each result.
struct Images {
  /// At ACROSS, DOWN and DEEP. An image of 2 axes is one sample deep, with no filter.
  std::array<const FilteredAxis*, 3> filter{};
  std::array<Axis, 3> axis{};
  /// The other axes, the slowest first.
  Axes batch;

  Border border(int along) const;
  i64 radius(int along) const { return filter.at(along) != nullptr ? filter.at(along)->radius : 0; }
};

/// Nothing if the fused passes cannot take the box, or would be slow on it.
std::optional<Images> images_to_fuse(const FeaturePlan& plan, const exec::FilterBox& box, bool on_gpu);

}  // namespace voxpace::features_detail
