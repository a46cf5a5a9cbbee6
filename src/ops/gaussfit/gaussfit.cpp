#include "voxpace/gaussfit.hpp"

#include <tuple>

#include "core/fail.hpp"
#include "core/shape.hpp"
#include "exec/reduction.hpp"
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
class LineIndexer {
 public:
  LineIndexer(const Dims& shape, const Dims& origin, const Dims& whole_shape)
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

/// Adds the result of the lines from `first_line` on, which come after all that `partial` holds.
void append(GaussFitPartial& partial, const SearchResult& result, const SearchPlan& plan,
            const LineIndexer& indexer, i64 first_line) {
  if (result.negative_line) fail_for_negative_power(indexer.bin(first_line + *result.negative_line));
  const auto length = static_cast<u32>(plan.model.length);
  const auto to_pulse_fit = [&](const Fit& fit) {
    const i64 line = first_line + fit.index / length;
    return PulseFit{.batch = indexer.batch(line),
                    .bin = indexer.bin(line),
                    .offset = fit.index % length,
                    .peak = fit.peak,
                    .mean = fit.mean,
                    .chisq = fit.chisq,
                    .null_chisq = fit.null_chisq,
                    .score = fit.score + plan.score_shift,
                    .z = fit.z};
  };
  if (partial.fits.empty()) partial.fits.reserve(result.fits.size());
  for (const Fit& fit : result.fits) {
    if (is_listed(&plan.model, &fit)) partial.fits.push_back(to_pulse_fit(fit));
    const u64 rank = rank_of(&plan.model, &fit) >> FIT_INDEX_BITS;
    if (rank > partial.best_rank) {
      partial.best_rank = rank;
      partial.best = to_pulse_fit(fit);
    }
  }
  partial.skipped_bins += result.skipped_lines;
}

/// Searches an array that the job holds, in as many ranges of lines as its indices and memory need.
GaussFitPartial search_box(Job& job, const SearchPlan& plan, const View& power, const LineIndexer& indexer) {
  Lines lines = Lines::of(power, plan.options.rebin);
  const i64 total = lines.count;
  i64 most = (i64{1} << FIT_INDEX_BITS) / lines.length;
  if (job.on_gpu()) most = std::min(most, most_gpu_lines(job, lines));

  GaussFitPartial partial;
  const auto search = job.on_gpu() ? search_on_gpu : search_on_cpu;
  for (; lines.first < total; lines.first += most) {
    lines.count = std::min(most, total - lines.first);
    const double share = static_cast<double>(lines.count) / static_cast<double>(total);
    append(partial, search(job, plan, lines, share), plan, indexer, lines.first);
  }
  return partial;
}

Dims all_axes_but_time(const View& power) {
  Dims axes;
  for (const i64 axis : memory_order(power)) {
    if (axis != power.rank() - 2) axes.push_back(axis);
  }
  return axes;
}

}  // namespace

double gaussfit_noise(const Context& context, const View& power, const GaussFitOptions& options) {
  check_gaussfit(power.shape(), options);
  Job job(context, {power});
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
    fail("chunks must assume one noise: set spectra_per_point, as from gaussfit_noise, or use test 'seti'");
  }
  Job job(context, {chunk});
  // An array on another device is copied once, for both the noise and the search.
  const View power = chunk.memory() == Memory::host ? chunk : job.to_device(chunk);
  const double noise = spectra_per_point(job, power, options);
  const SearchPlan plan = plan_search(power.shape()[power.rank() - 2], options, noise);
  const exec::Reduction<GaussFitPartial> search{
      .partial =
          [&](Job&, const exec::ReductionBox& box) {
            return search_box(job, plan, box.inputs[0],
                              LineIndexer(box.section.shape, box.section.origin_from(origin), whole_shape));
          },
      .merge = [](Job&, GaussFitPartial& total, const GaussFitPartial& slab,
                  const Section&) { total = gaussfit_merge(std::move(total), slab); },
      .cutting = {.order = all_axes_but_time(power)}};
  GaussFitPartial found = exec::reduce(job, search, {&power, 1}, exec::Outputs(job, {&power, 1}));
  found.spectra_per_point = noise;
  job.finish();
  return found;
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
