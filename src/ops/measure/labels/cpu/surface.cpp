// Counts each label's exits; see surface.hpp. A scanline is compared with each of its neighbouring lines, and
// each run then counts the bits of its pixels.

#include <algorithm>
#include <array>
#include <vector>

#include "ops/measure/labels/cpu/blocks.hpp"
#include "ops/measure/labels/passes.hpp"

namespace voxpace::labels_detail {
namespace {

enum SurfaceAxis : u8 { x, y, z };

struct Neighbour {
  std::array<i64, SURFACE_AXES> step;
  i64 offset;
  i32 direction;
};

/// Those that come before a pixel in the order of y, x and z, along the axes that the image has.
std::vector<Neighbour> neighbours_in(const SurfaceGeometry& geometry) {
  constexpr i64 middle_of_27 = 13;
  std::vector<Neighbour> neighbours;
  for (i64 i = 0; i < middle_of_27; ++i) {
    Neighbour neighbour{{i / 3 % 3 - 1, i / 9 - 1, i % 3 - 1}, 0, -1};
    bool exists = true;
    for (const SurfaceAxis axis : {x, y, z}) {
      if (neighbour.step[axis] == 0) continue;
      exists = exists && geometry.axis_bit[axis] != 0;
      neighbour.offset += neighbour.step[axis] * geometry.stride[axis];
      neighbour.direction += geometry.axis_bit[axis];
    }
    if (exists) neighbours.push_back(neighbour);
  }
  return neighbours;
}

/// Adds a scanline's exits to part[local row][direction].
void add_exits(const PaddedLabels& padded, std::span<const Neighbour> neighbours, const Scanline& scanline,
               const BlockLabels& labels, u64* part) {
  const SurfaceGeometry& geometry = padded.geometry;
  std::array<u64*, longest_scanline> exits;
  for (i32 run = 0; run < labels.runs().count; ++run)
    exits[run] = part + i64{labels.local_rows()[run]} * geometry.directions;
  const std::array first{scanline.start, scanline.line % geometry.extent[y],
                         scanline.line / geometry.extent[y]};
  const auto [keys, step] = labels.keys();
  const i64 key_bytes = size_of(padded.keys.dtype());
  for (const Neighbour& neighbour : neighbours) {
    const auto is_inside = [&](SurfaceAxis axis, i64 further = 0) {
      const i64 at = first[axis] + further + neighbour.step[axis];
      return at >= geometry.first[axis] && at <= geometry.last[axis];
    };
    const i32 start = is_inside(x) ? 0 : 1;
    const i32 stop = scanline.length - (is_inside(x, scanline.length - 1) ? 0 : 1);
    count_exits(
        {keys, key_bytes, step, neighbour.offset * key_bytes, geometry.other_zero, geometry.greatest_key},
        start, is_inside(y) && is_inside(z) ? std::max(start, stop) : start, labels.runs(), exits.data(),
        neighbour.direction);
  }
}

}  // namespace

void exits_on_cpu(Job& job, const PreparedLabels& labels, const PaddedLabels& padded, std::span<u64> exits,
                  double share) {
  const SurfaceGeometry& geometry = padded.geometry;
  const std::vector<Neighbour> neighbours = neighbours_in(geometry);
  const i64 directions = geometry.directions;
  Axes axes;
  for (const SurfaceAxis axis : {z, y, x}) axes.push_back({geometry.extent[axis], {geometry.stride[axis]}});
  const i64 block_pixels = block_pixels_for(labels.count());
  const Scanlines scanlines(axes, block_pixels);

  const auto reduce = [&](i64 block, BlockLabels& found, std::vector<u64>& part) {
    part.clear();
    scanlines.for_each_in(block, [&](const Scanline& scanline) {
      found.read(padded.keys, scanlines, scanline);
      part.resize(static_cast<std::size_t>(found.count() * directions));
      add_exits(padded, neighbours, scanline, found, part.data());
    });
  };
  const auto merge = [&](const std::vector<u64>& part, i64 local_row, i64 row) {
    for (i64 i = 0; i < directions; ++i) exits[row * directions + i] += part[local_row * directions + i];
  };
  reduce_in_order<std::vector<u64>>(job, labels, scanlines.blocks(),
                                    std::min(labels.count(), block_pixels) * directions * i64{sizeof(u64)},
                                    share, reduce, merge);
}

}  // namespace voxpace::labels_detail
