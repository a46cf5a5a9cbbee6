#include <algorithm>

#include "core/shape.hpp"
#include "core/system/system.hpp"
#include "exec/separable.hpp"
#include "exec/slabs.hpp"
#include "ops/filter/gaussian/apply.hpp"
#include "ops/filter/gaussian/gpu/iir_tiling.hpp"
#include "ops/filter/gaussian/gpu/runner.hpp"
#include "ops/filter/gaussian/gpu/streaming.hpp"
#include "ops/filter/gaussian/nonfinite/checks.hpp"
#include "ops/filter/gaussian/nonfinite/nonfinite.hpp"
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

exec::FilterBox box_of(const View& from, const View& to) {
  return {{&from, 1}, to, checked_axes({}, to.rank())};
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
    GaussianPlan for_slab = plan;
    for (AxisFilter& each : for_slab.filters) {
      each.filter.length = box.out.shape()[each.axis];
      if (cuts == Cuts::anywhere) each.layout.length = each.filter.length;
    }
    if (nonfinite == NonFinite::handle) {
      filter_arranged(job, for_slab, box.inputs[0], box.out);
      return;
    }
    if (!run_passes(job, *gpu_runner(job, plan.real), for_slab, box.inputs[0], box.out,
                    nonfinite == NonFinite::stop, 1)) {
      throw MetNonFinite();
    }
  };
  return filter;
}

/// If it finds no room, `from` is as it was, so that another way can be tried.
void stream_with_halos(Job& job, const exec::Filter& filter, const View& from, const View& to) {
  const View results = may_overlap(from, to) ? host_array(to.dtype(), to.shape(), result_order(to)) : to;
  exec::stream_filter(job, filter, box_of(from, results), 1 - job.progress().done());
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
    stream_with_halos(job, slab_filter(plan, to.rank(), to.dtype(), cuts, nonfinite), from, to);
  };
  if (!fits_device([&] { with_halos(Cuts::exact); })) with_halos(Cuts::anywhere);
}

/// If it `checks_samples`, it throws MetNonFinite on meeting any.
void stream_ordinary(Job& job, const GaussianPlan& plan, const View& input, const View& out,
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
  exec::stream_separable(job, {axes_of(plan), plan.real, filter_for}, box_of(input, out), share);
}

/// False, with the input as it was, if there are non-finite samples.
bool stream_if_ordinary(Job& job, const GaussianPlan& plan, const View& input, const View& out) {
  // The first pass finds them as it goes, but that is too late if it overwrites the input.
  const bool looks_first = may_overlap(input, out);
  if (!is_ordinary_sample(plan.outside) || (looks_first && !has_only_ordinary_samples(job, input)))
    return false;
  try {
    stream_ordinary(job, plan, input, out, !looks_first, 1);
  } catch (const MetNonFinite&) {
    return false;
  }
  return true;
}

/// What they do to the result cannot be taken one axis at a time.
void stream_with_nonfinite(Job& job, const GaussianPlan& plan, const View& input, const View& out) {
  constexpr i64 host_copies = 8;
  const exec::Filter filter = slab_filter(plan, out.rank(), out.dtype(), Cuts::anywhere, NonFinite::handle);
  const auto with_halos = [&] { stream_with_halos(job, filter, input, out); };
  if (out.size() > host_memory_bytes() / 2 / host_copies / size_of(plan.real)) {
    with_halos();
    return;
  }
  if (is_float(plan.result) && exec::has_cheap_halos(job, filter, input, plan.real) &&
      fits_device(with_halos))
    return;

  // Do as for a whole array, but keep each kind of sample on the host and stream it from there.
  Job host(job.on_host(1 - job.progress().done()), {});
  const Array result(out.dtype(), out.shape());
  filter_with_nonfinite(
      host, *cpu_runner(host, plan.real), plan, host.to_device(input), result,
      [&](const GaussianPlan& for_layer, const View& layer, const View& filtered, double share) {
        stream_ordinary(job, for_layer, layer, filtered, false, share);
      });
  job.copy(result, out);
}

void stream_any_samples(Job& job, const GaussianPlan& plan, const View& input, const View& out) {
  const bool may_be_nonfinite =
      !is_ordinary_sample(plan.outside) || (is_float(input.dtype()) && !plan.filters.empty());
  // Slabs that deal with their own non-finite samples round in their own ways, which integers would show.
  if (exec::whole_lines_fit(job, out.shape(), axes_of(plan), plan.real) &&
      (is_float(plan.result) || !may_be_nonfinite)) {
    exec::stream_whole_lines(job, slab_filter(plan, out.rank(), out.dtype(), Cuts::exact, NonFinite::handle),
                             axes_of(plan), box_of(input, out));
  } else if (!may_be_nonfinite) {
    stream_ordinary(job, plan, input, out, false, 1);
  } else if (!stream_if_ordinary(job, plan, input, out)) {
    stream_with_nonfinite(job, plan, input, out);
  }
}

}  // namespace

void filter_streamed(Job& job, const GaussianPlan& plan, const View& input, const View& out) {
  if (!plan.may_not_fit) {
    stream_any_samples(job, plan, input, out);
    return;
  }
  const Array results(plan.real, out.shape());
  stream_any_samples(job, plan, input, results);
  gaussian(job.on_host(), results, out, {.sigma = {0}});
}

}  // namespace voxpace::gaussian_detail
