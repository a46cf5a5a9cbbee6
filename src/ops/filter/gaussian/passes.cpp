// Orders a plan's filters into passes, and finds each pass somewhere to write.

#include "ops/filter/gaussian/passes.hpp"

#include <algorithm>
#include <utility>

#include "core/shape.hpp"
#include "ops/filter/gaussian/gpu/runner.hpp"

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
  i64 flat_stride = 1;
  for (int faster = axis + 1; faster < from.rank(); ++faster) flat_stride *= from.shape()[faster];
  return {
      to.shape()[axis],
      {from.strides()[axis] / size_of(from.dtype()), to.strides()[axis] / size_of(to.dtype()), flat_stride}};
}

/// The axes from `first` up to `end`.
Axes axes_between(const View& from, const View& to, int first, int end) {
  Axes axes;
  for (int axis = first; axis < end; ++axis) axes.push_back(axis_of(from, to, axis));
  return axes.collapsed();
}

/// The axes that a step does not filter.
Axes other_axes(const View& from, const View& to, const PassFilters& step) {
  Axes axes;
  for (int axis = 0; axis < from.rank(); ++axis) {
    const auto is_at = [&](const AxisFilter* filter) { return filter != nullptr && filter->axis == axis; };
    if (!is_at(step.first) && !is_at(step.second)) axes.push_back(axis_of(from, to, axis));
  }
  return axes.collapsed();
}

/// How many lines along `axis` are interleaved in one evenly spaced row; 0 if they form no useful row.
i64 channels_along(const View& from, const View& to, int axis) {
  const Axes row = axes_between(from, to, axis, from.rank());
  const i64 channels = row.count() / to.shape()[axis];
  return row.size() == 1 && std::max(row.count(), channels * from.shape()[axis]) >= shortest_useful_row &&
                 channels <= most_channels
             ? channels
             : 0;
}

bool is_small(const AxisFilter& each) {
  return each.filter.is_direct() && each.filter.radius() <= largest_small_radius;
}

/// The planes in which a step works, and its filters down and across them. Either may be null.
struct PlanesOfStep : PlanePass {
  const AxisFilter* along_down;
  const AxisFilter* along_across;
};

PlanesOfStep planes_of(const PassFilters& step, const PassArrays& arrays) {
  const View& from = arrays.from;
  const View& to = arrays.to;
  Axes others = other_axes(from, to, step);
  const AxisFilter* down = step.second != nullptr ? step.first : nullptr;
  const AxisFilter* across = step.second != nullptr ? step.second : step.first;
  i64 channels = across != nullptr ? channels_along(from, to, across->axis) : 1;
  if (channels == 0 && others.count() >= shortest_useful_row) std::swap(down, across);
  channels = std::max<i64>(channels, 1);

  Axis row = across != nullptr ? axis_of(from, to, across->axis) : take_row(others);
  if (channels > 1) {
    row = axes_between(from, to, across->axis, from.rank()).take_fastest();
    others = Axes();
    for (int axis = 0; axis < across->axis; ++axis) {
      if (down == nullptr || axis != down->axis) others.push_back(axis_of(from, to, axis));
    }
    others = others.collapsed();
  }
  const Axis column = down != nullptr ? axis_of(from, to, down->axis) : take_row(others);
  return {{arrays, column, row, channels, others}, down, across};
}

void run_direct(PassRunner& runner, const PassFilters& step, const PassArrays& arrays) {
  const PlanesOfStep planes = planes_of(step, arrays);
  const LineFilter unchanged_down{.length = planes.down.extent};
  const LineFilter unchanged_across{.length = planes.across.extent};
  runner.run(FirPass{planes, planes.along_down != nullptr ? planes.along_down->filter : unchanged_down,
                     planes.along_across != nullptr ? planes.along_across->filter : unchanged_across});
}

/// Whether one pass can take these two axes, as the columns and the rows of planes.
bool form_planes(const AxisFilter& down, const AxisFilter& across, const View& from, const View& to) {
  return down.axis < across.axis && channels_along(from, to, across.axis) > 0;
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

/// The passes of one call.
class Passes {
 public:
  Passes(Job& job, const GaussianPlan& plan, const View& input, const View& out, bool checks_samples)
      : job_(job),
        runner_(job.on_gpu() ? gpu_runner(job, plan, input.dtype(), out.dtype())
                             : cpu_runner(job, plan.real)),
        must_check_(checks_samples),
        overlaps_(may_overlap(input, out)) {}

  /// False if it gave up for non-finite samples.
  bool apply(const GaussianPlan& plan, const View& from, const View& to, double share) {
    PassFilters step{plan.first_decimated()};
    if (step.first == nullptr) return apply_on_one_grid(plan, from, to, share);

    // All the other filters work on the coarse grid too.
    const GaussianPlan after_first = plan.coarser();
    if (const AxisFilter* next = after_first.first_decimated();
        next != nullptr && job_.on_gpu() && form_planes(*step.first, *next, from, to) &&
        fills_tiles(planes_of({step.first, next}, {from, to}))) {
      step.second = next;
    }
    const GaussianPlan rest = step.second != nullptr ? after_first.coarser() : after_first;
    Dims shape = from.shape();
    for (const AxisFilter& each : rest.filters) shape[each.axis] = each.filter.length;
    const Array coarse = job_.allocate(plan.real, shape);
    const Array filtered = rest.first_decimated() != nullptr ? coarse : job_.allocate(plan.real, shape);

    constexpr double share_each_way = 0.4;
    resample(step, false, {from, coarse, plan.outside, must_check_, share * share_each_way});
    if (!goes_on()) return false;
    apply(rest, coarse, filtered, share * (1 - 2 * share_each_way));
    resample(step, true, {filtered, to, 0, false, share * share_each_way});
    return true;
  }

  Zones flagged_zones() { return has_asked_ ? zones_ : runner_->flagged_zones(); }

 private:
  /// Follows each pass. To ask a GPU for its flag would stall it, so that waits if the input is safe.
  bool goes_on() {
    if (!std::exchange(must_check_, false) || (job_.on_gpu() && !overlaps_)) return true;
    zones_ = runner_->flagged_zones();
    has_asked_ = true;
    return overlaps_ ? zones_ == 0 : zones_ != all_zones;
  }

  /// Whether planes are large enough for a ResamplePass.
  static bool fills_tiles(const PlanePass& planes) {
    constexpr i64 shortest_row = 64;
    constexpr i64 fewest_rows = 8;
    return planes.across.extent >= shortest_row && planes.down.extent >= fewest_rows;
  }

  /// Takes an array to the coarse grid of one or two filters, or back.
  void resample(const PassFilters& step, bool expands, const PassArrays& arrays) {
    const View& from = arrays.from;
    const View& to = arrays.to;
    const auto resampling = [&](const AxisFilter* along, const Axis& axis) -> Resampling {
      if (along == nullptr) return {nullptr, border_of(BorderMode::nearest, axis.extent), 0};
      const LineFilter& filter = along->filter;
      return {filter.decimation.get(),
              border_of(expands ? BorderMode::nearest : filter.mode, from.shape()[along->axis]),
              expands ? filter.margin() : filter.first_reduced()};
    };
    if (job_.on_gpu()) {
      // The fine array decides, and the coarse one is dense.
      const View& fine = expands ? to : from;
      const PlanesOfStep fine_planes = planes_of(step, {fine, fine});
      const bool is_along_rows =
          fine_planes.along_across == nullptr || channels_along(from, to, fine_planes.along_across->axis) > 0;
      if (is_along_rows && (step.second != nullptr || fills_tiles(fine_planes))) {
        const PlanesOfStep planes = planes_of(step, arrays);
        static_cast<GpuRunner&>(*runner_).run(ResamplePass{planes, expands,
                                                           resampling(planes.along_down, planes.down),
                                                           resampling(planes.along_across, planes.across)});
        return;
      }
    }
    const Resampling how = resampling(step.first, {});
    runner_->run(band_pass(expands ? how.decimation->expand : how.decimation->reduce, step.first->axis,
                           expands ? BorderMode::nearest : step.first->filter.mode, how.first, arrays));
  }

  /// Whether rows from this axis on are too short for the CPU's FirPass.
  bool has_short_rows(const View& array, int first_axis) const {
    constexpr i64 shortest_row = 64;
    i64 row = 1;
    for (int axis = first_axis; axis < array.rank(); ++axis) row *= array.shape()[axis];
    return !job_.on_gpu() && row < shortest_row;
  }

  std::vector<PassFilters> group_filters(const GaussianPlan& plan, const View& from, const View& to) const {
    const std::vector<AxisFilter>& filters = plan.filters;
    std::vector<PassFilters> steps;
    steps.reserve(filters.size());
    for (const AxisFilter& each : filters) steps.push_back({&each});
    if (filters.size() >= 2 && is_small(filters[0]) && is_small(filters[1]) &&
        form_planes(filters[0], filters[1], from, to) && !has_short_rows(from, filters[1].axis)) {
      steps.erase(steps.begin() + 1);
      steps[0].second = &filters[1];
    }
    if (steps.empty()) steps.emplace_back();
    return steps;
  }

  void run_step(const PassFilters& step, const PassArrays& arrays) {
    const AxisFilter* along = step.first;
    const auto is_for_band = [&] {
      if (step.second != nullptr || !along->filter.band) return false;
      const bool is_along_rows = channels_along(arrays.from, arrays.to, along->axis) > 0;
      return job_.on_gpu() ? !is_small(*along)
                           : has_short_rows(arrays.from, along->axis + (is_along_rows ? 0 : 1));
    };
    if (step.is_recursive()) {
      runner_->run(iir_pass(*along, arrays));
    } else if (along != nullptr && is_for_band()) {
      runner_->run(
          band_pass(*along->filter.band, along->axis, along->filter.mode, -along->filter.radius(), arrays));
    } else {
      run_direct(*runner_, step, arrays);
    }
  }

  /// Replaces an array by way of a small one, cutting it along the longest axis that the step leaves alone.
  void run_in_slabs(const PassFilters& step, const PassArrays& arrays) {
    Dims shape = arrays.from.shape();
    Dims cuttable = shape;
    cuttable[step.first->axis] = 0;
    const auto cut = static_cast<int>(std::ranges::max_element(cuttable) - cuttable.begin());
    const i64 extent = shape[cut];
    shape[cut] = std::max<i64>(extent / slabs, 1);
    const Array spare = job_.allocate(arrays.to.dtype(), shape);
    for (i64 start = 0; start < extent; start += shape[cut]) {
      const View slab = arrays.to.sliced(cut, start, std::min(start + shape[cut], extent));
      const View filtered = spare.sliced(cut, 0, slab.shape()[cut]);
      const double share =
          arrays.share * static_cast<double>(slab.shape()[cut]) / static_cast<double>(extent);
      run_step(step, {slab, filtered, arrays.outside, false, share});
      job_.copy(filtered, slab);
    }
  }

  bool apply_on_one_grid(const GaussianPlan& plan, const View& input, const View& out, double share) {
    const std::vector<PassFilters> steps = group_filters(plan, input, out);
    const bool overlaps = may_overlap(input, out);
    // A GPU may run out of memory in any pass, so there only the last overwrites the input.
    const bool out_is_free = out.dtype() == plan.real && !(overlaps && job_.on_gpu());
    const std::vector<bool> to_out = choose_targets(steps, *runner_, out_is_free, overlaps);
    Array scratch;
    if (std::ranges::count(to_out, false) > 0)
      scratch = job_.allocate(to_out.back() ? plan.real : out.dtype(), out.shape());

    PassArrays arrays{input, {}, plan.outside, must_check_, share / static_cast<double>(steps.size())};
    std::size_t applied = 0;
    for (std::size_t i = 0; i < steps.size(); ++i) {
      arrays.to = to_out[i] ? out : scratch;
      const bool replaces_input = i > 0 && to_out[i] == to_out[i - 1];
      if (replaces_input && !(steps[i].is_recursive() && runner_->recurses_in_place())) {
        run_in_slabs(steps[i], arrays);
      } else {
        run_step(steps[i], arrays);
      }
      if (!goes_on()) return false;
      applied += steps[i].filters();
      arrays = {arrays.to, {}, plan.outside_after(applied), false, arrays.share};
    }
    if (!to_out.back()) job_.copy(scratch, out);
    return true;
  }

  Job& job_;
  std::unique_ptr<PassRunner> runner_;
  /// Until the first pass has run.
  bool must_check_;
  bool overlaps_;
  bool has_asked_ = false;
  Zones zones_ = 0;
};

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
  if (filters.size() > 2 && std::all_of(filters.end() - 2, filters.end(), [](const AxisFilter& each) {
        return is_small(each) || each.filter.decimation;
      })) {
    std::ranges::rotate(filters, filters.end() - 2);
  }
  return plan;
}

IirPass iir_pass(const AxisFilter& along, const PassArrays& arrays) {
  Axes others = axes_between(arrays.from, arrays.to, 0, along.axis);
  const Axes faster = axes_between(arrays.from, arrays.to, along.axis + 1, arrays.from.rank());
  for (const Axis& axis : faster) others.push_back(axis);
  Axis line = axis_of(arrays.from, arrays.to, along.axis);
  line.stride[counter] = 0;
  return {arrays, along.filter, along.layout, line, others, faster.size()};
}

BandPass band_pass(const Band& band, int axis, BorderMode mode, i64 first, const PassArrays& arrays) {
  return {arrays,
          band,
          border_of(mode, arrays.from.shape()[axis]),
          first,
          axis_of(arrays.from, arrays.to, axis),
          axes_between(arrays.from, arrays.to, 0, axis),
          axes_between(arrays.from, arrays.to, axis + 1, arrays.from.rank())};
}

Zones run_passes(Job& job, const GaussianPlan& plan, const View& input, const View& out, bool checks_samples,
                 double share) {
  Passes passes(job, plan, input, out, checks_samples);
  if (!passes.apply(plan, input, out, share)) return all_zones;
  return checks_samples ? passes.flagged_zones() : 0;
}

}  // namespace voxpace::gaussian_detail
