#pragma once

// What the planner hands to a device: passes over an array, each of which takes maxima of keys in tiles.

#include <optional>
#include <vector>

#include "primitives/border.hpp"
#include "primitives/sort_key.hpp"
#include "runtime/job.hpp"

namespace voxpace::morphology_detail {

using std::min;
#define FUNCTION inline
#define GLOBAL
#define WORD_FUNCTION   \
  template <class Word> \
  inline
#define MAY_BE_FLOAT (sizeof(Word) >= sizeof(f32))
#include "ops/filter/morphology/keys.h"
#include "ops/filter/morphology/tile.h"
#undef FUNCTION
#undef GLOBAL
#undef WORD_FUNCTION
#undef MAY_BE_FLOAT

/// The fewest packs in a row of a tile's buffer.
inline constexpr i64 least_pitch = 4;

/// What a tile may hold on a device, and what it costs there. The unit is one read or write of a pack in the
/// tile's buffer.
struct TileLimits {
  i64 packs;
  i64 rows;
  /// A buffer beyond this size is slower.
  i64 cached_packs;
  /// A buffer below this size is no faster.
  i64 least_packs;
  /// The packs in a row of the buffer are a multiple of this.
  i64 pitch_unit;
  /// A window along Y alone that is longer than this takes a kernel of its own. Its pitch is a power of two.
  std::optional<i64> column_block;
  double tile_cost;
  double row_cost;
};

struct Pass {
  int sample_bits;
  Keys keys;
  Tiling tiling;
  i64 tile_count;
  /// The buffer's size.
  i64 packs;
  /// Of one tile, in the unit of TileLimits.
  double tile_cost;

  /// The stencil, if there are no fragments. It holds the offset 0.
  Bounds box = {};
  /// See TileLimits::column_block.
  bool is_columns = false;

  std::vector<Fragment> fragments = {};
  std::vector<Tap> taps = {};
  /// The step in the buffer from one sample of a chord to the next.
  i32 chord_stride = 0;
  /// The axes that count images, the fastest first, if the stencil reaches along any of them.
  std::vector<Border> outer_axes = {};

  /// Whether it has the same input and result as the pass before, and adds more of the stencil.
  bool continues() const { return !fragments.empty() && fragments.front().reads_result != 0; }
  double cost() const { return static_cast<double>(tile_count) * tile_cost; }
};

/// The CPU, or the GPUs. The arrays are dense, and for bool they are the words of bit masks.
struct Runner {
  TileLimits (*limits)(const DeviceInfo&);
  void (*run)(Job&, const Pass&, const View& input, const View& out, double share);
  /// values = minuend - values, for samples of this type.
  void (*subtract_from)(Job&, DType, const View& minuend, const View& values, double share);
};

extern const Runner cpu_runner;
extern const Runner gpu_runner;

}  // namespace voxpace::morphology_detail
