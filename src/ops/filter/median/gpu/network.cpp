#include "ops/filter/median/network.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <string>

#include "core/shape.hpp"
#include "kernels/median_network.hpp"
#include "ops/filter/median/gpu/methods.hpp"

namespace voxpace::median_detail {
namespace {

constexpr int group_size = 128;
constexpr i64 usual_tile_width = 64;
constexpr i64 longest_run = 16;
/// A tile takes more local memory than this only if its runs would otherwise be very short.
constexpr i64 usual_local_bytes = 16 * KiB;
constexpr i64 most_local_bytes = 32 * KiB;
constexpr i64 short_run = 4;

/// The wires of a network must fit in registers. A CPU has few, and would compile a long one for seconds.
constexpr i64 most_wire_bytes = 512;
constexpr i64 most_wires_on_cpu = 27;
/// Each window needs its own kernel. A smaller array is searched in far less time than that takes to compile.
constexpr i64 least_samples_for_any_window = 256 * KiB;

/// See network.cl.
struct Tile {
  i64 width;
  i64 run;
  i64 lanes;
  i64 word_bytes;
  /// The window's extents less 1.
  Dims halo;

  i64 halo_y() const { return halo[halo.size() - 2]; }
  i64 lane_height() const { return group_size / width * run; }
  /// The shape of its keys in local memory.
  Dims padded() const {
    Dims shape = halo;
    for (int axis = 0; axis < halo.size() - 2; ++axis) ++shape[axis];
    shape[halo.size() - 2] += lane_height();
    shape[halo.size() - 1] += width;
    return shape;
  }
  i64 rows() const { return element_count(padded()) / padded().back(); }
  i64 local_bytes() const {
    const i64 offsets = rows() * lanes + padded().back() + 1;
    return element_count(padded()) * word_bytes + offsets * i64{sizeof(i64)};
  }
};

Tile tile_for(const Problem& problem) {
  Tile tile{.width = usual_tile_width,
            .run = longest_run,
            .lanes = problem.code.bytes <= 2 ? 2 : 1,
            .word_bytes = std::max<i64>(problem.code.bytes, sizeof(u32)),
            .halo = problem.padded(Dims::filled(problem.rank(), 0))};
  // A few long lines get a flat tile.
  if (problem.axes[problem.rank() - 2].length <= 2 * short_run) {
    tile.width = group_size;
    tile.run = 1;
  }
  while (tile.run > 1 && tile.local_bytes() > (tile.run > short_run ? usual_local_bytes : most_local_bytes))
    tile.run /= 2;
  return tile;
}

bool is_worth_a_network(const Job& job, const Problem& problem, const Tile& tile) {
  const i64 most_wires = job.device().is_gpu ? most_wire_bytes / tile.word_bytes : most_wires_on_cpu;
  const bool is_common = problem.count == 9 || problem.count == 25 || problem.count == 27;
  return problem.count <= most_wires && tile.local_bytes() <= most_local_bytes &&
         (is_common || problem.out.size() >= least_samples_for_any_window);
}

std::string network_text(i64 wires) {
  std::string text;
  for (const auto [low, high] : median_network(static_cast<int>(wires)))
    fmt::format_to(std::back_inserter(text), "ORDER({},{})", low, high);
  return text;
}

}  // namespace

bool try_network(Job& job, const Problem& problem) {
  const Tile tile = tile_for(problem);
  if (!is_worth_a_network(job, problem, tile)) return false;

  const std::vector<i64> taps = problem.taps(dense_strides(tile.padded()));
  const auto is_constant = [](const WindowAxis& axis) { return axis.border.is_constant != 0; };
  gpu::Kernel kernel = reading_kernel(kernels::median_network, "median_by_network", group_size, problem);
  kernel.define({"Word", tile.word_bytes == 8 ? "u64" : "u32"})
      .define({"LANES", tile.lanes})
      .define({"KEY_RULE", initialiser_of(problem.code.order)})
      .define({"IS_FLOAT", problem.code.nan != 0})
      .define({"HAS_CONSTANT_BORDER", std::ranges::any_of(problem.axes, is_constant)})
      .define({"TILE_WIDTH", tile.width})
      .define({"RUN", tile.run})
      .define({"RUN_UNROLLING", problem.count <= 9 ? "UNROLL" : "NO_UNROLL"})
      .define({"SHEETS", tile.rows() / (tile.lane_height() + tile.halo_y())})
      .define({"HALO_Y", tile.halo_y()})
      .define({"HALO_X", tile.halo.back()})
      .define({"COUNT", problem.count})
      .define({"TAPS", fmt::format("{}", fmt::join(taps, ","))})
      .define({"NETWORK", network_text(problem.count)});

  const i64 width = problem.axes.back().length;
  const i64 height = problem.axes[problem.rank() - 2].length;
  const i64 tiles_in_image = ceil_div(width, tile.width) * ceil_div(height, tile.lanes * tile.lane_height());
  job.launch(kernel, {.tiles = problem.out.size() / (width * height) * tiles_in_image, .share = 1},
             problem.input, problem.out, problem.axes_for_kernels(), problem.code);
  return true;
}

}  // namespace voxpace::median_detail
