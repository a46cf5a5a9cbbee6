// Orders a plan's filters into passes, and finds each pass somewhere to write.

#include "ops/filter/gaussian/passes.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "core/shape.hpp"
#include "ops/filter/gaussian/gpu/runner.hpp"
#include "ops/filter/gaussian/scratch.hpp"

namespace voxpace::gaussian_detail {
namespace {

// A row shorter than this leaves most of a vector or a warp idle.
constexpr i64 shortest_useful_row = 16;

// On a GPU, an array of fewer samples takes about as long in any kernel, so it stays with those that large
// images need.
constexpr i64 least_large_array = 256 * KiB;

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
i64 channels_along(const View& from, const View& to, int axis, i64 shortest_row = shortest_useful_row) {
  const Axes row = axes_between(from, to, axis, from.rank());
  const i64 channels = row.count() / to.shape()[axis];
  return row.size() == 1 && std::max(row.count(), channels * from.shape()[axis]) >= shortest_row &&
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

/// Rows that the step does not filter count as having `usual_channels` if they can, as a kernel is compiled
/// for one number.
PlanesOfStep planes_of(const PassFilters& step, const PassArrays& arrays, i64 usual_channels = 1,
                       i64 shortest_row = shortest_useful_row) {
  const View& from = arrays.from;
  const View& to = arrays.to;
  Axes others = other_axes(from, to, step);
  const AxisFilter* down = step.second != nullptr ? step.first : nullptr;
  const AxisFilter* across = step.second != nullptr ? step.second : step.first;
  i64 channels = across != nullptr ? channels_along(from, to, across->axis, shortest_row) : 1;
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
  if (across == nullptr && row.extent % usual_channels == 0) channels = usual_channels;
  return {{arrays, column, row, channels, others}, down, across};
}

/// Whether one pass can take these two axes, as the columns and the rows of planes.
bool form_planes(const AxisFilter& down, const AxisFilter& across, const View& from, const View& to,
                 i64 shortest_row = shortest_useful_row) {
  return down.axis < across.axis && channels_along(from, to, across.axis, shortest_row) > 0;
}

/// For each step, whether it writes to `out` rather than to the scratch array. A step that `stays` can
/// replace its own input.
std::vector<bool> choose_targets(const std::vector<PassFilters>& steps,
                                 FunctionRef<bool(const PassFilters&)> stays, bool out_is_free,
                                 bool overlaps) {
  std::vector<bool> to_out(steps.size(), true);
  for (std::size_t i = steps.size() - 1; i > 0; --i)
    to_out[i - 1] = out_is_free && (stays(steps[i]) ? to_out[i] : !to_out[i]);
  if (overlaps) to_out[0] = false;
  return to_out;
}

GaussianPlan for_cpu(GaussianPlan plan) {
  for (AxisFilter& each : plan.filters) each.filter = for_cpu(each.filter, plan.real);
  return plan;
}

/// One step from a grid to the next coarser one, along one axis or two.
struct GridStep {
  PassFilters filters;
  /// The coarse grid, and what is left to do there.
  Dims shape;
  GaussianPlan rest;
};

/// The passes of one call.
class Passes {
 public:
  Passes(Job& job, const GaussianPlan& plan, const View& input, const View& out, bool checks_samples,
         const Layer* layer = nullptr)
      : job_(job),
        runner_(job.on_gpu() ? gpu_runner(job, plan, input.dtype(), out.dtype())
                             : cpu_runner(job, plan.real)),
        usual_channels_(channels_of(plan, out.size() > 0 ? out : input)),
        must_check_(checks_samples),
        layer_(layer),
        overlaps_(may_overlap(input, out)) {}

  /// False if it gave up for non-finite samples.
  bool apply(const GaussianPlan& plan, const View& from, const View& to, double share) {
    if (plan.first_decimated() == nullptr) return apply_on_one_grid(plan, from, to, share);
    constexpr double share_each_way = 0.45;
    std::optional<Array> coarse = reduce(plan, from, share * share_each_way);
    if (!coarse) return false;
    const Array filtered = allocate_scratch(job_, plan.real, coarse->shape());
    apply_on_one_grid(plan.coarsest(), *coarse, filtered, share * (1 - 2 * share_each_way));
    coarse.reset();
    expand(plan, filtered, to, share * share_each_way);
    return true;
  }

  /// The samples on the coarsest grid, or nothing if it gave up.
  std::optional<Array> reduce(const GaussianPlan& plan, const View& from, double share) {
    const GridStep step = step_from(plan, from);
    const double own_share = step.rest.first_decimated() != nullptr ? share * share_of_finest_step : share;
    const Array coarse = allocate_scratch(job_, plan.real, step.shape);
    resample(step.filters, false,
             {from, coarse, plan.outside, must_check_, own_share, std::exchange(layer_, nullptr)});
    if (!goes_on()) return std::nullopt;
    return step.rest.first_decimated() != nullptr ? reduce(step.rest, coarse, share - own_share) : coarse;
  }

  void expand(const GaussianPlan& plan, const View& coarsest, const View& to, double share) {
    const GridStep step = step_from(plan, to);
    const bool is_last = step.rest.first_decimated() == nullptr;
    const double own_share = is_last ? share : share * share_of_finest_step;
    const View coarse = is_last ? coarsest : allocate_scratch(job_, plan.real, step.shape);
    if (!is_last) expand(step.rest, coarsest, coarse, share - own_share);
    resample(step.filters, true, {coarse, to, 0, false, own_share});
  }

  /// Whether one or two MeansPasses apply a plan.
  bool suits_means(const GaussianPlan& plan, const View& input, const View& out) const {
    if (!has_filters_for_means(plan)) return false;
    const std::vector<PassFilters> steps = group_filters(plan, input, out);
    return steps.size() <= 2 && std::ranges::none_of(steps, [&](const PassFilters& step) {
             return leaves_tiles_empty(step, input, out);
           });
  }

  void take_means(const GaussianPlan& plan, const View& input, const View& mask, const View& out,
                  bool only_prepares) {
    if (only_prepares) gpu().only_prepare();
    const std::vector<PassFilters> steps = group_filters(plan, input, out);
    const bool has_mask = mask.size() > 0;
    const auto run = [&](const PassFilters& step, const View& from, const MeansPass::Layers& from_layers,
                         const View& to, const MeansPass::Layers& to_layers) {
      std::array<LineFilter, 2> unchanged;
      const PassArrays arrays{from, to, plan.outside, false, 1 / static_cast<double>(steps.size())};
      gpu().run(MeansPass{fir_pass(step, arrays, unchanged), plan, has_mask, from_layers, to_layers});
    };
    const auto scratch = [&](DType dtype) -> View {
      return only_prepares ? out.with_layout(dtype, out.shape(), dense_strides(out.shape(), size_of(dtype)))
                           : job_.allocate(dtype, out.shape());
    };
    if (steps.size() == 2) {
      const View means = scratch(plan.real);
      const MeansPass::Layers layers{scratch(plan.real), scratch(DType::uint8)};
      run(steps[0], input, {.states = mask}, means, layers);
      run(steps[1], means, layers, out, {});
    } else {
      const View results = overlaps_ || (has_mask && may_overlap(mask, out)) ? scratch(out.dtype()) : out;
      run(steps[0], input, {.states = mask}, results, {});
      if (!only_prepares) job_.copy(results, out);
    }
  }

  GpuRunner& gpu() { return static_cast<GpuRunner&>(*runner_); }
  Zones flagged_zones() { return has_asked_ ? zones_ : runner_->flagged_zones(); }

 private:
  static constexpr double share_of_finest_step = 0.8;

  /// Those of the rows that a plan's fastest filter goes along.
  static i64 channels_of(const GaussianPlan& plan, const View& array) {
    if (plan.filters.empty()) return 1;
    const int fastest = std::ranges::max_element(plan.filters, {}, &AxisFilter::axis)->axis;
    return std::max<i64>(channels_along(array, array, fastest), 1);
  }

  /// For a plan with a decimation, and an array on its finest grid. A GPU takes two axes at once if it can.
  GridStep step_from(const GaussianPlan& plan, const View& fine) const {
    GridStep step{{plan.first_decimated()}, fine.shape(), plan.coarser()};
    if (const AxisFilter* next = step.rest.first_decimated(); next != nullptr && job_.on_gpu()) {
      // It is the same in both plans if it is of another axis.
      const AxisFilter& first = *step.filters.first;
      const AxisFilter& second = plan.filters[next - step.rest.filters.data()];
      if (form_planes(first, second, fine, fine) && !first.filter.decimation->is_mostly_border &&
          !second.filter.decimation->is_mostly_border &&
          suits_resampling(planes_of({&first, &second}, {fine, fine}))) {
        step.filters.second = &second;
        step.rest = step.rest.coarser();
      }
    }
    for (const AxisFilter& each : step.rest.filters) step.shape[each.axis] = each.filter.length;
    return step;
  }

  /// Follows each pass. To ask a GPU for its flag would stall it, so that waits if the input is safe.
  bool goes_on() {
    if (!std::exchange(must_check_, false) || (job_.on_gpu() && !overlaps_)) return true;
    zones_ = runner_->flagged_zones();
    has_asked_ = true;
    return overlaps_ ? zones_ == 0 : zones_ != all_zones;
  }

  /// Whether planes fill the tiles of a ResamplePass, or are so few that it does not matter.
  static bool suits_resampling(const PlanesOfStep& planes) {
    // A BandPass fills its warps from several planes, which pays sooner for columns alone.
    const i64 shortest_row = planes.along_across == nullptr ? 80 : 64;
    constexpr i64 fewest_rows = 8;
    return (planes.across.extent >= shortest_row &&
            (planes.down.extent >= fewest_rows || planes.along_down == nullptr)) ||
           planes.to.size() < least_large_array;
  }

  /// Takes an array to the coarse grid of one or two filters, or back.
  void resample(const PassFilters& step, bool expands, const PassArrays& arrays) {
    const View& from = arrays.from;
    const View& to = arrays.to;
    const auto resampling = [&](const AxisFilter* along, i64 length) -> Resampling {
      if (along == nullptr) return {nullptr, border_of(BorderMode::nearest, length), 0};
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
      if (is_along_rows && (step.second != nullptr || suits_resampling(fine_planes))) {
        const PlanesOfStep planes = planes_of(step, arrays, usual_channels_);
        gpu().run(ResamplePass{planes, expands, resampling(planes.along_down, planes.down.extent),
                               resampling(planes.along_across, planes.across.extent / planes.channels)});
        return;
      }
    }
    const Resampling how = resampling(step.first, 0);
    const BorderMode mode = expands ? BorderMode::nearest : step.first->filter.mode;
    runner_->run(band_pass(expands ? how.decimation->expand : how.decimation->reduce, step.first->axis, mode,
                           how.first, arrays));
  }

  /// Whether rows from this axis on are too short for the CPU's FirPass.
  bool has_short_rows(const View& array, int first_axis) const {
    constexpr i64 shortest_row = 64;
    i64 row = 1;
    for (int axis = first_axis; axis < array.rank(); ++axis) row *= array.shape()[axis];
    return !job_.on_gpu() && row < shortest_row;
  }

  /// Whether a GPU's FirPass would spend most of a large array's tiles on nothing.
  bool leaves_tiles_empty(const PassFilters& step, const View& from, const View& to) const {
    constexpr i64 fewest_rows = 16;
    if (!job_.on_gpu() || to.size() < least_large_array) return false;
    const PlanesOfStep planes = direct_planes_of(step, {from, to});
    return planes.along_down != nullptr && planes.down.extent < fewest_rows;
  }

  /// A GPU lays short rows end to end, so there a row of any length will do.
  PlanesOfStep direct_planes_of(const PassFilters& step, const PassArrays& arrays) const {
    return planes_of(step, arrays, usual_channels_, job_.on_gpu() ? 1 : shortest_useful_row);
  }

  /// The filters of a pass that leaves an axis of its planes alone are in `unchanged`.
  FirPass fir_pass(const PassFilters& step, const PassArrays& arrays,
                   std::array<LineFilter, 2>& unchanged) const {
    const PlanesOfStep planes = direct_planes_of(step, arrays);
    unchanged[0].length = planes.down.extent;
    unchanged[1].length = planes.across.extent / planes.channels;
    return {planes, planes.along_down != nullptr ? planes.along_down->filter : unchanged[0],
            planes.along_across != nullptr ? planes.along_across->filter : unchanged[1]};
  }

  std::vector<PassFilters> group_filters(const GaussianPlan& plan, const View& from, const View& to) const {
    const std::vector<AxisFilter>& filters = plan.filters;
    std::vector<PassFilters> steps;
    steps.reserve(filters.size());
    for (const AxisFilter& each : filters) steps.push_back({&each});
    if (filters.size() >= 2 && is_small(filters[0]) && is_small(filters[1]) &&
        form_planes(filters[0], filters[1], from, to,
                    job_.on_gpu() ? most_channels + 1 : shortest_useful_row) &&
        !has_short_rows(from, filters[1].axis) &&
        !leaves_tiles_empty({&filters.front(), &filters[1]}, from, to)) {
      steps.erase(steps.begin() + 1);
      steps[0].second = &filters[1];
    }
    if (steps.empty()) steps.emplace_back();
    return steps;
  }

  /// Whether a direct filter by itself is faster as a BandPass than as a FirPass.
  bool is_for_band(const AxisFilter& along, const PassArrays& arrays) const {
    if (!along.filter.band) return false;
    const i64 channels = channels_along(arrays.from, arrays.to, along.axis);
    if (!job_.on_gpu()) {
      // Up to here, it costs less to transpose rows than to extend each of them.
      constexpr i64 longest_transposed_row = 256;
      const LineFilter& filter = along.filter;
      return !filter.is_direct() || 2 * filter.radius() > filter.length ||
             (channels == 1 && filter.length <= longest_transposed_row) ||
             has_short_rows(arrays.from, along.axis + (channels > 0 ? 0 : 1));
    }
    if (leaves_tiles_empty({&along}, arrays.from, arrays.to)) return true;
    // The halos across must leave room for results in a tile.
    const i64 widest_halo =
        arrays.to.size() < least_large_array ? largest_band_radius : largest_band_radius / 2;
    return !is_small(along) && round_up(along.filter.radius(), STEPS_PER_TURN / 2) * channels > widest_halo;
  }

  /// Whether a step is a FirPass of the CPU that only filters down, and can replace an array as it goes.
  bool streams_down(const PassFilters& step, const View& array) const {
    // One task takes whole columns.
    constexpr i64 longest_column = 2 * KiB;
    if (job_.on_gpu() || step.filters() != 1) return false;
    const LineFilter& filter = step.first->filter;
    return is_small(*step.first) && filter.length <= longest_column && filter.mode != BorderMode::wrap &&
           !is_for_band(*step.first, {array, array}) &&
           planes_of(step, {array, array}).along_across == nullptr;
  }

  bool works_in_place(const PassFilters& step, const View& array) const {
    return streams_down(step, array) || (!job_.on_gpu() && step.is_recursive());
  }

  void run_step(const PassFilters& step, const PassArrays& arrays) {
    const AxisFilter* along = step.first;
    if (step.is_recursive()) {
      runner_->run(iir_pass(*along, arrays));
    } else if (step.filters() == 1 && is_for_band(*along, arrays)) {
      runner_->run(
          band_pass(*along->filter.band, along->axis, along->filter.mode, -along->filter.radius(), arrays));
    } else {
      std::array<LineFilter, 2> unchanged;
      runner_->run(fir_pass(step, arrays, unchanged));
    }
  }

  /// Replaces an array by way of a small one, cutting it along an axis that the step leaves alone.
  void run_in_slabs(const PassFilters& step, const PassArrays& arrays) {
    constexpr i64 slabs_on_gpu = 32;
    constexpr i64 slab_bytes_on_cpu = largest_recycled_bytes / 4;
    const i64 slabs = job_.on_gpu() ? slabs_on_gpu : ceil_div(arrays.to.nbytes(), slab_bytes_on_cpu);
    // The slowest axis that is long enough keeps rows whole.
    Dims shape = arrays.from.shape();
    Dims cuttable = shape;
    for (i64& extent : cuttable) extent = std::min(extent, slabs);
    cuttable[step.first->axis] = 0;
    const auto cut = static_cast<int>(std::ranges::max_element(cuttable) - cuttable.begin());
    const i64 extent = shape[cut];
    shape[cut] = ceil_div(extent, slabs);
    const Array spare = allocate_scratch(job_, arrays.to.dtype(), shape);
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
    // On the CPU, slabs cost less than a large array of fresh pages.
    const auto stays = [&](const PassFilters& step) {
      return works_in_place(step, out) || (!job_.on_gpu() && out.nbytes() > largest_recycled_bytes / 2);
    };
    const std::vector<bool> to_out = choose_targets(steps, stays, out_is_free, overlaps);
    Array scratch;
    if (std::ranges::count(to_out, false) > 0)
      scratch = allocate_scratch(job_, to_out.back() ? plan.real : out.dtype(), out.shape());

    const Layer* layer = std::exchange(layer_, nullptr);
    PassArrays arrays{input, {}, plan.outside, must_check_, share / static_cast<double>(steps.size()), layer};
    std::size_t applied = 0;
    for (std::size_t i = 0; i < steps.size(); ++i) {
      arrays.to = to_out[i] ? out : scratch;
      if (layer != nullptr && i + 1 == steps.size()) arrays.wanted = layer->wanted;
      if (layer != nullptr && i + 2 == steps.size() && streams_down(steps.back(), out))
        arrays.wanted = layer->wanted_before_last;
      const bool replaces_input = i > 0 && to_out[i] == to_out[i - 1];
      if (replaces_input && !works_in_place(steps[i], arrays.to)) {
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
  i64 usual_channels_;
  /// Until the first pass has run.
  bool must_check_;
  const Layer* layer_;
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
                 double share, const Layer* layer) {
  Passes passes(job, plan, input, out, checks_samples, layer);
  const auto apply = [&](const GaussianPlan& chosen) { return passes.apply(chosen, input, out, share); };
  Zones zones = all_zones;
  const auto attempt = [&] {
    if (job.on_gpu() ? apply(plan) : apply(for_cpu(plan)))
      zones = checks_samples ? passes.flagged_zones() : 0;
  };
  if (job.on_gpu() && checks_samples) {
    job.session().try_out([&] {
      attempt();
      return zones != all_zones || !passes.gpu().may_give_up();
    });
  } else {
    attempt();
  }
  return zones;
}

bool suits_means(Job& job, const GaussianPlan& plan, const View& input, const View& out) {
  return job.on_gpu() && Passes(job, plan, input, out, false).suits_means(plan, input, out);
}

void take_means(Job& job, const GaussianPlan& plan, const View& input, const View& mask, const View& out) {
  Passes(job, plan, input, out, false).take_means(plan, input, mask, out, false);
}

void prepare_means(Job& job, const GaussianPlan& plan, const View& input, const View& out) {
  if (suits_means(job, plan, input, out))
    Passes(job, plan, input, out, false).take_means(plan, input, {}, out, true);
}

std::optional<Array> reduce_to_coarsest(Job& job, const GaussianPlan& plan, const View& input,
                                        bool checks_samples, double share) {
  Passes passes(job, plan, input, Array(plan.real, {0}), checks_samples);
  std::optional<Array> coarse = passes.reduce(plan, input, share);
  return checks_samples && passes.flagged_zones() != 0 ? std::nullopt : coarse;
}

void expand_from_coarsest(Job& job, const GaussianPlan& plan, const View& coarse, const View& out,
                          double share) {
  Passes(job, plan, coarse, out, false).expand(plan, coarse, out, share);
}

}  // namespace voxpace::gaussian_detail
