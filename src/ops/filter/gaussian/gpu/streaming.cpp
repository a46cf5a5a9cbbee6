#include <algorithm>

#include "core/shape.hpp"
#include "core/system/system.hpp"
#include "exec/separable.hpp"
#include "exec/slabs.hpp"
#include "ops/filter/gaussian/apply.hpp"
#include "ops/filter/gaussian/checks.hpp"
#include "ops/filter/gaussian/gaps/gaps.hpp"
#include "ops/filter/gaussian/gpu/iir_tiling.hpp"
#include "ops/filter/gaussian/gpu/runner.hpp"
#include "ops/filter/gaussian/gpu/streaming.hpp"
#include "ops/filter/gaussian/passes.hpp"

namespace voxpace::gaussian_detail {
namespace {

/// What a slab does about non-finite samples.
enum class NonFinite : u8 {
  /// There are none.
  absent,
  /// It throws MetNonFinite.
  stop,
  /// It deals with its own, which takes all the filters at once.
  handle
};

/// Where slabs may cut the lines of a recursion.
enum class Cuts : u8 {
  /// Only where the bits stay the same: between pieces that have halos.
  exact,
  /// It then keeps its accuracy, but not its bits.
  anywhere
};

exec::FilterBox box_of(std::span<const View> inputs, const View& to) {
  return {inputs, to, checked_axes({}, to.rank())};
}

Dims axes_of(const GaussianPlan& plan) {
  Dims axes;
  for (const AxisFilter& each : plan.filters) axes.push_back(each.axis);
  return axes;
}

/// The source, or a copy of it if the target overlaps it without being it.
View apart_from(Job& job, const View& target, const View& source) {
  if (!may_overlap(source, target) || is_same_array(source, target)) return source;
  const View copy = host_array(source.dtype(), source.shape(), result_order(source));
  job.copy(source, copy);
  return copy;
}

/// The filter that applies a plan to each slab.
exec::Filter slab_filter(const GaussianPlan& plan, int rank, DType result, Cuts cuts, NonFinite nonfinite) {
  // One float copy between passes, and carries.
  constexpr double scratch_copies = 1.5;
  exec::Filter filter{.result = result,
                      .reach = reach_of(plan, rank),
                      .cpu = {},
                      .gpu = {},
                      .scratch_bytes = scratch_copies * size_of(plan.real),
                      .takes_any_layout = true};
  for (const AxisFilter& each : plan.filters) {
    if (cuts == Cuts::anywhere || !each.filter.is_recursive()) continue;
    const PieceTiling pieces = choose_tiling(each.filter, each.layout, plan.real);
    exec::Reach& reach = filter.reach[each.axis];
    reach.halo =
        pieces.entry != FROM_HALO ? exec::Reach::whole_line : std::max(reach.halo, pieces.halo + CHUNK);
    if (pieces.entry == FROM_HALO) reach.alignment = pieces.kept;
  }
  filter.gpu = [=](Job& job, const exec::FilterBox& box) {
    GaussianPlan for_slab = plan.for_part(box.out.shape());
    for (AxisFilter& each : for_slab.filters) {
      if (cuts == Cuts::anywhere) each.layout.length = each.filter.length;
    }
    if (nonfinite == NonFinite::handle) {
      filter_arranged(job, for_slab, box.inputs, box.out);
      return;
    }
    if (run_passes(job, for_slab, box.inputs[0], box.out, nonfinite == NonFinite::stop, 1) != 0)
      throw MetNonFinite();
  };
  return filter;
}

/// If it finds no room, the inputs are as they were, so that another way can be tried.
void stream_with_halos(Job& job, const exec::Filter& filter, std::span<const View> inputs, const View& to) {
  const bool overlaps =
      std::ranges::any_of(inputs, [&](const View& input) { return may_overlap(input, to); });
  const View results = overlaps ? host_array(to.dtype(), to.shape(), result_order(to)) : to;
  exec::stream_filter(job, filter, box_of(inputs, results), 1 - job.progress().done());
  job.copy(results, to);
}

/// For one filter, whose lines are too long for a slab.
void stream_long_lines(Job& job, const GaussianPlan& plan, const View& from, const View& to,
                       NonFinite nonfinite) {
  const AxisFilter& along = plan.filters[0];
  const PieceTiling pieces =
      along.filter.is_recursive() ? choose_tiling(along.filter, along.layout, plan.real) : PieceTiling{};
  const bool has_carries = pieces.entry == FROM_CARRY && pieces.covered > pieces.kept;
  if (has_carries &&
      stream_with_carries(job, plan, apart_from(job, to, from), to, nonfinite == NonFinite::stop))
    return;

  const auto with_halos = [&](Cuts cuts) {
    stream_with_halos(job, slab_filter(plan, to.rank(), to.dtype(), cuts, nonfinite), {&from, 1}, to);
  };
  if (!fits_device([&] { with_halos(Cuts::exact); })) with_halos(Cuts::anywhere);
}

void stream_on_one_grid(Job& job, const GaussianPlan& plan, const View& input, const View& out,
                        bool checks_samples, double share) {
  const auto filter_for = [&](int first, int end, DType result) {
    GaussianPlan some = plan;
    some.filters = {plan.filters.begin() + first, plan.filters.begin() + end};
    some.outside = plan.outside_after(first);
    const NonFinite nonfinite = checks_samples && first == 0 ? NonFinite::stop : NonFinite::absent;
    exec::Filter filter = slab_filter(some, out.rank(), result, Cuts::exact, nonfinite);
    filter.stream = [=](Job& same_job, const exec::FilterBox& box) {
      stream_long_lines(same_job, some, box.inputs[0], box.out, nonfinite);
    };
    return filter;
  };
  exec::stream_separable(job, {axes_of(plan), plan.real, filter_for}, box_of({&input, 1}, out), share);
}

/// If it `checks_samples`, it throws MetNonFinite on meeting any.
void stream_ordinary(Job& job, const GaussianPlan& plan, const View& input, const View& out,
                     bool checks_samples, double share) {
  const AxisFilter* along = plan.first_decimated();
  if (along == nullptr) {
    stream_on_one_grid(job, plan, input, out, checks_samples, share);
    return;
  }
  const Progress::Stage all_passes(job.progress(), share);
  const exec::Filter whole = slab_filter(plan, out.rank(), out.dtype(), Cuts::exact,
                                         checks_samples ? NonFinite::stop : NonFinite::absent);
  if (exec::whole_lines_fit(job, out.shape(), axes_of(plan), plan.real)) {
    exec::stream_whole_lines(job, whole, axes_of(plan), box_of({&input, 1}, out));
    return;
  }
  if (!may_overlap(input, out) && exec::has_cheap_halos(job, whole, input, plan.real) &&
      fits_device([&] { exec::stream_filter(job, whole, box_of({&input, 1}, out)); }))
    return;

  // The coarse array waits on the host.
  const double share_each = (1 - job.progress().done()) / 3;
  const LineFilter& filter = along->filter;
  const GaussianPlan one_axis{plan.real, plan.real, {*along}};
  Dims shape = out.shape();
  shape[along->axis] = filter.coarse().length;
  const Array coarse(plan.real, shape);
  const Array filtered(plan.real, shape);
  stream_band(job, one_axis, filter.decimation->reduce, along->axis, filter.mode, filter.first_reduced(),
              {input, coarse, plan.outside, checks_samples, share_each});
  stream_ordinary(job, plan.coarser(), coarse, filtered, false, share_each);
  stream_band(job, one_axis, filter.decimation->expand, along->axis, BorderMode::nearest, filter.margin(),
              {filtered, out, 0, false, share_each});
}

/// False, with the input as it was, if there are non-finite samples.
bool stream_if_ordinary(Job& job, const GaussianPlan& plan, const View& input, const View& out) {
  // The first pass finds them as it goes, but that is too late if it overwrites the input.
  const bool looks_first = may_overlap(input, out);
  if (!is_ordinary_sample(plan.outside) || plan.may_overflow ||
      (looks_first && !has_only_ordinary_samples(job, input)))
    return false;
  try {
    stream_ordinary(job, plan, input, out, !looks_first, 1);
  } catch (const MetNonFinite&) {
    return false;
  }
  return true;
}

/// What gaps do to the result cannot be taken one axis at a time.
void stream_with_gaps(Job& job, const GaussianPlan& plan, std::span<const View> inputs, const View& out) {
  constexpr i64 host_copies = 5;
  const exec::Filter filter = slab_filter(plan, out.rank(), out.dtype(), Cuts::anywhere, NonFinite::handle);
  const auto with_halos = [&] { stream_with_halos(job, filter, inputs, out); };
  if (out.size() > host_memory_bytes() / 2 / host_copies / size_of(plan.real)) {
    with_halos();
    return;
  }
  if (is_float(plan.result) && exec::has_cheap_halos(job, filter, inputs[0], plan.real) &&
      fits_device(with_halos))
    return;

  // Do as for a whole array, but keep the layers on the host and stream them from there.
  Job host(job.on_host(1 - job.progress().done()), {});
  const Array result(out.dtype(), out.shape());
  std::vector<View> on_host;
  for (const View& input : inputs) on_host.push_back(host.to_device(input));
  const auto stream_layer = [&](const GaussianPlan& for_layer, const View& layer, const View& filtered,
                                double share) {
    stream_ordinary(job, for_layer, layer, filtered, false, share);
  };
  filter_with_gaps(host, plan, on_host, result, stream_layer);
  job.copy(result, out);
}

void stream_any_samples(Job& job, const GaussianPlan& plan, std::span<const View> inputs, const View& out) {
  const View& input = inputs[0];
  const bool has_mask = inputs.size() > 1;
  const bool may_be_nonfinite = has_mask || plan.may_overflow || !is_ordinary_sample(plan.outside) ||
                                (is_float(input.dtype()) && !plan.filters.empty());
  // Slabs that deal with their own non-finite samples round in their own ways, which integers would show.
  if (exec::whole_lines_fit(job, out.shape(), axes_of(plan), plan.real) &&
      (is_float(plan.result) || !may_be_nonfinite)) {
    exec::stream_whole_lines(job, slab_filter(plan, out.rank(), out.dtype(), Cuts::exact, NonFinite::handle),
                             axes_of(plan), box_of(inputs, out));
  } else if (!may_be_nonfinite) {
    stream_ordinary(job, plan, input, out, false, 1);
  } else if (has_mask || !stream_if_ordinary(job, plan, input, out)) {
    stream_with_gaps(job, plan, inputs, out);
  }
}

}  // namespace

void filter_streamed(Job& job, const GaussianPlan& plan, std::span<const View> inputs, const View& out) {
  if (!plan.may_not_fit) {
    stream_any_samples(job, plan, inputs, out);
    return;
  }
  const Array results(plan.real, out.shape());
  stream_any_samples(job, plan, inputs, results);
  gaussian(job.on_host(), results, out, {.sigma = {0}});
}

}  // namespace voxpace::gaussian_detail
