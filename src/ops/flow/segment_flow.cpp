// Coarse to fine: each size of the frames proposes its motion, doubled, to the next.

#include <limits>
#include <numeric>

#include "core/fail.hpp"
#include "ops/flow/solver/level.hpp"
#include "ops/flow/streaming.hpp"
#include "voxpace/flow.hpp"

namespace voxpace {
namespace {

using namespace flow_detail;

/// Smaller frames can afford wider searches, which catch small objects that move fast.
constexpr std::array<i64, 3> search_radius_by_depth{7, 15, 23};
constexpr i64 coarse_cell = 8;

/// The part of the call that the search, or the solving, takes at one depth.
double share_at(i64 depth) { return depth == 0 ? 0.28 : 0.6 / std::pow(4, depth); }

FramePair checked(const View& a, const View& b, const SegmentFlowOptions& options) {
  const FramePair frames = checked_frames(a, b, options.border);
  if (options.radius) check_radius(*options.radius);
  if (options.cell < 1) fail("cell is {}, but it must be at least 1", options.cell);
  return frames;
}

/// How far to look in frames that have been halved `depth` times.
struct SearchRange {
  SearchRange(const SegmentFlowOptions& options, i64 depth, i64 longer_side) {
    radius = search_radius_by_depth[std::min<i64>(depth, search_radius_by_depth.size() - 1)];
    is_enough = longer_side <= 2 * search_radius_by_depth.back();
    if (is_enough) radius = std::max(radius, longer_side / 2);
    if (options.radius) {
      const i64 wanted = ceil_div(*options.radius, i64{1} << depth);
      limit = static_cast<f32>(wanted);
      radius = depth == 0 ? wanted : std::min(radius, wanted);
      is_enough |= wanted <= search_radius_by_depth.front() / 2;
    }
  }

  /// Of the exhaustive search.
  i64 radius;
  /// Of any vector.
  f32 limit = std::numeric_limits<f32>::infinity();
  /// Whether smaller frames could add nothing.
  bool is_enough;
};

i64 longer_side(const PaddedImage& image) { return std::max(image.height(), image.width()); }

/// The flow on a grid at half the size of `images`, which have been halved `depth` times already.
std::optional<Solution> solve_smaller(Job& job, const ImagePair& images, const SegmentFlowOptions& options,
                                      i64 depth) {
  if (SearchRange(options, depth, longer_side(images[0])).is_enough) return std::nullopt;
  const ImagePair halves{halved(job, images[0]), halved(job, images[1])};
  const std::optional<Solution> coarser = solve_smaller(job, halves, options, depth + 1);
  const SearchRange range(options, depth + 1, longer_side(halves[0]));
  const Level level(job, halves, grid_of_cells(job, halves[0].height(), halves[0].width(), coarse_cell),
                    options.border >> (depth + 1), range.limit);
  const double share = share_at(depth + 1);
  return solve(job, level, search(job, level, range.radius, share), coarser, share);
}

/// Gives no vector to a segment that has a NaN among its pixels or among those that it matches.
void propagate_nan(Job& job, const FramePair& frames, const Segments& segments, std::vector<Motion>& motions,
                   const View& reliable) {
  const auto has_nan = [&](const View& frame, i64 y, i64 x, i64 length) {
    const i64 row = std::clamp<i64>(y, 0, frames.height() - 1) * frames.width();
    const i64 begin = (row + std::clamp<i64>(x, 0, frames.width())) * frames.channels();
    const i64 end = (row + std::clamp<i64>(x + length, 0, frames.width())) * frames.channels();
    const auto among = [&](const auto* samples) {
      return std::any_of(samples + begin, samples + end, [](auto sample) { return std::isnan(sample); });
    };
    return frame.dtype() == DType::float32 ? among(frame.data<const f32>()) : among(frame.data<const f64>());
  };
  const auto runs_with_nan = segments.sum<i64>(job, [&](const RunGroup& group) {
    const i64 dx = std::lround(motions[group.segment].u);
    const i64 dy = std::lround(motions[group.segment].v);
    return std::count_if(group.runs.begin(), group.runs.end(), [&](Run run) {
      return has_nan(frames.a, run.y, run.x, run.length) ||
             has_nan(frames.b, run.y + dy, run.x + dx, run.length);
    });
  });
  constexpr f32 nan = std::numeric_limits<f32>::quiet_NaN();
  for (i64 segment = 0; segment < segments.count(); ++segment) {
    if (runs_with_nan[segment] == 0) continue;
    motions[segment] = {nan, nan};
    reliable.data<bool>()[segment] = false;
  }
}

Array on_host(Job& job, const View& view) {
  return view.memory() == Memory::host ? job.to_host(view) : job.part(0).to_host(view);
}

/// The rows are needed on the host, so labels that are there never go to the device.
Labels prepared(Job& job, const LabelsRef& labels) {
  if (labels.prepared() != nullptr) return *labels.prepared();
  const bool is_on_host = labels.pixels().memory() == Memory::host;
  return {is_on_host ? job.on_host() : job.part(0), labels.pixels()};
}

SegmentFlow find_flow(Job& job, const FramePair& given, const Array& ids, const Segmentation& rows,
                      const SegmentFlowOptions& options) {
  const Array a = on_host(job, given.a);
  const Array b = on_host(job, given.b);
  const ImagePair images = normalised(job, {a, b});
  const std::optional<Solution> coarser = solve_smaller(job, images, options, 0);
  const SearchRange range(options, 0, longer_side(images[0]));
  const Level level(job, images, rows, options.border, range.limit);
  Solution solution = solve(job, level, search(job, level, range.radius, share_at(0)), coarser, share_at(0));
  const Array reliable = find_confident(job, level, images[0], solution);
  if (is_float(a.dtype())) propagate_nan(job, {a, b}, level.segments, solution.motions, reliable);

  const Array vectors(DType::float32, {rows.segments, 2});
  const Array field(DType::float32, {given.height(), given.width(), 2});
  std::copy(solution.motions.begin(), solution.motions.end(), vectors.data<Motion>());
  for_each_index(job, rows.image.size(), 2, [&](i64 pixel) {
    field.data<Motion>()[pixel] = solution.motions[rows.image.data<const i32>()[pixel]];
  });
  SegmentFlow flow{job.copy_back(ids, given.a), job.copy_back(vectors, given.a),
                   job.copy_back(field, given.a), job.copy_back(reliable, given.a)};
  job.finish();
  return flow;
}

void check_search_fits(const FramePair& frames, i64 segments, const SegmentFlowOptions& options) {
  const SearchRange range(options, 0, std::max(frames.height(), frames.width()));
  check_costs_fit_host(segments, range.radius);
}

}  // namespace

SegmentFlow segment_flow(const Context& context, const View& a, const View& b, const LabelsRef& labels,
                         const SegmentFlowOptions& options) {
  const FramePair frames = checked(a, b, options);
  check_label_shape(frames, labels.shape());
  Job job(context, {a, b, labels.pixels()});
  const Labels numbered = prepared(job, labels);
  const i64 count = numbered.ids().size();
  check_search_fits(frames, count, options);
  // The ids are copied, as a caller must not be able to change prepared labels through a result.
  return find_flow(job, frames, Context().to_host(numbered.ids()), {on_host(job, numbered.rows()), count},
                   options);
}

SegmentFlow segment_flow(const Context& context, const View& a, const View& b,
                         const SegmentFlowOptions& options) {
  const FramePair frames = checked(a, b, options);
  const i64 cell = std::min(options.cell, std::max(frames.height(), frames.width()));
  const i64 cells = ceil_div(frames.height(), cell) * ceil_div(frames.width(), cell);
  if (cells > std::numeric_limits<i32>::max())
    fail("cell {} makes {} cells, but there can be at most 2^31 - 1", cell, cells);
  Job job(context, {a, b});
  check_search_fits(frames, cells, options);
  const Array ids(DType::int64, {cells});
  std::iota(ids.data<i64>(), ids.data<i64>() + cells, 0);
  return find_flow(job, frames, ids, grid_of_cells(job, frames.height(), frames.width(), cell), options);
}

}  // namespace voxpace
