#include <algorithm>

#include "core/shape.hpp"
#include "kernels/gaussian_band.hpp"
#include "ops/filter/gaussian/gpu/runner.hpp"
#include "ops/filter/gaussian/gpu/stretches.hpp"

namespace voxpace::gaussian_detail {
namespace {

constexpr i64 warp_size = 32;

/// The size of the fewest equal parts of `count` that are at most `most`, as a multiple of `unit`.
i64 equal_part(i64 count, i64 most, i64 unit = 1) {
  return count <= most ? count : round_up(ceil_div(count, ceil_div(count, most / unit * unit)), unit);
}

ColumnTiling column_tiling(i64 blocks, i64 bundles) {
  constexpr i64 widest_stripe = 64;
  const i64 blocks_per_stack = equal_part(blocks, BAND_WARPS);
  return {divisor_of(blocks_per_stack), divisor_of(equal_part(bundles, widest_stripe)),
          divisor_of(ceil_div(blocks, blocks_per_stack))};
}

RowTiling row_tiling(const Band& band, i64 blocks, i64 lines) {
  // Eight teams keep out of each other's banks, with an odd pitch.
  constexpr i64 usual_pitch = BAND_TILE_PACKS / 8 - 1;
  constexpr i64 fewest_blocks = 3;
  const auto window_of = [&](i64 count) { return band.start_of(count - 1) + band.rows_per_block(); };
  const auto pitch_of = [&](i64 count) { return std::max(window_of(count), count * BAND_ROWS) | 1; };
  i64 most = band.up;
  while (pitch_of(most + 1) <= (most < fewest_blocks ? i64{BAND_GROUP_SIZE} : usual_pitch)) ++most;
  const i64 per_piece = equal_part(blocks, most, band.up);
  const i64 pitch = pitch_of(per_piece);
  const i64 pieces = ceil_div(blocks, per_piece);
  const i64 teams = std::min({BAND_TILE_PACKS / pitch, BAND_GROUP_SIZE / per_piece, i64{MOST_BAND_TEAMS}});
  return {.pieces_per_line = divisor_of(pieces),
          .teams = divisor_of(teams),
          .window = divisor_of(window_of(per_piece)),
          .kept = divisor_of(per_piece * BAND_ROWS),
          .piece_count = lines * pieces,
          .blocks_per_piece = static_cast<i32>(per_piece),
          .pitch = static_cast<i32>(pitch)};
}

}  // namespace

View GpuRunner::table_of(const Band& band) {
  // One upload serves the whole call.
  if (tables_.size() == 0) {
    std::vector<double> all;
    for (const Band* each : bands_) all.insert(all.end(), each->table.begin(), each->table.end());
    const std::vector<f32> rounded(all.begin(), real_ == DType::float32 ? all.end() : all.begin());
    tables_ = real_ == DType::float32 ? job_.upload(std::span(rounded)) : job_.upload<f64>(all);
  }
  i64 start = 0;
  for (auto each = bands_.begin(); *each != &band; ++each) start += std::ssize((*each)->table);
  return tables_.sliced(0, start * size_of(real_), tables_.size());
}

void GpuRunner::run(const BandPass& pass) {
  // With fewer lines side by side, neighbouring work-items would not share sectors of memory. With too few in
  // all, warps would idle.
  constexpr i64 fewest_columns = 5;
  constexpr i64 fewest_lines = 2 * warp_size;
  const Band& band = pass.band;
  const i64 stretch_length = 4 * BAND_ROWS * band.up;
  const bool has_columns = pass.faster.count() >= fewest_columns;
  const bool has_few_lines = pass.slower.count() * pass.faster.count() < fewest_lines;
  if (!has_columns || !has_few_lines || !is_worth_cutting(pass.line, stretch_length)) {
    run_stretch(pass, {0, pass.line.extent}, has_columns && !has_few_lines);
    return;
  }
  const Windows windows{pass.border.length, pass.first, band.steps + 1, band.up, band.down};
  for (const Stretch& stretch : stretches_of(pass.line, windows, stretch_length)) {
    BandPass part = pass;
    part.slower.push_back(stretch.repeats);
    run_stretch(part, stretch, true);
  }
}

void GpuRunner::run_stretch(const BandPass& pass, const Stretch& stretch, bool has_columns) {
  const Band& band = pass.band;
  Axes faster = pass.faster;
  const Axis inner = faster.take_fastest();
  Axes outer = pass.slower;
  for (const Axis& axis : faster) outer.push_back(axis);
  const i64 lines = outer.count() * inner.extent;
  const BandGeometry geometry{
      .outer = outer.table(),
      .inner = divisor_of(inner.extent),
      .inner_stride = {inner.stride[source], inner.stride[target], inner.stride[counter]},
      .line_count = lines,
      .line = pass.border,
      .stride = {pass.line.stride[source], pass.line.stride[target], pass.line.stride[counter]},
      .first_block = stretch.first / BAND_ROWS,
      .results = stretch.end,
      .first = pass.first,
      .up = divisor_of(band.up),
      .down = static_cast<i32>(band.down),
      .steps = static_cast<i32>(band.steps),
      .rows_per_block = static_cast<i32>(band.rows_per_block()),
      .reads_source = pass.from.dtype() != real_ ? 1 : 0,
      .writes_target = pass.to.dtype() != real_ ? 1 : 0,
      .checks_samples = pass.checks_samples ? 1 : 0,
      .zone_shift = zone_shift(pass.from),
      .unused = 0};

  // Reading a sample and writing one cost about as much as so many steps of a block.
  constexpr double move_cost = 3;
  const i64 blocks = ceil_div(stretch.end - stretch.first, BAND_ROWS);
  const double cost = static_cast<double>(blocks * lines * band.steps) +
                      move_cost * stretch.share * static_cast<double>(pass.from.size() + pass.to.size()) / 2 *
                          tile_cost(1, 1, 1, has_columns ? inner : pass.line);
  // Tiles of very short rows spend most of their time on borders.
  const double cost_spread = has_columns ? 2 : 12;
  const i64 lines_each = pack_bytes / size_of(real_);
  const auto launch_band = [&](const char* name, i64 tiles, const auto& tiling) {
    gpu::Kernel code = kernel(kernels::gaussian_band, name, BAND_GROUP_SIZE, pass, Serves::whole_call);
    code.keep_resident(3).define({"HAS_ONE_OUTER_AXIS", outer.size() <= 1});
    const gpu::Pass all{.tiles = tiles,
                        .tile_cost = cost / static_cast<double>(tiles),
                        .cost_spread = cost_spread,
                        .share = pass.share * stretch.share};
    const auto launch_with = [&](auto gain, auto outside) {
      job_.launch(code, all, pass.from, pass.to, flag_for(pass), table_of(band), gain, outside, geometry,
                  tiling);
    };
    real_ == DType::float32 ? launch_with(static_cast<f32>(band.gain), static_cast<f32>(pass.outside))
                            : launch_with(band.gain, pass.outside);
  };
  if (has_columns) {
    const i64 bundles = ceil_div(lines, lines_each * warp_size);
    const ColumnTiling tiling = column_tiling(blocks, bundles);
    const i64 warps = round_up(bundles, tiling.bundles_per_stripe.value) * tiling.stacks_per_line.value *
                      tiling.blocks_per_stack.value;
    const i64 tiles = ceil_div(warps, BAND_WARPS);
    launch_band("gaussian_band_columns", tiles, tiling);
  } else {
    const RowTiling tiling = row_tiling(band, blocks, lines);
    const i64 tiles = ceil_div(tiling.piece_count, tiling.teams.value * lines_each);
    launch_band("gaussian_band_rows", tiles, tiling);
  }
}

}  // namespace voxpace::gaussian_detail
