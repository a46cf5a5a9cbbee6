// Shares a plan's filters among stages. They apply in the order and on the pieces that a resident run has, so
// the result has the same bits.

#include <algorithm>
#include <array>

#include "core/shape.hpp"
#include "core/system.hpp"
#include "ops/filter/gaussian/bad_samples.hpp"
#include "ops/filter/gaussian/filtering.hpp"
#include "ops/filter/gaussian/gpu.hpp"
#include "ops/filter/gaussian/passes.hpp"
#include "ops/filter/gaussian/stages.hpp"
#include "voxpace/minmax.hpp"

namespace voxpace::gaussian_detail {
namespace {

/// The samples of the smallest slab that has whole lines for all of a plan's filters.
i64 uncut_samples(const Plan& plan) {
  i64 samples = 1;
  for (const AxisFilter& each : plan.filters) samples *= each.filter.length;
  return samples;
}

class StreamedFilter {
 public:
  StreamedFilter(Job& job, const Plan& plan, const View& input, const View& out)
      : job_(job),
        plan_(plan),
        input_(is_same_array(input, out) ? Array(input, nullptr) : apart_from(out, input)),
        out_(out) {}

  void run() {
    const bool may_be_bad =
        !is_ordinary_sample(plan_.outside) || (is_float(input_.dtype()) && !plan_.filters.empty());
    if (uncut_samples(plan_) <= room() && (is_float(out_.dtype()) || !may_be_bad)) {
      stream_with_halos(job_, {plan_, input_, out_, BadSamples::handle, 1}, Cuts::nowhere);
    } else if (!may_be_bad) {
      run_stages(plan_, input_, out_, false, 1);
    } else if (!run_if_ordinary()) {
      run_with_bad_samples();
    }
  }

 private:
  // A slab, the next one, the result, and the copies that bad samples need.
  static constexpr i64 slabs_in_limit = 10;
  // The smallest slab stays this small, so that it also fits a device that others have nearly filled.
  static constexpr i64 most_uncut_bytes = 64 * MiB;
  static constexpr i64 most_slab_bytes = 1 * GiB;

  /// The samples that a slab may have.
  i64 room(i64 most_bytes = most_uncut_bytes) const {
    return std::max<i64>(
        std::min(job_.session().memory_limit() / slabs_in_limit, most_bytes) / size_of(plan_.real), 1);
  }

  double share_left() const { return 1 - job_.progress().done(); }

  Context on_host(double share = 0) const { return job_.on_host(share); }

  /// The source, or a copy of it that writing to the target leaves alone.
  Array apart_from(const View& target, const View& source) const {
    return may_overlap(source, target) ? on_host().to_host(source) : Array(source, nullptr);
  }

  /// Each has as many filters as fit a slab at their full length, so that sigma costs nothing.
  std::vector<Plan> plan_stages(const Plan& plan, const View& input) const {
    const auto stage_of = [&](std::size_t first, std::size_t end) {
      Plan stage = plan;
      stage.filters = {plan.filters.data() + first, plan.filters.data() + end};
      stage.outside = plan.outside_after(first);
      return stage;
    };
    // The axes that are fastest in memory go together, so that slabs are read in long runs.
    const auto stride = [&](const AxisFilter& each) { return std::abs(input.strides()[each.axis]); };
    const bool starts_fast = stride(plan.filters.front()) < stride(plan.filters.back());
    std::vector<Plan> stages;
    for (std::size_t first = 0, end = plan.filters.size(); first < end;) {
      const auto next = [&](std::size_t count) {
        return starts_fast ? stage_of(first, first + count) : stage_of(end - count, end);
      };
      std::size_t count = end - first;
      while (count > 1 && uncut_samples(next(count)) > room()) --count;
      stages.insert(starts_fast ? stages.end() : stages.begin(), next(count));
      starts_fast ? first += count : end -= count;
    }
    return stages;
  }

  /// Whether the values can wait in an array between stages.
  bool can_wait_in(const View& view) const {
    return view.dtype() == plan_.real && view.memory() == Memory::host;
  }

  /// Whether one stage with halos would move less than several without. Its slabs are cut along the slowest
  /// axis, perhaps till halos are half of them, and then along the next, which must stay far longer.
  bool has_cheap_halos(Plan plan, const View& input, Cuts cuts) const {
    constexpr std::array<i64, 2> halos_per_slab{6, 12};
    std::ranges::sort(plan.filters, {},
                      [&](const AxisFilter& each) { return -std::abs(input.strides()[each.axis]); });
    i64 samples = 1;
    for (std::size_t i = 0; i < plan.filters.size(); ++i) {
      const AxisCut cut =
          cut_of(plan.filters[i], plan.real, i < halos_per_slab.size() ? cuts : Cuts::nowhere);
      const i64 halos = i < halos_per_slab.size() ? halos_per_slab[i] : 1;
      samples *= std::min(halos * std::max<i64>(cut.halo, 1) * cut.unit, plan.filters[i].filter.length);
    }
    return samples <= room(most_slab_bytes);
  }

  /// If it `watches`, it throws MetBadSamples on meeting any.
  void run_stages(const Plan& plan, const View& input, const View& out, bool watches, double share) {
    const BadSamples at_first = watches ? BadSamples::stop : BadSamples::absent;
    const auto in_one_stage = [&] {
      stream_with_halos(job_, {plan, input, out, at_first, share}, Cuts::exact);
    };
    if (!may_overlap(input, out) && has_cheap_halos(plan, input, Cuts::exact) && fits_device(in_one_stage))
      return;

    const std::vector<Plan> stages = plan_stages(plan, input);
    const Array between =
        stages.size() == 1 || can_wait_in(out) ? Array(out, nullptr) : Array(plan.real, out.shape());
    for (const Plan& stage : stages) {
      const bool is_first = &stage == &stages.front();
      run_stage({stage, is_first ? input : between, &stage == &stages.back() ? out : between,
                 is_first ? at_first : BadSamples::absent, share / static_cast<double>(stages.size())});
    }
  }

  void run_stage(Stage stage) {
    if (uncut_samples(stage.plan) <= room()) {
      stream_with_halos(job_, stage, Cuts::nowhere);
      return;
    }

    // One filter, whose lines are too long.
    const AxisFilter& along = stage.plan.filters[0];
    const Pieces pieces = along.filter.is_recursive() ? pieces_of(along, plan_.real) : Pieces{};
    const bool has_carries = pieces.carry_fields > 0 && pieces.covered > pieces.length;
    if (has_carries && stream_with_carries(job_, stage)) return;
    const Array source = apart_from(stage.to, stage.from);
    stage.from = source;
    if (fits_device([&] { stream_with_halos(job_, stage, Cuts::exact); })) return;
    stream_with_halos(job_, stage, Cuts::anywhere);
  }

  bool has_bad_samples() const {
    const Extremes range = minmax(on_host(), input_, {.nan = NanPolicy::propagate});
    const auto is_ordinary = [](const View& end) {
      return is_ordinary_sample(end.dtype() == DType::float32 ? *end.data<f32>() : *end.data<f64>());
    };
    return !is_ordinary(range.min) || !is_ordinary(range.max);
  }

  /// False, with the input as it was, if there are bad samples.
  bool run_if_ordinary() {
    // The first stage finds them as it goes, but that is too late if it replaces the input.
    const bool looks_first =
        is_same_array(input_, out_) && (can_wait_in(out_) || plan_stages(plan_, input_).size() == 1);
    if (!is_ordinary_sample(plan_.outside) || (looks_first && has_bad_samples())) return false;
    try {
      run_stages(plan_, input_, out_, !looks_first, 1);
    } catch (const MetBadSamples&) {
      return false;
    }
    return true;
  }

  /// What they do to the result cannot be taken one axis at a time.
  void run_with_bad_samples() {
    constexpr i64 host_copies = 8;
    const auto with_halos = [&] {
      input_ = apart_from(out_, input_);
      stream_with_halos(job_, {plan_, input_, out_, BadSamples::handle, share_left()}, Cuts::anywhere);
    };
    const bool halos_serve = is_float(out_.dtype()) && has_cheap_halos(plan_, input_, Cuts::anywhere);
    if (out_.size() > host_memory_bytes() / 2 / host_copies / size_of(plan_.real)) {
      with_halos();
    } else if (!halos_serve || !fits_device(with_halos)) {
      separate_on_host();
    }
  }

  /// Does what a resident run does, but keeps each kind of sample on the host and streams it from there.
  void separate_on_host() {
    Job host(on_host(share_left()), {});
    const Array result(out_.dtype(), out_.shape());
    filter_with_bad_samples(host, *cpu_engine(host, plan_.real), plan_, host.to_device(input_), result,
                            [&](const Plan& plan, const View& part, const View& filtered, double share) {
                              run_stages(plan, part, filtered, false, share);
                            });
    job_.copy(result, out_);
  }

  Job& job_;
  const Plan& plan_;
  Array input_;
  const View& out_;
};

}  // namespace

void filter_streamed(const Context& context, const Plan& plan, const View& input, const View& out) {
  Job job(context, {out});
  // A resident run writes into `out` where it can, and otherwise into a dense array.
  const bool writes_directly = job.holds(out) && is_aligned(out);
  const Dims order = memory_order(out.shape(), writes_directly ? out.strides() : dense_strides(out.shape()));
  const View target = out.transposed(order);
  const Array results = plan.may_not_fit ? Array(plan.real, target.shape()) : Array(target, nullptr);
  StreamedFilter(job, arranged(plan, out.shape(), order), input.transposed(order), results).run();
  if (plan.may_not_fit) {
    const Context on_host({.device = "cpu", .threads = job.options().threads});
    Job host(on_host, {});
    const Array converted(out.dtype(), target.shape());
    convert_checked(host, results, converted);
    job.copy(converted, target);
  }
  job.finish();
}

}  // namespace voxpace::gaussian_detail
