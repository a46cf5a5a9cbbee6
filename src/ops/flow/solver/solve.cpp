// The order of the steps. Coarse to fine: each size of the frames proposes its motion, doubled, to the next.

#include <algorithm>
#include <cmath>

#include "ops/flow/solver/level.hpp"
#include "primitives/scan.hpp"

namespace voxpace::flow_detail {
namespace {

/// Of choice and refinement. Each lets a good vector spread to the next segment.
constexpr i32 rounds = 3;
constexpr i32 message_turns = 4;
/// An even number, so that the motions end on the side where they began.
constexpr i32 sweeps = 4;
/// Steps towards a rival's best match, and turns in which rivals spread. Aliasing can hide a pattern's
/// repeats from the searches of a patch of cells, which the turns must cross.
constexpr i32 rival_steps = 3;
constexpr i32 rival_turns = 7;

/// The CPU searches as many segments at a time as keep their costs in its cache.
constexpr i64 searched_bytes = 4 * MiB;

/// Labels like noise fill every piece, and queue for the same atomics. A grid cannot.
double piece_cost_spread(const Plan& plan) { return plan.cell > 0 ? 8 : 200; }
double stretch_cost_spread(const Plan& plan) { return plan.cell > 0 ? 16 : 128; }

Calls each_segment(const PlacedLevel& level) {
  return {.lines = level.plan.segments, .work = 32 * level.plan.links, .spread = 4};
}

Calls each_piece(const PlacedLevel& level, i64 columns = 1, double share = 0) {
  return {level.pieces, columns, i64{128} * level.plan.channels, piece_cost_spread(level.plan), share};
}

Calls each_pixel(const PlacedLevel& level, i64 planes = 1, i64 more_rows = 0) {
  return {.lines = planes * (level.plan.height + more_rows), .columns = level.plan.width, .work = 2};
}

/// Makes the textures, and the lists of runs and neighbours.
void set_up(Job& job, PlacedLevel& level) {
  const Plan& plan = level.plan;
  job.fill_bytes(level.counters, 0);
  run(job, level, Step::sample_contrast, {.lines = CONTRAST_SAMPLES, .work = 256});
  run(job, level, Step::plan_level, {.lines = 1});
  run(job, level, Step::make_texture, each_pixel(level, 2 * plan.channels, 2 * PADDING_ROWS));
  if (plan.cell > 0) run(job, level, Step::number_cells, each_pixel(level));

  const Calls stretches{plan.height, ceil_div(plan.width, plan.walk_pixels), i64{8} * plan.walk_pixels,
                        stretch_cost_spread(plan), 0.05};
  const View first_run = level.array(level.offsets.first_run, DType::uint32, {i64{plan.segments} + 1});
  run(job, level, Step::survey_stretch, stretches);
  exclusive_scan(job, first_run);
  run(job, level, Step::file_stretch, stretches);
  // A GPU is quicker to skip the pieces that do not exist than to say how many do.
  if (!job.on_gpu())
    level.pieces = plan.segments + ceil_div(first_run.data<u32>()[plan.segments], PIECE_RUNS);
  run(job, level, Step::sum_piece, each_piece(level, SELF_PROBES, 0.05));
  run(job, level, Step::describe_segment, each_segment(level));
}

/// One frame's textures as [y, x, channel].
View textures_of(const PlacedLevel& level, i64 frame) {
  const Plan& plan = level.plan;
  const Dims padded{2, plan.channels, plan.height + 2 * PADDING_ROWS, i64{plan.width} + 2 * PADDING_COLUMNS};
  return level.array(level.offsets.textures, DType::uint8, padded)
      .indexed(0, frame)
      .sliced(1, PADDING_ROWS, PADDING_ROWS + plan.height)
      .sliced(2, PADDING_COLUMNS, PADDING_COLUMNS + plan.width)
      .transposed({1, 2, 0});
}

/// Picks the best displacements from int64 `costs[segment - first, dy, dx]`.
void find_minima(Job& job, PlacedLevel& level, i64 first, const View& costs) {
  const i64 window = costs.shape()[1];
  level.plan.first_searched = static_cast<i32>(first);
  level.plan.window_pitch = static_cast<i32>(costs.shape()[2]);
  if (level.plan.seeks_pan != 0)
    run(job, level, Step::sum_frame_cost, {window, window, 8 * costs.shape()[0]}, costs);
  run(job, level, Step::find_row_minimum, {costs.shape()[0], window, 4 * window}, costs);
  run(job, level, Step::find_minima, {costs.shape()[0], 1, 64 * window}, costs);
  if (level.plan.seeks_pan != 0) run(job, level, Step::propose_pan, {.lines = 1}, costs);
}

/// Tries every whole displacement in a window.
void search(Job& job, PlacedLevel& level, Job* cramped_gpu, double share) {
  const Plan& plan = level.plan;
  const FramePair textures{textures_of(level, 0), textures_of(level, 1)};
  // A level that seeks a pan has too few pixels to be worth sending, and windows too wide to be cut.
  if (cramped_gpu != nullptr && plan.seeks_pan == 0) {
    const SegmentCosts found = segment_costs(cramped_gpu->part(share), textures.a, textures.b, level.rows,
                                             {plan.radius, plan.border});
    find_minima(job, level, 0, found.costs);
    return;
  }
  const i64 window = 2 * plan.radius + 1;
  const i64 pitch = job.on_gpu() ? window : round_up(window, columns_at_once);
  const bool is_at_once = job.on_gpu() || plan.seeks_pan != 0;
  const i64 batch = is_at_once ? plan.segments : ceil_div(searched_bytes, window * pitch * i64{sizeof(i64)});
  const Array room =
      job.allocate(DType::int64, {std::min<i64>(batch, plan.segments) + plan.seeks_pan, window, pitch});
  for (i64 first = 0; first < plan.segments; first += batch) {
    const i64 count = std::min(batch, plan.segments - first);
    const View costs = room.sliced(0, 0, count);
    if (job.on_gpu()) {
      costs_on_gpu(job, textures, level.rows, plan.border, costs, share);
    } else {
      search_on_cpu(job, level, first, costs, share * static_cast<double>(count) / plan.segments);
    }
    find_minima(job, level, first, room.sliced(0, 0, count + plan.seeks_pan));
  }
}

void repeat(Job& job, PlacedLevel& level, Step step, i32 turns) {
  for (level.plan.turn = 0; level.plan.turn < turns; ++level.plan.turn)
    run(job, level, step, each_segment(level));
}

void choose(Job& job, PlacedLevel& level, double share) {
  run(job, level, level.plan.round == 0 ? Step::offer_first_candidates : Step::offer_candidates,
      each_segment(level));
  run(job, level, Step::match_piece, each_piece(level, MOST_CANDIDATES, share));
  run(job, level, Step::weigh_candidates, each_segment(level));
  repeat(job, level, Step::pass_messages, message_turns);
}

void refine(Job& job, PlacedLevel& level, double share) {
  run(job, level, Step::linearise_piece, each_piece(level, 1, share));
  run(job, level, Step::prepare_newton, each_segment(level));
  repeat(job, level, Step::relax_motion, sweeps);
  run(job, level, Step::summarise_level, {.lines = 1});
}

/// Replaces the textures, so it comes after all that matches their detail.
void check_against_brightness(Job& job, PlacedLevel& level, Job* cramped_gpu) {
  run(job, level, Step::make_plain_texture, each_pixel(level, 2 * level.plan.channels, 2 * PADDING_ROWS));
  search(job, level, cramped_gpu, 0.04);
  run(job, level, Step::offer_brightness_minima, each_segment(level));
  run(job, level, Step::match_piece, each_piece(level, MOST_CANDIDATES));
  run(job, level, Step::overrule_by_brightness, each_segment(level));
}

}  // namespace

void solve(Job& job, std::vector<PlacedLevel>& levels, Job* cramped_gpu) {
  for (std::size_t depth = 1; depth < levels.size(); ++depth)
    run(job, levels[depth], Step::halve_image, each_pixel(levels[depth], 2 * levels[depth].plan.channels));

  for (auto depth = std::ssize(levels) - 1; depth >= 0; --depth) {
    const Progress::Stage stage(job.progress(), depth == 0 ? 0.6 : 0.9 / std::pow(4, depth));
    PlacedLevel& level = levels[depth];
    set_up(job, level);
    search(job, level, cramped_gpu, 0.25);
    run(job, level, Step::link_segment, each_segment(level));
    for (level.plan.round = 0; level.plan.round < rounds; ++level.plan.round) {
      choose(job, level, 0.25 / rounds);
      refine(job, level, 0.25 / rounds);
    }
    if (depth == 0) refine(job, level, 0.25 / rounds);
    run(job, level, Step::record_motion, each_segment(level));
  }
}

SegmentFlow conclude(Job& job, PlacedLevel& finest, Job* cramped_gpu) {
  const Plan& plan = finest.plan;
  finest.plan.round = -1;
  for (finest.plan.turn = 0; plan.turn < rival_turns; ++finest.plan.turn) {
    run(job, finest, Step::offer_rivals, each_segment(finest));
    run(job, finest, Step::match_piece, each_piece(finest, MOST_CANDIDATES, 0.06 / rival_turns));
    run(job, finest, Step::judge_rivals, each_segment(finest));
    for (i32 step = 0; step < rival_steps && plan.turn == 0; ++step) {
      run(job, finest, Step::linearise_piece, each_piece(finest));
      run(job, finest, Step::pursue_rival, each_segment(finest));
    }
  }
  // The cells of a grid are not objects.
  if (plan.cell == 0) check_against_brightness(job, finest, cramped_gpu);
  run(job, finest, Step::inspect_piece, each_piece(finest));

  const auto written = [&](Step step, const Calls& calls, DType dtype, const Dims& shape) {
    Array result = job.allocate(dtype, shape);
    run(job, finest, step, calls, result);
    return result;
  };
  const Calls segments{plan.segments};
  return {
      .ids = plan.cell > 0 ? written(Step::write_cell_id, segments, DType::int64, {plan.segments}) : Array(),
      .vectors = written(Step::write_vector, segments, DType::float32, {plan.segments, 2}),
      .field = written(Step::write_field, each_pixel(finest), DType::float32, {plan.height, plan.width, 2}),
      .reliable = written(Step::write_reliable, segments, DType::boolean, {plan.segments})};
}

}  // namespace voxpace::flow_detail
