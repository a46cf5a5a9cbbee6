#pragma once

// The CPU reads labels a scanline at a time, as runs of one key.

#include <algorithm>
#include <array>
#include <span>

#include "core/axes.hpp"

namespace voxpace::labels_detail {

/// Short enough that a scanline of several arrays stays in the first-level cache.
inline constexpr i32 longest_scanline = 1024;

/// A line of pixels along the fastest axis, or part of a long one.
struct Scanline {
  /// Each operand's offset at the first pixel.
  Offsets at;
  /// Which line, and where in it.
  i64 line;
  i64 start;
  i32 length;
};

/// Cuts the fastest axis of a loop nest into scanlines, and groups those into blocks by the shape alone.
class Scanlines {
 public:
  Scanlines(Axes axes, i64 block_pixels)
      : along_(axes.take_fastest()),
        lines_(axes),
        per_line_(ceil_div(along_.extent, longest_scanline)),
        count_(lines_.count() * per_line_),
        per_block_(ceil_div(block_pixels, std::clamp<i64>(along_.extent, 1, longest_scanline))) {}

  /// Each operand's stride along a scanline.
  const Offsets& step() const { return along_.stride; }
  const Axes& lines() const { return lines_; }
  i64 per_line() const { return per_line_; }
  i64 blocks() const { return ceil_div(count_, per_block_); }

  template <class Visitor>
  void for_each_in(i64 block, Visitor&& visit) const {
    for (i64 index = block * per_block_; index < std::min(count_, (block + 1) * per_block_); ++index) {
      const i64 line = index / per_line_;
      const i64 start = (index - line * per_line_) * longest_scanline;
      Offsets at = lines_.offsets(line);
      for (std::size_t operand = 0; operand < at.size(); ++operand) at[operand] += start * step()[operand];
      visit(Scanline{at, line, start,
                     static_cast<i32>(std::min<i64>(longest_scanline, along_.extent - start))});
    }
  }

 private:
  Axis along_;
  Axes lines_;
  i64 per_line_;
  i64 count_;
  i64 per_block_;
};

/// Run i has keys[i], and covers the pixels from starts[i] up to starts[i + 1]. Where most would be one pixel
/// long, all are.
struct Runs {
  i32 count;
  std::array<i32, longest_scanline + 1> starts;
  std::array<u64, longest_scanline> keys;

  i32 length(i32 run) const { return starts[run + 1] - starts[run]; }
  std::span<const u64> all_keys() const { return std::span(keys).first(static_cast<std::size_t>(count)); }
};

/// Splits `length` keys of `key_bytes` each, which lie `step` bytes apart.
void find_runs(const std::byte* first, i64 key_bytes, i64 step, i32 length, Runs& runs);

/// A scanline of keys, and a neighbouring line. Steps and offsets count bytes.
struct LinePair {
  const std::byte* first;
  i64 key_bytes;
  i64 step;
  i64 neighbour_offset;
  /// See SurfaceGeometry.
  u64 other_zero;
  u64 greatest_key;
};

/// Adds to `exits[run][direction]` the pixels whose neighbour has another label. Only those from `start`,
/// which is 0 or 1, up to `stop` have a neighbour, and the others all count.
void count_exits(const LinePair& lines, i32 start, i32 stop, const Runs& runs, u64* const* exits,
                 i32 direction);

}  // namespace voxpace::labels_detail
