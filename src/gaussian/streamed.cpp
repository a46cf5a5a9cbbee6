#include <algorithm>

#include "core/shape.hpp"
#include "gaussian/bad_samples.hpp"
#include "gaussian/filtering.hpp"
#include "gaussian/passes.hpp"
#include "job/slabs.hpp"
#include "voxpace/minmax.hpp"

namespace voxpace::gaussian_detail {
namespace {

/// Each stage streams the array once, for as many axes as fit a
/// slab at their full length, so that borders are exact and sigma costs nothing.
class StreamedFilter {
 public:
  StreamedFilter(const Context& context, const View& input, const View& out, const GaussianOptions& options)
      : job_(context, {out}),
        input_(input),
        out_(out),
        options_(options),
        plan_(make_plan(input.dtype(), input.shape(), options)),
        halo_(gaussian_halo(input.dtype(), input.shape(), options)),
        room_(std::min(job_.session().memory_limit() / slabs_in_limit, most_uncut_bytes) /
              size_of(plan_.real)) {}

  void run() {
    if (has_bad_samples()) {
      // What they do to the result cannot be taken one axis at a time.
      run_stage(plan_.filters, input_, out_, options_, 1);
    } else {
      run_stages();
    }
    job_.finish();
  }

 private:
  using Stage = std::vector<AxisFilter>;

  // A slab, the next one, the result and the scratch, with as much to spare.
  static constexpr i64 slabs_in_limit = 8;
  // The smallest slab stays this small, so that it also fits a device that others have nearly filled.
  static constexpr i64 most_uncut_bytes = 64 * MiB;

  /// For looking at the input where it is.
  Context host_part() {
    return Context(
        {.device = "cpu", .threads = job_.options().threads, .progress = job_.progress().part(0, 0)});
  }

  bool has_bad_samples() {
    if (!is_ordinary_sample(plan_.outside)) return true;
    if (!is_float(input_.dtype()) || plan_.filters.empty()) return false;
    const Extremes range = minmax(host_part(), input_, {.nan = NanPolicy::propagate});
    const auto is_ordinary = [](const View& end) {
      return is_ordinary_sample(end.dtype() == DType::float32 ? *end.data<f32>() : *end.data<f64>());
    };
    return !is_ordinary(range.min) || !is_ordinary(range.max);
  }

  std::vector<Stage> plan_stages() const {
    std::vector<Stage> stages(1);
    i64 uncut = 1;
    const Dims order = memory_order(input_);
    for (int i = order.size() - 1; i >= 0; --i) {
      const auto found = std::ranges::find(plan_.filters, order[i], &AxisFilter::axis);
      if (found == plan_.filters.end()) continue;
      uncut *= found->filter.length;
      if (uncut > room_ && !stages.back().empty()) {
        stages.emplace_back();
        uncut = found->filter.length;
      }
      stages.back().push_back(*found);
    }
    return stages;
  }

  /// The call's options, with every other axis left alone.
  GaussianOptions options_for(const Stage& stage, double outside, DType result) const {
    const Dims axes = checked_axes(options_.axes, input_.rank());
    GaussianOptions options = options_;
    options.sigma.resize(axes.size(), options_.sigma.empty() ? 0 : options_.sigma[0]);
    options.order.resize(axes.size(), options_.order.empty() ? 0 : options_.order[0]);
    for (int i = 0; i < axes.size(); ++i) {
      if (std::ranges::count(stage, axes[i], &AxisFilter::axis) > 0) continue;
      options.sigma[i] = 0;
      options.order[i] = 0;
    }
    options.cval = outside;
    options.dtype = result;
    return options;
  }

  void run_stages() {
    const std::vector<Stage> stages = plan_stages();
    const bool out_serves =
        stages.size() == 1 || (out_.dtype() == plan_.real && out_.memory() == Memory::host);
    const Array between = out_serves ? Array(out_, nullptr) : Array(plan_.real, out_.shape());
    View from = input_;
    double outside = plan_.outside;
    for (const Stage& stage : stages) {
      const View to = &stage == &stages.back() ? out_ : View(between);
      run_stage(stage, from, to, options_for(stage, outside, to.dtype()),
                1 / static_cast<double>(stages.size()));
      for (const AxisFilter& each : stage) outside *= each.filter.gain;
      from = to;
    }
  }

  void run_stage(const Stage& stage, const View& from, const View& to, const GaussianOptions& options,
                 double share) {
    SlabPlan slabs{.shape = from.shape(),
                   .cut_order = memory_order(from),
                   .halo = Dims::filled(from.rank(), 0),
                   .working_space = 3.5 * size_of(plan_.real) / size_of(from.dtype())};
    // Lines stay whole, by a halo as long as they are, if the stage's axes fit a slab together. The halo of a
    // wrapped axis is fetched from its other end, which is done for one axis only.
    i64 uncut = 1;
    for (const AxisFilter& each : stage) uncut *= each.filter.length;
    const bool cuts = !stage.empty() && uncut > room_;
    const bool wraps = cuts && stage[0].filter.mode == BorderMode::wrap;
    const int wrapped = wraps ? stage[0].axis : -1;
    for (const auto& [axis, filter] : stage) {
      const bool stays_whole = !cuts || (filter.mode == BorderMode::wrap && axis != wrapped);
      slabs.halo[axis] = stays_whole ? filter.length : halo_[axis];
    }

    // Slabs may replace only the samples that no other slab reads.
    const bool is_in_place = from.data<std::byte>() == to.data<std::byte>() && from.dtype() == to.dtype() &&
                             from.strides() == to.strides();
    const bool needs_copy = may_overlap(from, to) && (cuts || !is_in_place);
    const Array source = needs_copy ? host_part().to_host(from) : Array(from, nullptr);

    const auto inputs = [&](const Slab& slab) {
      return wraps ? wrapped_pieces(source, slab, wrapped) : std::vector{slab.padded.of(source)};
    };
    const auto step = [&](const Context& context, const Slab& slab, std::span<const Array> pieces) {
      Job job(context, {pieces[0]});
      const Array data = wraps ? joined(job, pieces, wrapped) : pieces[0];
      Section core = slab.core_in_padded();
      if (wraps) core.origin[wrapped] = halo_[wrapped];
      const Array result = job.allocate(to.dtype(), data.shape());
      filter_into(job, make_plan(data.dtype(), data.shape(), options), data, result);
      job.copy(core.of(result), slab.core.of(to));
      job.finish();
    };
    stream_slabs(job_.part(share), slabs, inputs, step);
  }

  /// A padded slab, between the parts of its halo that lie at the other end of an axis.
  std::vector<View> wrapped_pieces(const View& source, const Slab& slab, int axis) const {
    const i64 length = source.shape()[axis];
    const i64 before = std::max<i64>(halo_[axis] - slab.core.origin[axis], 0);
    const i64 after = std::max<i64>(slab.core.origin[axis] + slab.core.shape[axis] + halo_[axis] - length, 0);
    Section lines = slab.padded;
    lines.origin[axis] = 0;
    lines.shape[axis] = length;
    return {lines.of(source).sliced(axis, length - before, length), slab.padded.of(source),
            lines.of(source).sliced(axis, 0, after)};
  }

  static Array joined(Job& job, std::span<const Array> pieces, int axis) {
    Dims shape = pieces[0].shape();
    shape[axis] = 0;
    for (const Array& piece : pieces) shape[axis] += piece.shape()[axis];
    Array whole = job.allocate(pieces[0].dtype(), shape);
    i64 start = 0;
    for (const Array& piece : pieces) {
      job.copy(piece, whole.sliced(axis, start, start + piece.shape()[axis]));
      start += piece.shape()[axis];
    }
    return whole;
  }

  Job job_;
  const View& input_;
  const View& out_;
  const GaussianOptions& options_;
  Plan plan_;
  Dims halo_;
  /// The samples that the smallest slab may have.
  i64 room_;
};

}  // namespace

void filter_streamed(const Context& context, const View& input, const View& out,
                     const GaussianOptions& options) {
  StreamedFilter(context, input, out, options).run();
}

}  // namespace voxpace::gaussian_detail
