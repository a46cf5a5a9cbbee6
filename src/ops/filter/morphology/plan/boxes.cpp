// A box takes one pass for as many neighbouring axes as it pays to hold in one tile. A window that is too
// long for any tile starts as a shorter one, and each further pass joins five of those.

#include <algorithm>

#include "ops/filter/morphology/plan/plan.hpp"

namespace voxpace::morphology_detail {
namespace {

/// For each pack, in the kernel for columns.
constexpr double column_cost = 3;

struct Window {
  i64 before;
  i64 after;

  i64 length() const { return before + 1 + after; }
  bool operator==(const Window&) const = default;
};

/// The pass along some axes of a box. It has no tiles if none can hold that.
Pass box_pass(const PassSetting& setting, AxisSet axes, const Dims& before, const Dims& after) {
  const Grid grid(setting.layout, axes);
  if (grid.filters_outer_axes()) return {};
  const PerTileAxis back = grid.in_tile_axes(before);
  const PerTileAxis on = grid.in_tile_axes(after);
  Bounds box{};
  TileWork work{};
  for (const int axis : {Z, Y, X}) {
    box.start[axis] = -back[axis];
    box.span[axis] = work.halo[axis] = back[axis] + on[axis];
    work.per_pack += cost_of_window(box.span[axis] / (axis == X ? grid.channels : 1) + 1);
  }
  work.halo[X] = grid.halo_packs(box.start[X], box.span[X]);
  const bool is_columns =
      axes.count() == 1 && setting.limits.column_block && box.span[Y] >= setting.limits.column_block;
  work.pitch_is_power_of_two = is_columns;
  if (is_columns) work.per_pack = column_cost;
  const TileChoice choice = choose_tile(grid, work, setting.limits);
  if (choice.tile_count == 0) return {};
  Pass pass = setting.pass_for(grid, choice);
  pass.box = box;
  pass.is_columns = is_columns;
  return pass;
}

/// The longest window along an axis that leaves a tile about a third of its buffer for results.
i64 longest_window(const PassSetting& setting, int axis) {
  const Grid grid(setting.layout, AxisSet().set(axis));
  const i64 buffer = grid.tiled[X].is_filtered() ? setting.limits.packs * grid.pack_samples / grid.channels
                                                 : setting.limits.rows;
  return buffer * 2 / 3;
}

/// What a window may be on its way to `whole`, so that passes with a border each add up to one with a border.
/// A line that is reflected or wrapped stays so under a symmetric window, and under no other.
Window bound_on_the_way(Window whole, BorderMode mode) {
  if (mode == BorderMode::nearest || mode == BorderMode::constant) return whole;
  const i64 half = (whole.before + whole.after) / 2;
  return {half, half};
}

/// Appends the passes that turn the maxima of one window along an axis into those of the `whole`.
void lengthen(std::vector<Pass>& passes, PassSetting setting, int axis, Window window, Window whole) {
  constexpr i64 joined_on_each_side = 2;
  const Window bound = bound_on_the_way(whole, setting.mode[axis]);
  // The windows at the ends of a line have taken in the constant, and hold samples that it would hide.
  if (setting.mode[axis] == BorderMode::constant) setting.mode[axis] = BorderMode::nearest;
  while (window != whole) {
    const i64 gain = joined_on_each_side * window.length();
    Window longer{std::min(window.before + gain, bound.before), std::min(window.after + gain, bound.after)};
    if (longer == bound) longer = whole;
    std::vector<Chord> points;
    const i64 last = longer.after - window.after;
    for (i64 offset = window.before - longer.before; offset < last + window.length();
         offset += window.length()) {
      points.push_back({Dims::filled(setting.layout.shape.size(), 0), 1});
      points.back().start[axis] = std::min(offset, last);
    }
    plan_chords(passes, setting, AxisSet().set(axis), points);
    window = longer;
  }
}

}  // namespace

void plan_box(std::vector<Pass>& passes, const PassSetting& setting, const Dims& before, const Dims& after) {
  const int rank = before.size();
  Dims first_before = before;
  Dims first_after = after;
  for (int axis = 0; axis < rank; ++axis) {
    const Window whole{before[axis], after[axis]};
    if (whole.length() == 1 || whole.length() <= longest_window(setting, axis)) continue;
    const Window bound = bound_on_the_way(whole, setting.mode[axis]);
    const i64 reach = longest_window(setting, axis) * 3 / 8;
    first_before[axis] = std::min(bound.before, reach);
    first_after[axis] = std::min(bound.after, reach);
  }

  AxisSet axes;
  Pass pass{};
  for (int axis = rank - 1; axis >= 0; --axis) {
    if (first_before[axis] + first_after[axis] == 0) continue;
    const Pass alone = box_pass(setting, AxisSet().set(axis), first_before, first_after);
    if (axes.any()) {
      const Pass fused = box_pass(setting, axes.set(axis), first_before, first_after);
      if (fused.tile_count > 0 && fused.cost() <= pass.cost() + alone.cost()) {
        pass = fused;
        continue;
      }
      passes.push_back(pass);
    }
    pass = alone;
    axes = AxisSet().set(axis);
  }
  // A box of one sample still takes a pass, which copies.
  passes.push_back(axes.any() ? pass : box_pass(setting, axes, before, after));

  for (int axis = 0; axis < rank; ++axis) {
    const Window first{first_before[axis], first_after[axis]};
    const Window whole{before[axis], after[axis]};
    if (first != whole) lengthen(passes, setting, axis, first, whole);
  }
}

}  // namespace voxpace::morphology_detail
