#pragma once

// For tests that also run on a device without float64, as any is with VOXPACE_HIDE=float64.

#include <vector>

#include "support/arrays.hpp"

namespace voxpace::test {

/// Whether every operation must take data of this type on the context's device.
inline bool takes(const Context& context, DType dtype) {
  return dtype != DType::float64 || context.device().has_float64;
}

/// All such types.
inline std::vector<DType> dtypes_for(const Context& context) {
  std::vector<DType> dtypes(all_dtypes.begin(), all_dtypes.end());
  std::erase_if(dtypes, [&](DType dtype) { return !takes(context, dtype); });
  return dtypes;
}

inline std::vector<DType> floats_for(const Context& context) {
  std::vector<DType> dtypes = dtypes_for(context);
  std::erase_if(dtypes, [](DType dtype) { return !is_float(dtype); });
  return dtypes;
}

/// The type, or float32 in place of a float64 that the device lacks.
inline DType usable(const Context& context, DType dtype) {
  return takes(context, dtype) ? dtype : DType::float32;
}

/// Skips the rest of a test of float64 data.
#define VOXPACE_NEEDS_FLOAT64(context) \
  if (!(context).device().has_float64) GTEST_SKIP() << "the device has no float64"

}  // namespace voxpace::test
