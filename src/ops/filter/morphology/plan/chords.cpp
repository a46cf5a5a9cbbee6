// Any stencil but a box is a set of chords. A lattice of cells cuts it into fragments that fit a tile's halo,
// and each chord of a fragment becomes one tap, or two that overlap.

#include <algorithm>
#include <cmath>
#include <span>
#include <tuple>

#include "ops/filter/morphology/plan/plan.hpp"

namespace voxpace::morphology_detail {
namespace {

/// These bound the work of one tile in one pass. A load counts as several taps.
constexpr i64 most_taps = 1024;
constexpr i64 taps_per_load = 16;
/// So many chords of one length save more taps than it costs to make windows of just that length.
constexpr i64 chords_worth_a_window = 4;

/// A chord, or the part of one that is in a cell. Along X, it counts samples.
struct Segment {
  std::array<i64, MOST_OUTER_AXES> outer_offset{};
  PerTileAxis cell{};
  PerTileAxis start{};
  /// From its first sample to its last.
  i64 span = 0;

  auto fragment() const { return std::tie(outer_offset, cell); }
};

class ChordPlanner {
 public:
  ChordPlanner(const PassSetting& setting, AxisSet filtered, const std::vector<Chord>& chords)
      : setting_(setting), grid_(setting.layout, filtered), along_(grid_.tiled[X].is_filtered() ? X : Y) {
    for (const Chord& chord : chords) {
      Segment& segment = chords_.emplace_back();
      for (std::size_t i = 0; i < grid_.outer.size(); ++i)
        segment.outer_offset[i] = grid_.outer[i].is_filtered() ? chord.start[grid_.outer[i].source] : 0;
      segment.start = grid_.in_tile_axes(chord.start);
      segment.span = (chord.length - 1) * step(along_);
      samples_ += static_cast<double>(chord.length);
      longest_ = std::max(longest_, chord.length);
      if (chords_.size() > 1 && segment.outer_offset != chords_.rbegin()[1].outer_offset) ++outer_offsets_;
    }
    bounds_ = bounds_of(chords_);
    choose_cell();
  }

  void append_to(std::vector<Pass>& passes) const {
    const std::vector<Segment> segments = cut_into_cells();
    passes.push_back(empty_pass());
    for (auto first = segments.begin(); first != segments.end();) {
      const auto end =
          std::find_if(first, first + std::min<i64>(segments.end() - first, most_taps / 2),
                       [&](const Segment& other) { return other.fragment() != first->fragment(); });
      if (weight_of(passes.back()) >= most_taps) {
        passes.push_back(empty_pass());
        add_fragment(passes.back(), {{Segment{}}});
        passes.back().fragments.front().reads_result = 1;
      }
      add_fragment(passes.back(), {first, end});
      first = end;
    }
  }

 private:
  /// From one offset to the next.
  i64 step(int axis) const { return axis == X ? grid_.channels : 1; }
  i64 extent(int axis) const { return bounds_.span[axis] / step(axis) + 1; }
  static i64 weight_of(const Pass& pass) {
    return std::ssize(pass.taps) + taps_per_load * std::ssize(pass.fragments);
  }

  Bounds bounds_of(std::span<const Segment> segments) const {
    Bounds bounds{};
    for (const int axis : {Z, Y, X}) {
      i64 first = segments.front().start[axis];
      i64 last = first;
      for (const Segment& segment : segments) {
        first = std::min(first, segment.start[axis]);
        last = std::max(last, segment.start[axis] + (axis == along_ ? segment.span : 0));
      }
      bounds.start[axis] = first;
      bounds.span[axis] = last - first;
    }
    return bounds;
  }

  /// An estimate, for cells of so many offsets along each axis.
  TileWork work_for(const PerTileAxis& cell) const {
    const auto chords = static_cast<double>(chords_.size());
    const double cuts =
        cell[along_] < extent(along_) ? (samples_ - chords) / static_cast<double>(cell[along_]) : 0;
    double cells = outer_offsets_;
    for (const int axis : {Z, Y, X}) cells *= static_cast<double>(ceil_div(extent(axis), cell[axis]));
    const i64 worst_start = cell[X] < extent(X) ? -1 : bounds_.start[X];
    return {.halo = {cell[Z] - 1, cell[Y] - 1, grid_.halo_packs(worst_start, (cell[X] - 1) * step(X))},
            .loads = std::min(cells, chords + cuts),
            .per_pack = 1 + cost_of_window(std::min(longest_, cell[along_])),
            .per_core_pack = std::min(2 * (chords + cuts), samples_)};
  }

  /// Starts with one cell, and halves it along the best axis for as long as that may pay.
  void choose_cell() {
    constexpr double hopeless = 1.5;
    const auto tile_for = [&](const PerTileAxis& cell) {
      return choose_tile(grid_, work_for(cell), setting_.limits);
    };
    PerTileAxis cell{extent(Z), extent(Y), extent(X)};
    TileChoice tile = tile_for(cell);
    while (tile.cost <= hopeless * tile_.cost) {
      if (tile.cost < tile_.cost) std::tie(cell_, tile_) = std::tie(cell, tile);
      if (std::ranges::max(cell) == 1) break;
      // While nothing fits, the axis with the most halo is the best.
      const PerTileAxis halo = work_for(cell).halo;
      std::tuple<double, i64, int> best{std::numeric_limits<double>::infinity(), 1, 0};
      for (const int axis : {Z, Y, X}) {
        if (cell[axis] == 1) continue;
        PerTileAxis halved = cell;
        halved[axis] = ceil_div(cell[axis], 2);
        best = std::min(best, {tile_for(halved).cost, -halo[axis], axis});
      }
      cell[std::get<int>(best)] = ceil_div(cell[std::get<int>(best)], 2);
      tile = tile_for(cell);
    }
  }

  /// Sorted by fragment, and then by span.
  std::vector<Segment> cut_into_cells() const {
    std::vector<Segment> segments;
    for (Segment segment : chords_) {
      const i64 last = segment.start[along_] + segment.span;
      while (segment.start[along_] <= last) {
        for (const int axis : {Z, Y, X})
          segment.cell[axis] = (segment.start[axis] - bounds_.start[axis]) / (cell_[axis] * step(axis));
        const i64 next_cell =
            bounds_.start[along_] + (segment.cell[along_] + 1) * cell_[along_] * step(along_);
        segment.span = std::min(last, next_cell - step(along_)) - segment.start[along_];
        segments.push_back(segment);
        segment.start[along_] = next_cell;
      }
    }
    std::ranges::sort(segments, {}, [](const Segment& segment) {
      return std::tie(segment.outer_offset, segment.cell, segment.span, segment.start);
    });
    return segments;
  }

  Pass empty_pass() const {
    Pass pass = setting_.pass_for(grid_, tile_);
    pass.tile_cost = 0;
    pass.chord_stride = along_ == X ? pass.tiling.channels : pass.tiling.pitch;
    if (grid_.filters_outer_axes()) {
      for (const Grid::Axis& axis : grid_.outer) pass.outer_axes.push_back(setting_.border_along(axis));
    }
    return pass;
  }

  void add_fragment(Pass& pass, std::span<const Segment> segments) const {
    Fragment fragment{.bounds = bounds_of(segments), .first_tap = static_cast<i32>(pass.taps.size())};
    std::ranges::copy(segments.front().outer_offset, fragment.outer_offset);
    const i64* const corner = fragment.bounds.start;
    const i64 left = corner[X] & -grid_.pack_samples;
    const i64 flat_step = along_ == X ? 1 : pass.tiling.pitch;
    i64 window = 0;
    for (const Segment& segment : segments) {
      const bool two_windows_cover = segment.span <= 2 * window + step(along_);
      const auto alike = std::ranges::equal_range(segments, segment.span, {}, &Segment::span);
      if (!two_windows_cover || std::ssize(alike) >= chords_worth_a_window) window = segment.span;
      const i32 offset = flat_distance(&pass.tiling, segment.start[Z] - corner[Z],
                                       segment.start[Y] - corner[Y], segment.start[X] - left);
      const auto span = static_cast<i32>(window * flat_step);
      pass.taps.push_back({offset, span});
      if (window < segment.span)
        pass.taps.push_back({offset + static_cast<i32>((segment.span - window) * flat_step), span});
    }
    fragment.end_tap = static_cast<i32>(pass.taps.size());
    pass.fragments.push_back(fragment);
    pass.tile_cost = static_cast<double>(weight_of(pass) * pass.packs);
  }

  const PassSetting& setting_;
  Grid grid_;
  int along_;
  std::vector<Segment> chords_;
  Bounds bounds_{};
  double samples_ = 0;
  double outer_offsets_ = 1;
  i64 longest_ = 0;
  PerTileAxis cell_{};
  TileChoice tile_;
};

}  // namespace

void plan_chords(std::vector<Pass>& passes, const PassSetting& setting, AxisSet filtered,
                 const std::vector<Chord>& chords) {
  ChordPlanner(setting, filtered, chords).append_to(passes);
}

}  // namespace voxpace::morphology_detail
