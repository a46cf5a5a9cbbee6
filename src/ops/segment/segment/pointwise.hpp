#pragma once

// The steps of `segment` that treat each sample alone.

#include <cmath>
#include <optional>

#include "runtime/job.hpp"

namespace voxpace::segment_detail {

#define FUNCTION inline
#include "ops/segment/segment/pointwise.h"
#undef FUNCTION

/// Brightness is float32 about 0, and rises into the objects, whatever the image's type, gain and offset.
struct Scale {
  double origin = 0;
  double gain = 1;

  double brightness_of(double value) const { return value * gain - origin * gain; }
  double value_of(double brightness) const { return brightness / gain + origin; }
};

/// For arrays that the job holds, with no gaps and in one memory order. The results are such arrays too.
class Pointwise {
 public:
  Pointwise(Job& job, const View& image);

  /// NaN and infinities become 0, as does whatever lies outside a field.
  Array to_brightness(const View& image, const Scale& scale, const std::optional<View>& field,
                      double share) const;
  /// A bool array of the values that pass, and lie within a mask. An empty view stands for zeros as `others`,
  /// and for everywhere as `within`.
  Array cut_mask(const View& values, const Cut& cut, const View& others, const View& within,
                 double share) const;

 private:
  template <class... Args>
  void launch(const char* name, double share, const Args&... args) const;
  void for_each_block(double share, FunctionRef<void(i64, i64)> body) const;

  Job& job_;
  DType dtype_;
  Dims shape_;
  Dims order_;
  i64 count_;
};

}  // namespace voxpace::segment_detail
