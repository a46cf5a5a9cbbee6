#include "voxpace/gaussfit.hpp"

#include <tuple>

#include "core/fail.hpp"
#include "core/shape.hpp"
#include "exec/slabs.hpp"
#include "ops/gaussfit/noise.hpp"
#include "ops/gaussfit/search.hpp"

namespace voxpace {
namespace {

using namespace gaussfit_detail;

bool comes_before(const PulseFit& a, const PulseFit& b) {
  return std::tie(a.batch, a.bin, a.offset) < std::tie(b.batch, b.bin, b.offset);
}

void check_whole_lines(const Dims& shape, const Dims& origin, const Dims& whole_shape) {
  check_chunk(shape, origin, whole_shape);
  if (const int time = shape.size() - 2; shape[time] != whole_shape[time])
    fail("a chunk of shape {} must span the time axis of whole_shape {}", to_string(shape),
         to_string(whole_shape));
}

/// Turns the lines of a chunk into the batches and bins of the whole array.
class Numbering {
 public:
  Numbering(const Dims& shape, const Dims& origin, const Dims& whole_shape)
      : bins_(shape.back()), first_bin_(origin.back()) {
    const Dims strides = dense_strides(Dims(whole_shape.begin(), whole_shape.end() - 2));
    batches_ = Axes(Dims(shape.begin(), shape.end() - 2), {strides}).collapsed();
    for (int axis = 0; axis < strides.size(); ++axis) first_batch_ += origin[axis] * strides[axis];
  }

  i64 batch(i64 line) const { return first_batch_ + batches_.offsets(line / bins_)[0]; }
  i64 bin(i64 line) const { return first_bin_ + line % bins_; }

 private:
  Axes batches_;
  i64 bins_;
  i64 first_bin_;
  i64 first_batch_ = 0;
};

/// Adds the findings in lines from `first_line` on, which come after all that `partial` holds.
void append(GaussFitPartial& partial, const Findings& findings, const Plan& plan, const Numbering& numbering,
            i64 first_line) {
  if (findings.negative_line) fail_for_negative_power(numbering.bin(first_line + *findings.negative_line));
  const auto length = static_cast<u32>(plan.model.length);
  const auto published = [&](const Fit& fit) {
    const i64 line = first_line + fit.index / length;
    return PulseFit{.batch = numbering.batch(line),
                    .bin = numbering.bin(line),
                    .offset = fit.index % length,
                    .peak = fit.peak,
                    .mean = fit.mean,
                    .chisq = fit.chisq,
                    .null_chisq = fit.null_chisq,
                    .score = fit.score + plan.score_shift,
                    .z = fit.z};
  };
  if (partial.fits.empty()) partial.fits.reserve(findings.fits.size());
  for (const Fit& fit : findings.fits) {
    if (is_listed(&plan.model, &fit)) partial.fits.push_back(published(fit));
    const u64 rank = rank_of(&plan.model, &fit) >> FIT_INDEX_BITS;
    if (rank > partial.best_rank) {
      partial.best_rank = rank;
      partial.best = published(fit);
    }
  }
  partial.skipped_bins += findings.skipped_lines;
}

GaussFitPartial search_resident(const Context& context, const GaussFitOptions& options, const View& chunk,
                                const Dims& origin, const Dims& whole_shape) {
  const Numbering numbering(chunk.shape(), origin, whole_shape);

  Job job(context, {chunk});
  if (chunk.dtype() == DType::float64) job.require_float64("gaussfit of float64");
  job.require_int64_atomics("gaussfit");
  if (job.on_gpu() && chunk.memory() == Memory::host) require_room_to_search(job, chunk);
  const Array data = job.to_device(chunk);
  const double noise = spectra_per_point(job, chunk.memory() == Memory::host ? chunk : data, options);
  const Plan plan = plan_search(chunk.shape()[chunk.rank() - 2], options, noise);
  Lines lines = Lines::of(data, options.rebin);
  const i64 total = lines.count;
  i64 most = (i64{1} << FIT_INDEX_BITS) / plan.model.length;
  if (job.on_gpu()) most = std::min(most, most_gpu_lines(job, lines));

  GaussFitPartial partial{.spectra_per_point = noise};
  const auto search = job.on_gpu() ? search_on_gpu : search_on_cpu;
  for (; lines.first < total; lines.first += most) {
    lines.count = std::min(most, total - lines.first);
    const double share = static_cast<double>(lines.count) / static_cast<double>(total);
    append(partial, search(job, plan, lines, share), plan, numbering, lines.first);
  }
  job.finish();
  return partial;
}

GaussFitPartial search_streamed(const Context& context, GaussFitOptions options, const View& chunk,
                                const Dims& origin, const Dims& whole_shape) {
  Job job(context, {});
  if (test_of(options) == GaussFitTest::automatic)
    options.spectra_per_point = spectra_per_point(job, chunk, options);
  Dims all_but_time;
  for (const i64 axis : memory_order(chunk)) {
    if (axis != chunk.rank() - 2) all_but_time.push_back(axis);
  }
  GaussFitPartial so_far;
  const auto step = [&](const Context& device, const Slab& slab, std::span<const Array> inputs) {
    Dims slab_origin = origin;
    for (int axis = 0; axis < chunk.rank(); ++axis) slab_origin[axis] += slab.core.origin[axis];
    const GaussFitPartial found = search_resident(device, options, inputs[0], slab_origin, whole_shape);
    so_far = gaussfit_merge(std::move(so_far), found);
  };
  stream_slabs(
      job.part(1), {.shape = chunk.shape(), .cut_order = all_but_time},
      [&](const Slab& slab) { return std::vector{slab.core.of(chunk)}; }, step);
  job.finish();
  return so_far;
}

}  // namespace

double gaussfit_noise(const Context& context, const View& power, const GaussFitOptions& options) {
  check_gaussfit(power.shape(), options);
  Job job(context, {power});
  if (power.dtype() == DType::float64) job.require_float64("gaussfit of float64");
  const double noise = spectra_per_point(job, power, options);
  job.finish();
  return noise;
}

GaussFitPartial gaussfit_partial(const Context& context, const View& chunk, const Dims& origin,
                                 const Dims& whole_shape, const GaussFitOptions& options) {
  check_gaussfit(chunk.shape(), options);
  check_whole_lines(chunk.shape(), origin, whole_shape);
  if (chunk.shape() != whole_shape && test_of(options) == GaussFitTest::automatic &&
      !options.spectra_per_point) {
    fail(
        "all chunks must assume the same noise: set spectra_per_point, as from gaussfit_noise, or test "
        "'seti'");
  }
  return resident_or_streamed(
      context, chunk.memory() == Memory::host,
      [&](const Context& attempt) { return search_resident(attempt, options, chunk, origin, whole_shape); },
      [&](const Context& attempt) { return search_streamed(attempt, options, chunk, origin, whole_shape); });
}

GaussFitPartial gaussfit_merge(GaussFitPartial a, const GaussFitPartial& b) {
  if (!b.fits.empty()) {
    // Chunks that come in order move nothing.
    const auto first_moved = std::upper_bound(a.fits.begin(), a.fits.end(), b.fits.front(), comes_before);
    const std::vector<PulseFit> moved(first_moved, a.fits.end());
    a.fits.erase(first_moved, a.fits.end());
    std::merge(moved.begin(), moved.end(), b.fits.begin(), b.fits.end(), std::back_inserter(a.fits),
               comes_before);
  }
  const bool wins_tie = a.best && b.best && a.best_rank == b.best_rank && comes_before(*b.best, *a.best);
  if (b.best_rank > a.best_rank || wins_tie) {
    a.best = b.best;
    a.best_rank = b.best_rank;
  }
  a.skipped_bins += b.skipped_bins;
  a.spectra_per_point = std::max(a.spectra_per_point, b.spectra_per_point);  // 0 in an empty partial
  return a;
}

Table table_of(std::span<const PulseFit> fits) {
  Table table;
  const auto add = [&]<class T>(const char* name, T PulseFit::* field) {
    Array column(dtype_of<T>, {std::ssize(fits)});
    std::transform(fits.begin(), fits.end(), column.data<T>(),
                   [&](const PulseFit& fit) { return fit.*field; });
    table.add(name, std::move(column));
  };
  add("batch", &PulseFit::batch);
  add("bin", &PulseFit::bin);
  add("offset", &PulseFit::offset);
  add("peak", &PulseFit::peak);
  add("mean", &PulseFit::mean);
  add("chisq", &PulseFit::chisq);
  add("null_chisq", &PulseFit::null_chisq);
  add("score", &PulseFit::score);
  add("z", &PulseFit::z);
  return table;
}

GaussFitResult gaussfit_finish(const GaussFitPartial& partial) {
  return {.hits = table_of(partial.fits),
          .best = partial.best,
          .skipped_bins = partial.skipped_bins,
          .spectra_per_point = partial.spectra_per_point};
}

GaussFitResult gaussfit(const Context& context, const View& power, const GaussFitOptions& options) {
  return gaussfit_finish(
      gaussfit_partial(context, power, Dims::filled(power.rank(), 0), power.shape(), options));
}

}  // namespace voxpace
