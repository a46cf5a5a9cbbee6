// Chooses the levels, and where their arrays lie.

#include "ops/flow/solver/level.hpp"

#include <algorithm>
#include <array>

namespace voxpace::flow_detail {
namespace {

/// Smaller frames can afford wider searches, which catch small objects that move fast.
constexpr std::array<i64, 3> search_radius_by_depth{7, 15, 23};
/// In pixels. It keeps the sum of two distances between vectors within 32 bits.
constexpr i64 longest_motion = i64{1} << 18;
constexpr i64 grid_links = 4;
/// One call of a step visits all the cells.
constexpr i64 most_cells_for_pan = 144;

/// How far to look in frames that have been halved `depth` times.
struct SearchRange {
  SearchRange(const SegmentFlowOptions& options, i64 depth, i64 longer_side)
      : radius(search_radius_by_depth[std::min<i64>(depth, search_radius_by_depth.size() - 1)]),
        is_enough(longer_side <= 2 * search_radius_by_depth.back()) {
    if (is_enough) radius = std::max(radius, longer_side / 2);
    // The smallest frames may not tell a pattern's repeats apart, so the next size searches almost as far.
    if (depth > 1 && longer_side <= 4 * search_radius_by_depth.back())
      radius = std::max(radius, 2 * longer_side / 5);
    if (options.radius) {
      limit = ceil_div(*options.radius, i64{1} << depth);
      radius = depth == 0 ? limit : std::min(radius, limit);
      is_enough |= limit <= search_radius_by_depth.front() / 2;
    }
  }

  /// Of the exhaustive search.
  i64 radius;
  /// Whether smaller frames could add nothing.
  bool is_enough;
  /// Of any vector.
  i64 limit = longest_motion;
};

std::vector<PlacedLevel> plan_levels(const FramePair& frames, i64 segments, i64 cell,
                                     const SegmentFlowOptions& options) {
  std::vector<PlacedLevel> levels;
  for (i64 depth = 0; levels.empty() || levels.back().plan.is_coarsest == 0; ++depth) {
    const i64 height = ceil_div(frames.height(), i64{1} << depth);
    const i64 width = ceil_div(frames.width(), i64{1} << depth);
    const SearchRange range(options, depth, std::max(height, width));
    Plan plan{};
    if (depth > 0) {
      cell = COARSE_CELL;
      segments = ceil_div(height, cell) * ceil_div(width, cell);
      plan.finer_height = levels.back().plan.height;
      plan.finer_width = levels.back().plan.width;
    }
    plan.height = static_cast<i32>(height);
    plan.width = static_cast<i32>(width);
    plan.channels = static_cast<i32>(frames.channels());
    plan.border = static_cast<i32>(options.border >> depth);
    plan.segments = static_cast<i32>(segments);
    plan.cell = static_cast<i32>(cell);
    plan.links = static_cast<i32>(cell > 0 ? grid_links : i64{MOST_LINKS});
    plan.is_finest = i32{depth == 0};
    plan.is_coarsest = i32{range.is_enough};
    plan.may_have_nan = i32{is_float(frames.a.dtype())};
    plan.seeks_pan = i32{depth > 0 && !range.is_enough && segments <= most_cells_for_pan};
    plan.radius = static_cast<i32>(range.radius);
    plan.limit = static_cast<i32>(range.limit * PIXEL);
    levels.push_back({.plan = plan});
  }
  return levels;
}

i64 most_runs(const Plan& plan) {
  const i64 width = plan.width;
  const i64 cuts = plan.cell == 0 ? width : ceil_div(width, plan.cell) + ceil_div(width, STRETCH_PIXELS);
  return plan.height * std::min(width, cuts + width / RUN_PIXELS);
}

/// Hands out aligned places in a block of memory.
struct Allotment {
  template <class T>
  i64 take(i64 count) {
    return std::exchange(end, round_up(end + count * i64{sizeof(T)}, 128));
  }

  i64 end = 0;
};

/// Those that are only needed while the level is solved. Returns the end of the counters, which come first.
i64 place_working_arrays(const Plan& plan, Allotment& block, LevelOffsets& at) {
  const i64 segments = plan.segments;
  const i64 links = segments * plan.links;
  at.first_run = block.take<u32>(segments + 1);
  at.runs_placed = block.take<u32>(segments);
  at.margin_pixel = block.take<u32>(segments);
  at.neighbours = block.take<u32>(links);
  at.borders = block.take<u32>(links);
  at.totals = block.take<i64>(segments * TOTALS_PER_SEGMENT);
  const i64 end_of_counters = block.end;

  at.textures = block.take<u8>(i64{2} * plan.channels * (plan.height + 2 * PADDING_ROWS) *
                               (i64{plan.width} + 2 * PADDING_COLUMNS));
  at.links = block.take<Link>(links);
  at.segments = block.take<Segment>(segments);
  at.row_minima = block.take<i64>((segments + plan.seeks_pan) * (2 * plan.radius + 1));
  at.candidates = block.take<Candidates>(segments);
  at.costs = block.take<Costs>(segments);
  at.beliefs = block.take<Costs>(2 * segments);
  at.messages = block.take<Costs>(2 * links);
  at.newton = block.take<Newton>(segments);
  at.motions = block.take<Motion>(2 * segments);
  at.owners = block.take<i32>(ceil_div(most_runs(plan), PIECE_RUNS));
  at.runs = block.take<ShortRun>(most_runs(plan));
  return end_of_counters;
}

}  // namespace

i64 finest_radius(const FramePair& frames, const SegmentFlowOptions& options) {
  return SearchRange(options, 0, std::max(frames.height(), frames.width())).radius;
}

std::vector<PlacedLevel> place_levels(Job& job, const FramePair& frames, const View& rows, i64 segments,
                                      const SegmentFlowOptions& options) {
  const bool is_grid = rows.size() == 0;
  std::vector<PlacedLevel> levels = plan_levels(frames, segments, is_grid ? options.cell : 0, options);

  // Each level has its own summary, images and findings. The grids share one image of rows.
  Allotment lasting;
  const i64 summaries = lasting.take<Summary>(std::ssize(levels));
  const i64 end_of_summaries = lasting.end;
  const auto pixels_of = [](const PlacedLevel& level) { return i64{level.plan.height} * level.plan.width; };
  const std::size_t first_grid = is_grid ? 0 : 1;
  const i64 grid = lasting.take<i32>(first_grid < levels.size() ? pixels_of(levels[first_grid]) : 0);
  for (std::size_t depth = 0; depth < levels.size(); ++depth) {
    LevelOffsets& at = levels[depth].offsets;
    at.images = lasting.take<i16>(2 * frames.channels() * pixels_of(levels[depth]));
    at.findings = lasting.take<Finding>(i64{levels[depth].plan.segments} + levels[depth].plan.seeks_pan);
    at.summary = summaries + static_cast<i64>(depth * sizeof(Summary));
    at.coarser_summary = at.summary + (levels[depth].plan.is_coarsest != 0 ? 0 : i64{sizeof(Summary)});
    if (depth == 0) continue;
    at.finer_images = levels[depth - 1].offsets.images;
    levels[depth - 1].offsets.coarser_findings = at.findings;
  }

  i64 bytes = 0;
  std::vector<i64> ends_of_counters;
  for (PlacedLevel& level : levels) {
    Allotment working = lasting;
    ends_of_counters.push_back(place_working_arrays(level.plan, working, level.offsets));
    bytes = std::max(bytes, working.end);
  }

  const Array memory = job.allocate(DType::uint8, {bytes});
  job.fill_bytes(memory.sliced(0, summaries, end_of_summaries), 0);
  for (std::size_t depth = 0; depth < levels.size(); ++depth) {
    PlacedLevel& level = levels[depth];
    // Among labels like noise, each pixel waits for dozens of atomics in turn.
    level.plan.walk_pixels = job.on_gpu() ? 4 : i32{STRETCH_PIXELS};
    level.memory = memory;
    level.counters = memory.sliced(0, lasting.end, ends_of_counters[depth]);
    level.rows =
        depth < first_grid ? rows : level.array(grid, DType::int32, {level.plan.height, level.plan.width});
    level.pieces = level.plan.segments + ceil_div(most_runs(level.plan), PIECE_RUNS);
  }
  return levels;
}

}  // namespace voxpace::flow_detail
