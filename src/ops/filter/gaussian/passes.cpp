// Orders a plan's filters into passes, and finds each pass somewhere to write.

#include "ops/filter/gaussian/passes.hpp"

#include <algorithm>

#include "core/shape.hpp"

namespace voxpace::gaussian_detail {
namespace {

constexpr i64 most_channels = 4;
// A row shorter than this leaves most of a vector or a warp idle.
constexpr i64 shortest_useful_row = 16;
// A pass that must replace its own input does so in this many slabs.
constexpr i64 slabs = 32;

/// One filter, or two direct ones at once.
struct PassFilters {
  const AxisFilter* first = nullptr;
  const AxisFilter* second = nullptr;

  bool is_recursive() const { return first != nullptr && first->filter.is_recursive(); }
  std::size_t filters() const { return (first ? 1 : 0) + (second ? 1 : 0); }
};

Axis axis_of(const View& from, const View& to, int axis) {
  return {from.shape()[axis],
          {from.strides()[axis] / size_of(from.dtype()), to.strides()[axis] / size_of(to.dtype())}};
}

/// The axes from `first` on that a step does not filter.
Axes other_axes(const View& from, const View& to, const PassFilters& step, int first = 0) {
  Axes axes;
  for (int axis = first; axis < from.rank(); ++axis) {
    const auto is_at = [&](const AxisFilter* filter) { return filter != nullptr && filter->axis == axis; };
    if (!is_at(step.first) && !is_at(step.second)) axes.push_back(axis_of(from, to, axis));
  }
  return axes.collapsed();
}

/// How many lines along `axis` are interleaved in one evenly spaced row; 0 if they form no useful row.
i64 channels_along(const View& from, const View& to, int axis) {
  const Axes row = other_axes(from, to, {}, axis);
  const i64 channels = row.count() / from.shape()[axis];
  return row.size() == 1 && row.count() >= shortest_useful_row && channels <= most_channels ? channels : 0;
}

bool is_small(const AxisFilter& each) {
  return !each.filter.is_recursive() && each.filter.radius() <= largest_small_radius;
}

std::vector<PassFilters> group_filters(const GaussianPlan& plan, const View& input, const View& out) {
  const std::vector<AxisFilter>& filters = plan.filters;
  std::vector<PassFilters> steps;
  steps.reserve(filters.size());
  for (const AxisFilter& each : filters) steps.push_back({&each});
  if (filters.size() >= 2 && is_small(filters[0]) && is_small(filters[1]) &&
      filters[0].axis < filters[1].axis && channels_along(input, out, filters[1].axis) > 0) {
    steps.erase(steps.begin() + 1);
    steps[0].second = &filters[1];
  }
  if (steps.empty()) steps.emplace_back();
  return steps;
}

void run_direct(PassRunner& runner, const PassFilters& step, const PassArrays& arrays) {
  const auto& [from, to] = std::tie(arrays.from, arrays.to);
  Axes others = other_axes(from, to, step);
  const AxisFilter* down = step.second != nullptr ? step.first : nullptr;
  const AxisFilter* across = step.second != nullptr ? step.second : step.first;
  i64 channels = across != nullptr ? channels_along(from, to, across->axis) : 1;
  if (channels == 0 && others.count() >= shortest_useful_row) std::swap(down, across);
  channels = std::max<i64>(channels, 1);

  Axis row = across != nullptr ? axis_of(from, to, across->axis) : take_row(others);
  if (channels > 1) {
    row = other_axes(from, to, {}, across->axis).take_fastest();
    others = Axes();
    for (int axis = 0; axis < across->axis; ++axis) {
      if (down == nullptr || axis != down->axis) others.push_back(axis_of(from, to, axis));
    }
    others = others.collapsed();
  }
  const Axis column = down != nullptr ? axis_of(from, to, down->axis) : take_row(others);
  const LineFilter unchanged_down{.length = column.extent};
  const LineFilter unchanged_across{.length = row.extent};
  runner.run(FirPass{arrays, down != nullptr ? down->filter : unchanged_down,
                     across != nullptr ? across->filter : unchanged_across, column, row, channels, others});
}

void run_step(PassRunner& runner, const PassFilters& step, const PassArrays& arrays) {
  if (step.is_recursive()) {
    runner.run(iir_pass(*step.first, arrays));
  } else {
    run_direct(runner, step, arrays);
  }
}

/// Replaces an array by way of a small one, cutting it along the longest axis that the step leaves alone.
void run_in_slabs(Job& job, PassRunner& runner, const PassFilters& step, const PassArrays& arrays) {
  Dims shape = arrays.from.shape();
  Dims cuttable = shape;
  cuttable[step.first->axis] = 0;
  const auto cut = static_cast<int>(std::ranges::max_element(cuttable) - cuttable.begin());
  const i64 extent = shape[cut];
  shape[cut] = std::max<i64>(extent / slabs, 1);
  const Array spare = job.allocate(arrays.to.dtype(), shape);
  for (i64 start = 0; start < extent; start += shape[cut]) {
    const View slab = arrays.to.sliced(cut, start, std::min(start + shape[cut], extent));
    const View filtered = spare.sliced(cut, 0, slab.shape()[cut]);
    const double share = arrays.share * static_cast<double>(slab.shape()[cut]) / static_cast<double>(extent);
    run_step(runner, step, {slab, filtered, arrays.outside, false, share});
    job.copy(filtered, slab);
  }
}

/// For each step, whether it writes to `out` rather than to the scratch array.
std::vector<bool> choose_targets(const std::vector<PassFilters>& steps, const PassRunner& runner,
                                 bool out_is_free, bool overlaps) {
  std::vector<bool> to_out(steps.size(), true);
  for (std::size_t i = steps.size() - 1; i > 0; --i) {
    const bool stays = steps[i].is_recursive() && runner.recurses_in_place();
    to_out[i - 1] = out_is_free && (stays ? to_out[i] : !to_out[i]);
  }
  if (overlaps) to_out[0] = false;
  return to_out;
}

}  // namespace

Axis take_row(Axes& axes) {
  for (int i = axes.size() - 1; i >= 0; --i) {
    if (axes[i].extent >= shortest_useful_row) return axes.take(i);
  }
  const Axis* longest = std::ranges::max_element(axes, {}, &Axis::extent);
  return axes.size() == 0 ? Axis{} : axes.take(static_cast<int>(longest - axes.begin()));
}

GaussianPlan arranged(GaussianPlan plan, const Dims& shape, const Dims& order) {
  std::vector<AxisFilter>& filters = plan.filters;
  for (AxisFilter& each : filters) {
    each.axis = std::ranges::find(order, each.axis) - order.begin();
    each.layout = {each.filter.length};
    for (int faster = each.axis + 1; faster < order.size(); ++faster) {
      each.layout.interleaved *= shape[static_cast<int>(order[faster])];
    }
  }
  std::ranges::sort(filters, {}, &AxisFilter::axis);
  // The two fastest axes may go together, and do so first, where no pass has to replace its input.
  if (filters.size() > 2 && std::all_of(filters.end() - 2, filters.end(), is_small)) {
    std::ranges::rotate(filters, filters.end() - 2);
  }
  return plan;
}

IirPass iir_pass(const AxisFilter& along, const PassArrays& arrays) {
  Axes slower;
  for (int axis = 0; axis < along.axis; ++axis) slower.push_back(axis_of(arrays.from, arrays.to, axis));
  Axes others = slower.collapsed();
  const Axes faster = other_axes(arrays.from, arrays.to, {}, along.axis + 1);
  for (const Axis& axis : faster) others.push_back(axis);
  return {arrays, along.filter, along.layout, axis_of(arrays.from, arrays.to, along.axis),
          others, faster.size()};
}

bool run_passes(Job& job, PassRunner& runner, const GaussianPlan& plan, const View& input, const View& out,
                bool checks_samples, double share) {
  const std::vector<PassFilters> steps = group_filters(plan, input, out);
  const bool overlaps = may_overlap(input, out);
  // A GPU may run out of memory in any pass, so there only the last overwrites the input.
  const bool out_is_free = out.dtype() == plan.real && !(overlaps && job.on_gpu());
  const std::vector<bool> to_out = choose_targets(steps, runner, out_is_free, overlaps);
  Array scratch;
  if (std::ranges::count(to_out, false) > 0) {
    scratch = job.allocate(to_out.back() ? plan.real : out.dtype(), out.shape());
  }
  // To ask a GPU early would stall it, so that is done only where the input is about to be overwritten.
  const bool asks_early = overlaps || !job.on_gpu();

  PassArrays arrays{input, {}, plan.outside, checks_samples, share / static_cast<double>(steps.size())};
  std::size_t applied = 0;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    arrays.to = to_out[i] ? out : scratch;
    const bool replaces_input = i > 0 && to_out[i] == to_out[i - 1];
    if (replaces_input && !(steps[i].is_recursive() && runner.recurses_in_place())) {
      run_in_slabs(job, runner, steps[i], arrays);
    } else {
      run_step(runner, steps[i], arrays);
    }
    if (arrays.checks_samples && asks_early && runner.met_nonfinite()) return false;
    applied += steps[i].filters();
    arrays = {arrays.to, {}, plan.outside_after(applied), false, arrays.share};
  }
  if (!to_out.back()) job.copy(scratch, out);
  return !checks_samples || asks_early || !runner.met_nonfinite();
}

}  // namespace voxpace::gaussian_detail
