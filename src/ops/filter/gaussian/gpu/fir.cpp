#include <algorithm>
#include <array>

#include "kernels/gaussian_fir_2d.hpp"
#include "kernels/gaussian_fir_line.hpp"
#include "ops/filter/gaussian/gpu/runner.hpp"

namespace voxpace::gaussian_detail {
namespace {

/// Whether a kernel that fits the pass better would save too little to be worth compiling.
bool is_small_array(const FirPass& pass) { return pass.to.size() < 512 * KiB; }

/// Each radius is a kernel of its own, so there are few, and other filters are padded with zeros.
i64 compiled_radius(const LineFilter& filter, const FirPass& pass) {
  constexpr std::array<i64, 7> radii{0, 4, 6, 9, 12, 16, LARGEST_FIR_2D_RADIUS};
  static_assert(LARGEST_FIR_2D_RADIUS == largest_small_radius);
  if (filter.radius() == 0 || !is_small_array(pass)) return *std::ranges::lower_bound(radii, filter.radius());
  constexpr i64 narrow = 9;
  return std::max(pass.down_filter.radius(), pass.across_filter.radius()) <= narrow ? narrow : radii.back();
}

template <class Real>
void run_fir_2d(GpuRunner& runner, const FirPass& pass) {
  constexpr i64 tile_rows = 32 * KiB / FIR_2D_GROUP_SIZE / sizeof(Real);
  // Tiles start on whole sectors of memory.
  constexpr i64 width_unit = 8;
  // Beyond this many tiles across, the rows that a tile shares with the one above would have left the cache.
  constexpr i64 most_tiles_in_cache = 128;
  const i64 down_radius = compiled_radius(pass.down_filter, pass);
  const i64 across_radius = compiled_radius(pass.across_filter, pass);
  i64 group_size = FIR_2D_GROUP_SIZE;
  const i64 padded_row = round_up(pass.across.extent, width_unit) + 2 * across_radius * pass.channels;
  if (padded_row <= group_size / 2 && !is_small_array(pass)) group_size /= 2;
  const i64 tile_width = (group_size - 2 * across_radius * pass.channels) / width_unit * width_unit;
  const bool is_stacked = pass.down_filter.changes_nothing() && pass.down.extent < tile_rows / 2 &&
                          pass.across.extent > pass.down.extent * tile_width;

  typename KernelTables<Real>::Fir2dTables tables{
      .outside_down = static_cast<Real>(pass.outside),
      .outside_across = static_cast<Real>(pass.outside * pass.down_filter.gain)};
  const auto set = [](auto& small, const LineFilter& filter, i64 radius) {
    small.gain = static_cast<Real>(filter.gain);
    std::ranges::copy(filter.step_weights(), small.steps + radius - filter.radius());
  };
  set(tables.down, pass.down_filter, down_radius);
  set(tables.across, pass.across_filter, across_radius);

  Axes rows = pass.others;
  rows.push_back(pass.down);
  const i64 tiles_across = ceil_div(pass.across.extent, tile_width * (is_stacked ? tile_rows : 1));
  const i64 tiles_down = ceil_div(pass.down.extent, is_stacked ? 1 : tile_rows);
  const bool goes_down_first = down_radius > 0 && tiles_across > most_tiles_in_cache;
  const Fir2dGeometry geometry{
      .planes = pass.others.table(),
      .down = pass.down_filter.border(),
      .across = pass.across_filter.border(),
      .down_stride = {pass.down.stride[source], pass.down.stride[target], pass.down.stride[counter]},
      .across_stride = {pass.across.stride[source], pass.across.stride[target], pass.across.stride[counter]},
      .fast_tiles = divisor_of(goes_down_first ? tiles_down : tiles_across),
      .slow_tiles = divisor_of(goes_down_first ? tiles_across : tiles_down),
      .goes_down_first = goes_down_first,
      .stores_packs = runner.has_packs(pass.to, target, pass.across, rows),
      .checks_samples = pass.checks_samples,
      .zone_shift = zone_shift(pass.from)};
  gpu::Kernel kernel =
      runner.kernel(kernels::gaussian_fir_2d, "gaussian_fir_2d", group_size, pass, {pass.down, pass.across});
  kernel.define({"DOWN_RADIUS", down_radius})
      .define({"ACROSS_RADIUS", across_radius})
      .define({"CHANNELS", pass.channels})
      .define({"TILE_ROWS", tile_rows})
      .define({"TILE_WIDTH", tile_width})
      .define({"STACKED", is_stacked})
      .define({"MIN_RESIDENT_GROUPS", (down_radius > 16 ? 2 : 3) * FIR_2D_GROUP_SIZE / group_size});
  const i64 tiles = pass.others.count() * tiles_down * tiles_across;
  runner.launch(
      kernel,
      {.tiles = tiles,
       .tile_cost = GpuRunner::tile_cost(pass.to.size(), tiles, tile_rows * tile_width, pass.across),
       .share = pass.share},
      tables, pass.from, pass.to, runner.flag_for(pass), geometry);
}

template <class Real>
void run_fir_line(GpuRunner& runner, const FirPass& pass) {
  constexpr i64 group_size = 256;
  const bool is_down = pass.down_filter.radius() > 0;
  const LineFilter& filter = is_down ? pass.down_filter : pass.across_filter;
  const Offsets& stride = pass.across.stride;
  Axis down = pass.down;
  Axis across{pass.across.extent / pass.channels,
              {stride[source] * pass.channels, stride[target] * pass.channels}};
  Axis& line = is_down ? down : across;
  Axis channels{pass.channels, stride};
  Axes elements = pass.others;
  for (Axis& axis : elements) axis.stride[counter] = 0;
  for (Axis* axis : {&down, &across, &channels}) {
    axis->stride[counter] = axis == &line ? 1 : 0;
    if (axis->extent > 1) elements.push_back(*axis);
  }

  const FirLineGeometry geometry{.elements = elements.table(),
                                 .element_count = elements.count(),
                                 .line = filter.border(),
                                 .stride = line.stride[source],
                                 .radius = static_cast<i32>(filter.radius()),
                                 .checks_samples = pass.checks_samples};
  const std::vector<Real> taps(filter.taps.begin(), filter.taps.end());
  // Taps beyond the ends of a line cost more.
  constexpr double costliest_border = 3;
  const i64 tiles = ceil_div(elements.count(), group_size);
  runner.job().launch(
      runner.kernel(kernels::gaussian_fir_line, "gaussian_fir_line", group_size, pass, {line}),
      {.tiles = tiles,
       .tile_cost = static_cast<double>(taps.size()) *
                    GpuRunner::tile_cost(elements.count(), tiles, group_size, pass.across),
       .cost_spread = costliest_border,
       .share = pass.share},
      pass.from, pass.to, runner.flag_for(pass), runner.job().upload(std::span(taps)),
      static_cast<Real>(filter.gain), static_cast<Real>(pass.outside), geometry);
}

template <class Real>
void run_direct(GpuRunner& runner, const FirPass& pass) {
  const i64 radius = std::max(pass.down_filter.radius(), pass.across_filter.radius());
  radius <= largest_small_radius ? run_fir_2d<Real>(runner, pass) : run_fir_line<Real>(runner, pass);
}

}  // namespace

void GpuRunner::run(const FirPass& pass) {
  real_ == DType::float32 ? run_direct<f32>(*this, pass) : run_direct<f64>(*this, pass);
}

}  // namespace voxpace::gaussian_detail
