#pragma once

#include "support/arrays.hpp"
#include "voxpace/components.hpp"

namespace voxpace::test {

/// By flood fill from each sample in C order. The labels are int32.
Components reference_label(const View& input, const LabelOptions& options = {});
Array reference_fill_holes(const View& mask, const FillHolesOptions& options = {});

/// Zeros and stretches of a few other values. Some of a float's are -0 or NaN.
Array random_patches(Random& random, DType dtype, const Dims& shape, double density);

/// Any choice of axes, and any connectivity that they allow.
LabelOptions random_label_options(Random& random, int rank);

}  // namespace voxpace::test
