#include <algorithm>

#include "kernels/gaussian_resample.hpp"
#include "ops/filter/gaussian/gpu/runner.hpp"
#include "ops/filter/gaussian/gpu/stretches.hpp"

namespace voxpace::gaussian_detail {
namespace {

constexpr i64 group_size = 256;

template <class Real>
using Constants = KernelTables<Real>;

i64 factor_of(const Resampling& axis) { return axis.decimation != nullptr ? axis.decimation->factor() : 1; }

ResampleGeometry geometry_of(const ResamplePass& pass, const Stretch& columns, DType real) {
  const Offsets& down = pass.down.stride;
  const Offsets& across = pass.across.stride;
  return {.planes = pass.others.table(),
          .down = pass.columns.border,
          .across = pass.rows.border,
          .down_stride = {down[source], down[target], down[counter]},
          .across_stride = {across[source], across[target], across[counter]},
          .rows = pass.down.extent,
          .first_column = columns.first,
          .end_column = columns.end,
          .first_down = pass.columns.first,
          .first_across = pass.rows.first,
          .across_factor = divisor_of(factor_of(pass.rows)),
          .down_factor = static_cast<i32>(factor_of(pass.columns)),
          .converts = pass.from.dtype() != real || pass.to.dtype() != real ? 1 : 0,
          .checks_samples = pass.checks_samples ? 1 : 0,
          .zone_shift = zone_shift(pass.from)};
}

template <class Real>
void launch(GpuRunner& runner, const char* name, const ResamplePass& pass, ResampleGeometry geometry,
            const auto& tables) {
  const View flag = runner.flag_for(pass);
  geometry.may_give_up = runner.may_give_up() ? 1 : 0;
  gpu::Kernel kernel = runner.kernel(kernels::gaussian_resample, name, group_size, pass, Serves::whole_call);
  kernel.define({"CHANNELS", pass.channels})
      .define({"HAS_ONE_OUTER_AXIS", pass.others.size() <= 1})
      .keep_resident(sizeof(Real) == 4 ? 4 : 2);
  const i64 tiles = pass.others.count() * geometry.tiles_down.value * geometry.tiles_across.value;
  // A tile takes about as long however few of its work-items have a column.
  const i64 rows = pass.expands ? std::min(geometry.rows, i64{geometry.tile_cells} * geometry.down_factor)
                                : std::min<i64>(geometry.rows, geometry.tile_cells) * geometry.down_factor;
  const double cost = static_cast<double>(rows + Constants<Real>::SPLINE_CELLS * geometry.down_factor) *
                      GpuRunner::tile_cost(1, 1, 1, pass.across);
  runner.launch(kernel, {.tiles = tiles, .tile_cost = cost, .cost_spread = 2, .share = pass.share}, tables,
                pass.from, pass.to, flag, geometry);
}

template <class Real>
void reduce(GpuRunner& runner, const ResamplePass& pass, const Stretch& columns) {
  constexpr i64 cells = Constants<Real>::SPLINE_CELLS;
  ResampleGeometry geometry = geometry_of(pass, columns, dtype_of<Real>);
  typename Constants<Real>::ReduceTables tables{.outside = static_cast<Real>(pass.outside)};
  if (const Decimation* down = pass.columns.decimation) {
    // The kernel's windows have their nearest sample in the middle.
    const i64 padding = cells / 2 * down->factor() - down->reduce.nearest_of(0);
    geometry.first_down -= padding;
    for (i64 step = 0; step < cells * down->factor(); ++step)
      tables.down[step % down->factor()][step / down->factor()] =
          static_cast<Real>(down->reduce.weight_of(0, step - padding));
  }
  if (const Decimation* across = pass.rows.decimation) {
    geometry.across_steps = static_cast<i32>(across->span);
    geometry.across_nearest = static_cast<i32>(across->reduce.nearest_of(0));
    for (i64 step = 0; step < across->span; ++step)
      tables.across[step] = static_cast<Real>(across->reduce.weight_of(0, step));
  }
  const i64 channels = pass.channels;
  const i64 width =
      ((group_size / channels - 1 - geometry.across_steps) / factor_of(pass.rows) + 1) * channels;
  geometry.tile_width = divisor_of(std::min(width, columns.end - columns.first));
  geometry.tiles_across = divisor_of(ceil_div(columns.end - columns.first, width));

  // Short tiles read more rows twice, but a small array needs them to fill a GPU.
  constexpr i64 usual_tiles = 512;
  constexpr i64 fewest_cells = std::min<i64>(Constants<Real>::REDUCED_ROWS, 15);
  const i64 all_cells = pass.others.count() * geometry.tiles_across.value * geometry.rows;
  const bool is_small = geometry.down_factor > 1 && all_cells < usual_tiles * Constants<Real>::REDUCED_ROWS;
  geometry.tile_cells = static_cast<i32>(is_small ? fewest_cells : i64{Constants<Real>::REDUCED_ROWS});
  geometry.tiles_down = divisor_of(ceil_div(geometry.rows, geometry.tile_cells));
  launch<Real>(runner, "gaussian_reduce", pass, geometry, tables);
}

template <class Real>
void expand(GpuRunner& runner, const ResamplePass& pass, const Stretch& columns) {
  constexpr i64 cells = Constants<Real>::SPLINE_CELLS;
  ResampleGeometry geometry = geometry_of(pass, columns, dtype_of<Real>);
  typename Constants<Real>::ExpandTables tables{};
  const auto fill = [](const Decimation* decimation, auto& weights, i32& turn, i64& first) {
    if (decimation == nullptr) return;
    const Band& band = decimation->expand;
    const i64 padding = cells / 2 - band.nearest_of(0);
    first -= padding;
    for (i64 phase = 0; phase < band.up; ++phase) {
      turn += band.nearest_of(phase) == band.nearest_of(0) ? 1 : 0;
      for (i64 step = 0; step < cells; ++step)
        weights[phase][step] = static_cast<Real>(band.weight_of(phase, step - padding));
    }
  };
  fill(pass.columns.decimation, tables.down, tables.down_turn, geometry.first_down);
  fill(pass.rows.decimation, tables.across, tables.across_turn, geometry.first_across);

  // Short tiles read more rows twice, but a small array needs them to fill a GPU.
  constexpr i64 usual_tiles = 2048;
  constexpr i64 fewest_cells = 8;
  const i64 most_cells = geometry.down_factor > 1 ? 32 : 96;
  const i64 cells_down = ceil_div(geometry.rows, geometry.down_factor);
  geometry.tiles_across = divisor_of(ceil_div(columns.end - columns.first, group_size));
  const i64 all_cells = pass.others.count() * geometry.tiles_across.value * cells_down;
  // A tile may start and end within a cell.
  const i64 cells_across = (ceil_div(group_size - 1, pass.channels * factor_of(pass.rows)) + 1) +
                           (pass.rows.decimation != nullptr ? cells : 0);
  geometry.tile_width = divisor_of(cells_across * pass.channels);
  const i64 room = Constants<Real>::COARSE_TILE_REALS / geometry.tile_width.value -
                   (pass.columns.decimation != nullptr ? cells : 0);
  geometry.tile_cells =
      static_cast<i32>(std::min(std::clamp(all_cells / usual_tiles, fewest_cells, most_cells), room));
  geometry.tiles_down = divisor_of(ceil_div(cells_down, geometry.tile_cells));
  launch<Real>(runner, "gaussian_expand", pass, geometry, tables);
}

void run_columns(GpuRunner& runner, DType real, const ResamplePass& pass, const Stretch& columns) {
  if (pass.expands) {
    (real == DType::float32 ? expand<f32> : expand<f64>)(runner, pass, columns);
  } else {
    (real == DType::float32 ? reduce<f32> : reduce<f64>)(runner, pass, columns);
  }
}

}  // namespace

void GpuRunner::run(const ResamplePass& pass) {
  constexpr i64 fewest_rows = 16;
  const i64 channels = pass.channels;
  const i64 length = 2 * group_size * channels * (pass.expands ? factor_of(pass.rows) : 1);
  if (pass.columns.decimation != nullptr || pass.down.extent >= fewest_rows ||
      !is_worth_cutting(pass.across, length)) {
    run_columns(*this, real_, pass, {0, pass.across.extent});
    return;
  }
  const Band& band = pass.expands ? pass.rows.decimation->expand : pass.rows.decimation->reduce;
  // A tile that reduces flags all its columns, also those that it leaves out.
  const Windows windows{pass.rows.border.length * channels, pass.rows.first * channels,
                        band.steps * channels + group_size, band.up, band.down};
  for (const Stretch& columns : stretches_of(pass.across, windows, length)) {
    ResamplePass part = pass;
    if (pass.down.extent > 1) part.others.push_back(pass.down);
    part.down = columns.repeats;
    part.columns.border = border_of(BorderMode::nearest, part.down.extent);
    part.share *= columns.share;
    run_columns(*this, real_, part, columns);
  }
}

}  // namespace voxpace::gaussian_detail
