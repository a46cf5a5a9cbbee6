#pragma once

#include <cstdint>
#include <optional>

#include "voxpace/array.hpp"
#include "voxpace/context.hpp"

namespace voxpace {

struct LabelOptions {
  /// Which samples are neighbours. With 1, they share a face: 4 in 2-D, and 6 in 3-D. With the number of
  /// `axes`, they may also touch at an edge or a corner: 8 in 2-D, and 26 in 3-D.
  int connectivity = 1;
  /// Whether neighbours join only if their values are equal. NaN equals NaN.
  bool by_value = false;
  /// The axes of one image. The others are a batch: nothing joins along them, and no two images share an id.
  AxisChoice axes = {};
  /// The result's type, an integer. By default int32, or int64 if the count needs it.
  std::optional<DType> dtype = {};
};

struct Components {
  /// 0 where the input is zero, and elsewhere an id from 1 to `count`.
  Array labels;
  std::int64_t count = 0;
};

/// Numbers the connected components of the samples that are not zero, in the C order of their first samples,
/// whatever the memory order. The labels are where the input is.
/// Throws ValueError if the result's type cannot hold the count.
Components label(const Context& context, const View& input, const LabelOptions& options = {});

/// The same, written into `out`, which may overlap the input. Returns the count.
std::int64_t label(const Context& context, const View& input, const View& out, const LabelOptions& options);

struct FillHolesOptions {
  /// Which zeros are neighbours, as in LabelOptions. Above 1, a hole can leak through a corner.
  int connectivity = 1;
  /// The axes of one image. The others are a batch.
  AxisChoice axes = {};
};

/// A mask with its holes filled. A hole is a component of zeros that does not touch the border of its image.
/// The result is boolean, and is where the mask is.
Array fill_holes(const Context& context, const View& mask, const FillHolesOptions& options = {});

/// The same, written into `out`, which may be the mask or overlap it.
void fill_holes(const Context& context, const View& mask, const View& out, const FillHolesOptions& options);

}  // namespace voxpace
