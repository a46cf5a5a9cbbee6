#pragma once

#include "voxpace/array.hpp"

namespace voxpace::bench {

/// An int32 host image of compact regions with wavy edges: a grid of `cells` along each axis, numbered from 0
/// in C order. A 1080p frame with 34 × 60 cells has 2040 labels. peers/label_images.py makes the same.
Array wavy_labels(const Dims& shape, const Dims& cells);

/// Squares of `side` pixels, each pixel of which has strayed by up to `fraying` along both axes.
Array ragged_labels(const Dims& shape, std::int64_t side, std::int64_t fraying);

/// An int32 host image in which each pixel has any of `count` labels.
Array noisy_labels(const Dims& shape, std::int64_t count);

}  // namespace voxpace::bench
