#include "ops/filter/morphology/plan/grid.hpp"

#include <algorithm>
#include <bit>

namespace voxpace::morphology_detail {
namespace {

// For each pack: turning it into keys and back, and moving it through main memory.
constexpr double load_cost = 3;
constexpr double memory_cost = 8;
constexpr double uncached_factor = 2;

/// Cores are a multiple of this many packs wide, so that two tiles do not write to one 32-byte sector.
constexpr i64 core_unit = 2;

/// 1, 2, 3, 4, 6, 8, 12 and so on.
i64 next_candidate(i64 count) {
  return count + std::max<i64>(std::bit_floor(static_cast<u64>(count)) / 2, 1);
}

/// The shortest core that cuts a length into as few tiles as `most` does.
i64 balanced(i64 length, i64 most) { return ceil_div(length, ceil_div(length, most)); }

}  // namespace

Grid::Grid(const SampleLayout& layout, AxisSet filtered)
    : sample_bits(layout.sample_bits), pack_samples(layout.pack_samples()) {
  int axis = layout.shape.size() - 1;
  while (axis >= 0 && !filtered[axis]) --axis;
  const auto stride_of = [&](int which) { return which < 0 ? layout.size : layout.strides[which]; };
  if (axis >= 0 && stride_of(axis) * sample_bits < least_row_bits) {
    tiled[X] = {layout.shape[axis], axis};
    channels = stride_of(axis--);
  } else {
    tiled[X].length = stride_of(axis);
  }
  row_stride = stride_of(axis);

  for (; axis >= 0; --axis) {
    if (filtered[axis]) {
      outer.push_back({layout.shape[axis], axis});
    } else if (!outer.empty() && !outer.back().is_filtered()) {
      outer.back().length *= layout.shape[axis];
    } else if (layout.shape[axis] > 1) {
      outer.push_back({layout.shape[axis]});
    }
  }
  for (const int tile_axis : {Y, Z}) {
    if (outer.empty()) break;
    tiled[tile_axis] = outer.front();
    outer.erase(outer.begin());
  }
}

bool Grid::filters_outer_axes() const { return std::ranges::any_of(outer, &Axis::is_filtered); }

PerTileAxis Grid::in_tile_axes(const Dims& values) const {
  PerTileAxis result{};
  for (const int axis : {Z, Y, X}) result[axis] = tiled[axis].is_filtered() ? values[tiled[axis].source] : 0;
  result[X] *= channels;
  return result;
}

i64 Grid::halo_packs(i64 start, i64 span) const {
  return ceil_div((start & (pack_samples - 1)) + span, pack_samples);
}

double cost_of_window(i64 length) {
  constexpr i64 most_windows_joined = 4;
  i64 accesses = 0;
  for (i64 done = 1; done < length; done *= most_windows_joined)
    accesses += std::min(ceil_div(length, done), most_windows_joined);
  return static_cast<double>(accesses);
}

TileChoice choose_tile(const Grid& grid, const TileWork& work, const TileLimits& limits) {
  const PerTileAxis length{grid.tiled[Z].length, grid.tiled[Y].length,
                           ceil_div(grid.tiled[X].length * grid.channels, grid.pack_samples)};
  i64 images = 1;
  for (const Grid::Axis& axis : grid.outer) images *= axis.length;

  TileChoice best;
  const auto consider = [&](const PerTileAxis& core, i64 pitch) {
    TileChoice choice{core, {core[Z] + work.halo[Z], core[Y] + work.halo[Y], pitch}, {}, images};
    for (const int axis : {Z, Y, X}) {
      choice.tiles[axis] = ceil_div(length[axis], core[axis]);
      choice.tile_count *= choice.tiles[axis];
    }
    const i64 rows = choice.buffer[Z] * choice.buffer[Y];
    const i64 core_rows = core[Z] * core[Y];
    const auto packs = static_cast<double>(std::max(rows * pitch, limits.least_packs));
    const double core_packs =
        static_cast<double>(core_rows * pitch + std::max(core_rows * pitch, limits.least_packs)) / 2;
    const double in_buffer =
        work.loads * packs * (load_cost + work.per_pack) + core_packs * work.per_core_pack;
    const double each = in_buffer * (rows * pitch > limits.cached_packs ? uncached_factor : 1) +
                        work.loads * (limits.tile_cost + static_cast<double>(rows) * limits.row_cost) +
                        static_cast<double>(core_rows * core[X]) * memory_cost;
    choice.cost = each * static_cast<double>(choice.tile_count);
    if (choice.cost < best.cost) best = choice;
  };

  // Try widths and depths, and let the height fill the buffer.
  for (i64 capacity = limits.cached_packs; capacity <= limits.packs; capacity *= 4) {
    for (i64 most_width = least_pitch;; most_width = next_candidate(most_width)) {
      const i64 width = round_up(balanced(length[X], most_width), core_unit);
      i64 pitch = round_up(std::max(width + work.halo[X], least_pitch), limits.pitch_unit);
      if (work.pitch_is_power_of_two) pitch = static_cast<i64>(std::bit_ceil(static_cast<u64>(pitch)));
      const i64 rows = std::min(limits.rows, capacity / pitch);
      for (i64 most_depth = 1;; most_depth = next_candidate(most_depth)) {
        const i64 depth = balanced(length[Z], most_depth);
        const i64 most_height = rows / (depth + work.halo[Z]) - work.halo[Y];
        if (most_height < 1) break;
        consider({depth, balanced(length[Y], most_height), width}, pitch);
        if (most_depth >= length[Z]) break;
      }
      if (most_width >= length[X] || rows == 0) break;
    }
  }
  return best;
}

Border PassSetting::border_along(const Grid::Axis& axis) const {
  return border_of(axis.is_filtered() ? mode[axis.source] : BorderMode::constant, axis.length);
}

Pass PassSetting::pass_for(const Grid& grid, const TileChoice& choice) const {
  Tiling tiling{.width = grid.tiled[X].length * grid.channels,
                .row_stride = grid.row_stride,
                .channels = static_cast<i32>(grid.channels),
                .height = static_cast<i32>(choice.buffer[Y]),
                .pitch = static_cast<i32>(choice.buffer[X] * grid.pack_samples)};
  for (const int axis : {Z, Y, X}) {
    tiling.border[axis] = border_along(grid.tiled[axis]);
    tiling.tiles[axis] = choice.tiles[axis];
    tiling.core[axis] = static_cast<i32>(choice.core[axis] * (axis == X ? grid.pack_samples : 1));
  }
  return {.sample_bits = grid.sample_bits,
          .keys = keys,
          .tiling = tiling,
          .tile_count = choice.tile_count,
          .packs = choice.buffer[Z] * choice.buffer[Y] * choice.buffer[X],
          .tile_cost = choice.cost / static_cast<double>(choice.tile_count)};
}

}  // namespace voxpace::morphology_detail
