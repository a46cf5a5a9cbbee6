#pragma once

#include <cstdint>
#include <optional>

#include "voxpace/array.hpp"
#include "voxpace/context.hpp"

namespace voxpace {

struct LabelOptions {
  /// Along how many axes at once two neighbours may differ: from 1, for those that share a face, up to the
  /// number of `axes`, for all that touch.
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
  /// That of the zeros, as in LabelOptions. With more than 1, a hole can leak through a corner.
  int connectivity = 1;
  /// The axes of one image. The others are a batch.
  AxisChoice axes = {};
};

/// A boolean array that is false only at the zeros of `mask` that are connected to the border of their image.
/// It is where the mask is.
Array fill_holes(const Context& context, const View& mask, const FillHolesOptions& options = {});

/// The same, written into `out`, which may be the mask or overlap it.
void fill_holes(const Context& context, const View& mask, const View& out, const FillHolesOptions& options);

}  // namespace voxpace
