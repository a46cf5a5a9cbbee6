#pragma once

// The vector loops, for one size of sample. Lengths are in bytes.

#include <span>

#include "ops/filter/morphology/pass.hpp"

namespace voxpace::morphology_detail {

/// The widest vector. A buffer may be read this far past what counts.
inline constexpr i64 vector_bytes = 64;

/// Rows of main memory that will be needed soon. Asking for them bit by bit hides the wait behind other work.
struct Upcoming {
  const u8* input = nullptr;
  const u8* result = nullptr;
};

struct RowFunctions {
  /// The arrays do not overlap.
  void (*to_keys)(u8* keys, const u8* samples, i64 bytes, const Keys&);
  void (*to_samples)(u8* samples, const u8* keys, i64 bytes, const Keys&);
  /// Sets each key of `out` to the greatest of the same one of `first` and those of `others` at these offsets
  /// in samples. `bytes` is rounded up to whole vectors. `out` may be either input: no offset is negative.
  void (*maximum)(u8* out, const u8* first, const u8* others, std::span<const i32> offsets, i64 bytes,
                  Upcoming);
};

RowFunctions row_functions(int sample_bits);

/// values = minuend - values, for a range of their elements.
void subtract_range(DType dtype, const View& minuend, const View& values, i64 first, i64 count);

}  // namespace voxpace::morphology_detail
