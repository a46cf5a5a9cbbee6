#pragma once

// How a pass sees its array, and the choice of its tiles.

#include <array>
#include <bitset>
#include <limits>
#include <vector>

#include "core/shape.hpp"
#include "ops/filter/morphology/pass.hpp"

namespace voxpace::morphology_detail {

using AxisSet = std::bitset<max_rank>;
using PerTileAxis = std::array<i64, TILE_AXES>;

/// An array in C order. It is dense, but for the padding after each row of a bit mask.
struct SampleLayout {
  int sample_bits;
  Dims shape;
  /// In samples.
  Dims strides;
  i64 size;

  i64 pack_samples() const { return 8 * pack_bytes / sample_bits; }
};

/// Samples that follow a filtered axis are channels of its pixels if they are fewer bits than this. If not,
/// they are long enough to be a row.
inline constexpr i64 least_row_bits = 512;

/// The array with each run of axes that a pass does not filter joined into one.
struct Grid {
  struct Axis {
    static constexpr int unfiltered = -1;

    i64 length = 1;
    /// The array's axis, if the pass filters along it.
    int source = unfiltered;

    bool is_filtered() const { return source != unfiltered; }
  };

  Grid(const SampleLayout& layout, AxisSet filtered);

  /// Along X, the length counts pixels.
  std::array<Axis, TILE_AXES> tiled;
  /// The fastest first.
  std::vector<Axis> outer;
  i64 channels = 1;
  i64 row_stride;
  int sample_bits;
  i64 pack_samples;

  bool filters_outer_axes() const;
  /// A number for each axis of the array, as one for each of a tile. Along X, it turns pixels into samples.
  PerTileAxis in_tile_axes(const Dims& values) const;
  /// The packs that a row of the buffer needs beyond its core, for these offsets along X.
  i64 halo_packs(i64 start, i64 span) const;
};

/// What a tile does, in the unit of TileLimits.
struct TileWork {
  /// In planes, rows and packs.
  PerTileAxis halo;
  /// How often the buffer is loaded, and what is then done for each of its packs.
  double loads = 1;
  double per_pack = 0;
  /// What is done in all, for each pack in the core's rows.
  double per_core_pack = 0;
  bool pitch_is_power_of_two = false;
};

/// The reads and writes for each pack that make a window this long.
double cost_of_window(i64 length);

struct TileChoice {
  /// In planes, rows and packs, like the buffer's shape.
  PerTileAxis core{};
  PerTileAxis buffer{};
  PerTileAxis tiles{};
  i64 tile_count = 0;
  /// Of all the tiles. It is infinite if the halo does not fit.
  double cost = std::numeric_limits<double>::infinity();
};

TileChoice choose_tile(const Grid& grid, const TileWork& work, const TileLimits& limits);

/// What is the same for the passes of one filter.
struct PassSetting {
  const SampleLayout& layout;
  const TileLimits& limits;
  Keys keys;
  /// For each axis of the array.
  std::vector<BorderMode> mode;

  Border border_along(const Grid::Axis& axis) const;
  /// A pass that has no stencil yet.
  Pass pass_for(const Grid& grid, const TileChoice& choice) const;
};

}  // namespace voxpace::morphology_detail
