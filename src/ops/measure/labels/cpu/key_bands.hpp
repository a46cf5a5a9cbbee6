#pragma once

#include <cstddef>
#include <vector>

#include "ops/measure/labels/cpu/runs.hpp"

namespace voxpace::labels_detail {

/// Reads the keys of scanlines for one thread. Scanlines follow the values, and so may run across the memory
/// of the keys. Then a band of neighbouring lines is gathered at once, so that no cache line is fetched for a
/// single key.
class KeyBands {
 public:
  /// `keys` are the first operand of the scanlines, whose strides count elements.
  void find_runs_in(const View& keys, const Scanlines& scanlines, const Scanline& scanline, Runs& runs) {
    const i64 key_bytes = size_of(keys.dtype());
    const std::byte* const first = keys.bytes() + scanline.at[0] * key_bytes;
    const i64 step = scanlines.step()[0];
    const std::byte* const gathered =
        step == 1 ? nullptr : line_in_band(first, key_bytes, scanlines, scanline);
    gathered != nullptr ? find_runs(gathered, key_bytes, key_bytes, scanline.length, runs)
                        : find_runs(first, key_bytes, step * key_bytes, scanline.length, runs);
  }

 private:
  struct Band {
    /// Its first key in the array.
    const std::byte* source = nullptr;
    i64 lines = 0;
    i32 length = 0;
    std::vector<std::byte> keys;
  };

  /// A dense copy of the scanline's keys, which start at `first`, or null if a band would not help.
  const std::byte* line_in_band(const std::byte* first, i64 key_bytes, const Scanlines& scanlines,
                                const Scanline& scanline);

  /// One for each scanline of a line.
  std::vector<Band> bands_;
};

}  // namespace voxpace::labels_detail
