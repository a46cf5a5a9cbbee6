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
  void find_runs_in(const View& keys, const Scanlines& scanlines, const Scanline& scanline, Runs& runs);

 private:
  struct Band {
    /// Its first key in the array.
    const std::byte* source = nullptr;
    i64 lines = 0;
    i32 length = 0;
    std::vector<std::byte> keys;
  };

  /// One for each scanline of a line.
  std::vector<Band> bands_;
};

}  // namespace voxpace::labels_detail
