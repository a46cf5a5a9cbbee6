#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <vector>

#include "core/shape.hpp"
#include "kernels/gaussian_fir_2d.hpp"
#include "kernels/gaussian_fir_line.hpp"
#include "kernels/gaussian_means.hpp"
#include "ops/filter/gaussian/gaps/gaps.hpp"
#include "ops/filter/gaussian/gpu/runner.hpp"
#include "ops/filter/gaussian/gpu/stretches.hpp"

namespace voxpace::gaussian_detail {
namespace {

constexpr i64 group_size = 256;
// Tiles start on whole sectors of memory.
constexpr i64 width_unit = 8;

/// Those that have code of their own in fir_runs.cl. The last does only where results are written in packs,
/// which takes less code.
constexpr std::array<i64, 4> narrow_radii{4, 6, 9, 12};

/// The radius that the kernel gives a filter, with zeros at its ends.
i64 padded_radius(const LineFilter& filter, bool is_narrow) {
  if (filter.changes_nothing()) return 0;
  return is_narrow ? *std::ranges::lower_bound(narrow_radii, filter.radius())
                   : round_up(std::max<i64>(filter.radius(), 1), STEPS_PER_TURN / 2);
}

template <class Real>
auto small_filter(const LineFilter& filter, bool is_narrow) {
  typename KernelTables<Real>::SmallFilter padded{
      .gain = static_cast<Real>(filter.gain), .radius = static_cast<i32>(padded_radius(filter, is_narrow))};
  const i64 first = is_narrow ? FIRST_NARROW_STEP(padded.radius) : 0;
  std::ranges::copy(filter.step_weights(), padded.steps + first + padded.radius - filter.radius());
  return padded;
}

/// The shape of a kernel's tiles: see fir_tiles.cl.
struct Tile {
  /// The results that a work-item holds, which is also the height.
  i64 run;
  i64 down_radius, across_radius;
  bool is_packed = false;
};

/// The rows of a tile that fills local memory with so many layers. The usual one passes 32 KB.
template <class Real>
i64 run_for(GpuRunner& runner, i64 layers) {
  return (runner.job().device().local_memory >= 48 * KiB ? 128 : 64) / layers / i64{sizeof(Real)};
}

/// Planes, of which some rows and columns are to be filtered.
struct Part {
  Axes planes;
  Axis down;
  Stretch rows, columns;
};

/// A pass as it is, or in stretches if its planes are thin.
std::vector<Part> parts_of(const FirPass& pass, const Tile& tile) {
  const Part whole{pass.others, pass.down, {0, pass.down.extent}, {0, pass.across.extent}};
  const i64 halo = tile.across_radius * pass.channels;
  const i64 long_row = 4 * group_size * pass.channels;
  std::vector<Part> parts;
  if (tile.down_radius == 0 && pass.down.extent < tile.run / 2 && is_worth_cutting(pass.across, long_row)) {
    const Windows windows{pass.across.extent, -halo, 2 * halo + width_unit};
    for (const Stretch& columns : stretches_of(pass.across, windows, long_row)) {
      parts.push_back({pass.others, columns.repeats, {0, columns.repeats.extent}, columns});
      if (pass.down.extent > 1) parts.back().planes.push_back(pass.down);
    }
  } else if (pass.across.extent * pass.others.count() < 2 * group_size &&
             is_worth_cutting(pass.down, tile.run)) {
    const Windows windows{pass.down.extent, -tile.down_radius, 2 * tile.down_radius};
    for (const Stretch& rows : stretches_of(pass.down, windows, tile.run)) {
      parts.push_back({pass.others, pass.down, rows, whole.columns});
      parts.back().planes.push_back(rows.repeats);
    }
  } else {
    parts.push_back(whole);
  }
  return parts;
}

template <class Real>
Fir2dGeometry geometry_of(const FirPass& pass, const Tile& tile, const Part& part) {
  constexpr i64 widest_stripe = 64;
  const i64 halos = 2 * tile.across_radius * pass.channels;
  const i64 run_width = tile.is_packed || halos == 0 ? 1 : tile.run * pass.channels;
  const i64 width =
      std::min(group_size - halos, group_size / run_width * run_width) / width_unit * width_unit;
  const i64 row = part.columns.end - part.columns.first;
  const i64 padded_row = round_up(row + halos, tile.is_packed || row % width_unit == 0 ? width_unit : 1);
  const i64 tiles_across = ceil_div((part.planes.count() - 1) * padded_row + row, width);
  const Offsets& down = part.down.stride;
  const Offsets& across = pass.across.stride;
  return {.planes = part.planes.table(),
          .plane_count = part.planes.count(),
          .down = tile.down_radius > 0 ? pass.down_filter.border()
                                       : border_of(BorderMode::nearest, part.down.extent),
          .across = pass.across_filter.border(),
          .down_stride = {down[source], down[target], down[counter]},
          .across_stride = {across[source], across[target], across[counter]},
          .first_row = part.rows.first,
          .end_row = part.rows.end,
          .first_column = part.columns.first,
          .end_column = part.columns.end,
          .padded_row = divisor_of(padded_row),
          .tiles_per_stripe = divisor_of(ceil_div(tiles_across, ceil_div(tiles_across, widest_stripe))),
          .tiles_down = divisor_of(ceil_div(part.rows.end - part.rows.first, tile.run)),
          .tile_width = static_cast<i32>(width),
          .reads_source = pass.from.dtype() != dtype_of<Real>,
          .writes_target = pass.to.dtype() != dtype_of<Real>,
          .checks_samples = pass.checks_samples,
          .zone_shift = zone_shift(pass.from)};
}

/// Calls `launch(kernel, tiles, geometry)` for each part of a pass.
template <class Real>
void for_each_part(GpuRunner& runner, const FirPass& pass, const Tile& tile, const gpu::KernelSource& code,
                   const char* name, Serves serves,
                   FunctionRef<void(gpu::Kernel&, gpu::Pass, Fir2dGeometry)> launch) {
  // Moving a sample costs about as much as so many steps of a filter.
  constexpr double move_cost = 40;
  const auto steps = static_cast<double>(2 * (tile.down_radius + tile.across_radius));
  for (const Part& part : parts_of(pass, tile)) {
    const Fir2dGeometry geometry = geometry_of<Real>(pass, tile, part);
    const i64 columns = geometry.plane_count * geometry.padded_row.value;
    // Strides down are taken in bytes.
    const i64 largest_index =
        std::max({columns, 4 * std::abs(part.down.stride[source]), 4 * std::abs(part.down.stride[target]),
                  4 * part.down.stride[counter]});
    gpu::Kernel kernel = runner.kernel(code, name, group_size, pass, serves, largest_index);
    kernel.define({"CHANNELS", pass.channels})
        .define({"RUN", tile.run})
        .define({"HAS_ONE_OUTER_AXIS", part.planes.size() <= 1})
        .define({"HAS_CONSTANT_BORDER", geometry.down.is_constant != 0 || geometry.across.is_constant != 0});
    const i64 row = geometry.end_column - geometry.first_column;
    const i64 tiles_across = ceil_div(columns - geometry.padded_row.value + row, geometry.tile_width);
    const i64 tiles = round_up(tiles_across, geometry.tiles_per_stripe.value) * geometry.tiles_down.value;
    const i64 results = geometry.plane_count * (geometry.end_row - geometry.first_row) * row;
    const double moves = GpuRunner::tile_cost(results, tiles, tile.run * geometry.tile_width, pass.across);
    const double share = pass.share * part.rows.share * part.columns.share;
    launch(kernel, {.tiles = tiles, .tile_cost = moves + steps / move_cost, .share = share}, geometry);
  }
}

template <class Real>
void run_fir_2d(GpuRunner& runner, const FirPass& pass) {
  // Where a MeansPass can take over, that pays once this part of the tiles have gaps, and a few more.
  constexpr i64 tiles_per_flagged = 32;
  Axes rows = pass.others;
  rows.push_back(pass.down);
  const bool has_packs = pass.across.extent * sizeof(Real) % pack_bytes == 0 &&
                         runner.has_packs(pass.to, target, pass.across, rows);
  const i64 radius = std::max(pass.down_filter.radius(), pass.across_filter.radius());
  // Coarse grids are small, so they do without, and a wide sigma needs one program less.
  const bool is_narrow =
      !runner.has_coarse_grids() && radius > 0 && radius <= narrow_radii.end()[has_packs ? -1 : -2];
  const typename KernelTables<Real>::Fir2dTables tables{
      small_filter<Real>(pass.down_filter, is_narrow), small_filter<Real>(pass.across_filter, is_narrow),
      static_cast<Real>(pass.outside), static_cast<Real>(pass.outside * pass.down_filter.gain)};
  // A sliding window needs more registers, and is as fast with a shorter run.
  constexpr i64 sliding_run = 16;
  const i64 run = is_narrow ? run_for<Real>(runner, 1) : std::min(run_for<Real>(runner, 1), sliding_run);
  const int resident_groups = is_narrow ? 3 : 16 / int{sizeof(Real)};
  const Tile tile{run, tables.down.radius, tables.across.radius, is_narrow && has_packs};
  const View flag = runner.flag_for(pass);
  const auto launch = [&](gpu::Kernel& kernel, gpu::Pass all, Fir2dGeometry geometry) {
    kernel.define({"NARROW", is_narrow}).define({"PACKED", tile.is_packed}).keep_resident(resident_groups);
    geometry.may_give_up = runner.may_give_up();
    geometry.patience = static_cast<i32>(
        runner.suits_means() ? all.tiles / tiles_per_flagged + tiles_per_flagged : all.tiles);
    runner.launch(kernel, all, tables, pass.from, pass.to, flag, geometry);
  };
  for_each_part<Real>(runner, pass, tile, kernels::gaussian_fir_2d, "gaussian_fir_2d",
                      is_narrow ? Serves::one_pass : Serves::whole_call, launch);
}

template <class Real>
void run_means(GpuRunner& runner, const MeansPass& pass) {
  // Each radius is a program.
  constexpr i64 usual_radius = 9;
  // Gaps take a second layer, and those that are filled look for a valid sample.
  constexpr double cost_of_gaps = 4;
  constexpr double cost_of_filling = 16;
  const i64 radius = std::max(pass.down_filter.radius(), pass.across_filter.radius()) <= usual_radius
                         ? usual_radius
                         : i64{LARGEST_MEANS_RADIUS};
  typename KernelTables<Real>::MeansTables tables{};
  const auto fill = [&](const LineFilter& filter, Real* steps, i32& reach) {
    if (filter.changes_nothing() && filter.nan_radius == 0) return i64{0};
    std::ranges::copy(filter.step_weights(), steps + radius - filter.radius());
    reach = static_cast<i32>(std::min(filter.nan_radius, radius));
    return radius;
  };
  const Tile tile{run_for<Real>(runner, 2), fill(pass.down_filter, tables.down, tables.down_reach),
                  fill(pass.across_filter, tables.across, tables.across_reach)};
  const bool is_first = pass.from_layers.weights.size() == 0;
  auto how = join_options<Real>(pass.plan, 0, 0);
  how.has_mask = pass.has_mask;
  if (!pass.has_mask) {
    const bool is_valid = std::isfinite(how.outside);
    const int signs = (how.outside < 0 ? 0 : SEES_PLUS) | (how.outside > 0 ? 0 : SEES_MINUS);
    tables.outside_weight = is_valid ? 1 : 0;
    const int seeds = how.omits != 0 ? int{SEES_PLUS} : signs;
    tables.outside_state = COUNTS | (is_valid == (how.omits != 0) ? seeds : 0);
  }
  // A mean times its weight is rounded too.
  if (!is_first) how.tie_rounding = 2 * std::numeric_limits<Real>::epsilon();
  const auto launch = [&](gpu::Kernel& kernel, gpu::Pass all, Fir2dGeometry geometry) {
    kernel.define({"RADIUS", radius})
        .define({"FILTERS_DOWN", tile.down_radius > 0})
        .define({"FILTERS_ACROSS", tile.across_radius > 0})
        .define({"IS_FIRST", is_first})
        .define({"IS_LAST", pass.to_layers.weights.size() == 0})
        .define({"OMITS", how.omits})
        .keep_resident(is_first && radius == usual_radius ? 3 : 2);
    all.cost_spread = how.omits != 0 ? cost_of_filling : cost_of_gaps;
    runner.launch(kernel, all, tables, pass.from, pass.from_layers.weights, pass.from_layers.states, pass.to,
                  pass.to_layers.weights, pass.to_layers.states, how, geometry);
  };
  for_each_part<Real>(runner, pass, tile, kernels::gaussian_means, "gaussian_means", Serves::one_pass,
                      launch);
}

template <class Real>
void run_fir_line(GpuRunner& runner, const FirPass& pass) {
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
      runner.kernel(kernels::gaussian_fir_line, "gaussian_fir_line", group_size, pass, Serves::one_pass),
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
  radius <= LARGEST_FIR_2D_RADIUS ? run_fir_2d<Real>(runner, pass) : run_fir_line<Real>(runner, pass);
}

}  // namespace

void GpuRunner::run(const MeansPass& pass) {
  real_ == DType::float32 ? run_means<f32>(*this, pass) : run_means<f64>(*this, pass);
}

void GpuRunner::run(const FirPass& pass) {
  real_ == DType::float32 ? run_direct<f32>(*this, pass) : run_direct<f64>(*this, pass);
}

}  // namespace voxpace::gaussian_detail
