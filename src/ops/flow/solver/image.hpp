#pragma once

// Frames as the flow sees them: float32, on one scale whatever their type and range, and at several sizes.

#include <array>

#include "ops/flow/costs.hpp"

namespace voxpace::flow_detail {

/// A host image [y, x, channel] inside padding that repeats its edge pixels.
class PaddedImage {
 public:
  static constexpr i64 padding = 2;

  /// The caller fills the rows, with fill_rows.
  PaddedImage(i64 height, i64 width, i64 channels);

  i64 height() const { return height_; }
  i64 width() const { return width_; }
  i64 channels() const { return channels_; }
  /// Elements from one row to the next.
  i64 pitch() const { return (width_ + 2 * padding) * channels_; }
  /// A whole vector can be read from any sample on.
  f32* at(i64 y, i64 x) const {
    return memory_.data<f32>() + (y + padding) * pitch() + (x + padding) * channels_;
  }

  /// Calls `fill(y, row)` in parallel for each row, and makes the padding.
  void fill_rows(Job& job, FunctionRef<void(i64, f32*)> fill) const;

 private:
  i64 height_;
  i64 width_;
  i64 channels_;
  Array memory_;
};

using ImagePair = std::array<PaddedImage, 2>;

/// Dense host frames, scaled alike so that most samples lie within ±0.5. Outliers and infinities are
/// compressed, and NaN becomes 0.
ImagePair normalised(Job& job, const FramePair& frames);

/// Half the size, rounded up. Pixel (y, x) lies on the original's (2y, 2x).
PaddedImage halved(Job& job, const PaddedImage& image);

/// What is matched: the image without its finest noise and most of its shading.
PaddedImage texture_of(Job& job, const PaddedImage& image);

/// The mean absolute difference between neighbouring samples.
f32 contrast_of(Job& job, const PaddedImage& image);

/// A dense uint8 copy of a texture, for the search.
Array quantised(Job& job, const PaddedImage& texture, f32 contrast);

}  // namespace voxpace::flow_detail
