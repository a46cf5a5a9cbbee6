#include <algorithm>
#include <array>

#include "core/shape.hpp"
#include "kernels/gaussian_fir_2d.hpp"
#include "kernels/gaussian_fir_line.hpp"
#include "ops/filter/gaussian/gpu/runner.hpp"

namespace voxpace::gaussian_detail {
namespace {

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

template <class Real>
void run_fir_2d(GpuRunner& runner, const FirPass& pass) {
  constexpr i64 group_size = 256;
  // The results that a work-item holds, which is also the height of a tile. The usual tile passes 32 KB.
  const i64 run = (runner.job().device().local_memory >= 48 * KiB ? 128 : 64) / i64{sizeof(Real)};
  // Tiles start on whole sectors of memory.
  constexpr i64 width_unit = 8;
  constexpr i64 widest_stripe = 64;
  constexpr i64 shortest_stretch = 64;
  Axes rows = pass.others;
  rows.push_back(pass.down);
  const bool has_packs = pass.across.extent * sizeof(Real) % pack_bytes == 0 &&
                         runner.has_packs(pass.to, target, pass.across, rows);
  const i64 radius = std::max(pass.down_filter.radius(), pass.across_filter.radius());
  // Coarse grids are small, so they do without, and a wide sigma needs one program less.
  const bool is_narrow =
      !runner.has_coarse_grids() && radius > 0 && radius <= narrow_radii.end()[has_packs ? -1 : -2];
  const bool is_packed = is_narrow && has_packs;
  const typename KernelTables<Real>::Fir2dTables tables{
      small_filter<Real>(pass.down_filter, is_narrow), small_filter<Real>(pass.across_filter, is_narrow),
      static_cast<Real>(pass.outside), static_cast<Real>(pass.outside * pass.down_filter.gain)};
  const i64 halos = 2 * tables.across.radius * pass.channels;
  const i64 in_whole_runs =
      is_packed || halos == 0 ? group_size : group_size / (run * pass.channels) * (run * pass.channels);
  const i64 tile_width = std::min(group_size - halos, in_whole_runs) / width_unit * width_unit;

  Axes planes = pass.others;
  Axis down = pass.down;
  i64 row_length = pass.across.extent;
  const bool is_folded =
      pass.down_filter.changes_nothing() && down.extent < run / 2 && row_length >= run * shortest_stretch;
  if (is_folded) {
    if (down.extent > 1) planes.push_back(down);
    row_length = round_up(ceil_div(row_length, run), width_unit * pass.channels);
    down = {ceil_div(pass.across.extent, row_length), pass.across.stride};
    for (i64& stride : down.stride) stride *= row_length;
  }
  const i64 padded_row =
      round_up(row_length + halos, is_packed || row_length % width_unit == 0 ? width_unit : 1);
  const i64 tiles_across = ceil_div((planes.count() - 1) * padded_row + row_length, tile_width);
  const i64 stripes = ceil_div(tiles_across, widest_stripe);
  const Fir2dGeometry geometry{
      .planes = planes.table(),
      .plane_count = planes.count(),
      .down = is_folded ? border_of(BorderMode::nearest, down.extent) : pass.down_filter.border(),
      .across = pass.across_filter.border(),
      .down_stride = {down.stride[source], down.stride[target], down.stride[counter]},
      .across_stride = {pass.across.stride[source], pass.across.stride[target], pass.across.stride[counter]},
      .rows = down.extent,
      .row_length = row_length,
      .last_row_length = pass.across.extent - (is_folded ? (down.extent - 1) * row_length : 0),
      .padded_row = divisor_of(padded_row),
      .tiles_per_stripe = divisor_of(ceil_div(tiles_across, stripes)),
      .tiles_down = divisor_of(ceil_div(down.extent, run)),
      .tile_width = static_cast<i32>(tile_width),
      .is_folded = is_folded,
      .reads_source = pass.from.dtype() != dtype_of<Real>,
      .writes_target = pass.to.dtype() != dtype_of<Real>,
      .checks_samples = pass.checks_samples,
      .zone_shift = zone_shift(pass.from)};

  // Strides down are taken in bytes.
  const i64 largest_index = std::max(
      {planes.count() * padded_row, 4 * std::abs(down.stride[source]), 4 * std::abs(down.stride[target])});
  gpu::Kernel kernel = runner.kernel(kernels::gaussian_fir_2d, "gaussian_fir_2d", group_size, pass,
                                     is_narrow ? Serves::one_pass : Serves::whole_call, largest_index);
  kernel.define({"CHANNELS", pass.channels})
      .define({"RUN", run})
      .define({"NARROW", is_narrow})
      .define({"PACKED", is_packed})
      .define({"HAS_ONE_OUTER_AXIS", planes.size() <= 1})
      .define({"MAY_BE_FOLDED", is_folded || !is_narrow})
      .define({"HAS_CONSTANT_BORDER", geometry.down.is_constant != 0 || geometry.across.is_constant != 0})
      .define({"MIN_RESIDENT_GROUPS", 3});
  const i64 tiles = stripes * geometry.tiles_per_stripe.value * geometry.tiles_down.value;
  // Moving a sample costs about as much as so many steps of a filter.
  constexpr double move_cost = 40;
  const auto steps = static_cast<double>(2 * (tables.down.radius + tables.across.radius));
  const double moves = GpuRunner::tile_cost(pass.to.size(), tiles, run * tile_width, pass.across);
  runner.launch(kernel, {.tiles = tiles, .tile_cost = moves + steps / move_cost, .share = pass.share}, tables,
                pass.from, pass.to, runner.flag_for(pass), geometry);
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

void GpuRunner::run(const FirPass& pass) {
  real_ == DType::float32 ? run_direct<f32>(*this, pass) : run_direct<f64>(*this, pass);
}

}  // namespace voxpace::gaussian_detail
