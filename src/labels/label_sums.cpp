#include "voxpace/label_sums.hpp"

#include "core/fail.hpp"
#include "core/shape.hpp"
#include "labels/numbers.hpp"
#include "labels/tallies.hpp"

namespace voxpace {
namespace {

using namespace labels_detail;

void check_arguments(const View& values, const LabelsRef& labels, i64 border) {
  check_shapes(values.shape(), labels.shape());
  if (border < 0) fail("border must not be negative, but is {}", border);
  for (const i64 extent : labels.shape()) {
    if (border > 0 && border >= ceil_div(extent, 2))
      fail("border {} leaves nothing of labels with shape {}", border, to_string(labels.shape()));
  }
}

/// The sums are on the job's device, in any layout. If `out` is given, it is checked before the work starts.
LabelSums add_up(Job& job, const View& values, const LabelsRef& labels, const LabelSumsOptions& options,
                 const View* out = nullptr) {
  job.require_float64("label_sums");
  job.require_int64_atomics("label_sums");
  const auto pixels = static_cast<double>(labels.pixels().size());
  const double share_of_ids =
      labels.prepared() ? 0 : pixels / (2 * pixels + static_cast<double>(values.size()) + 1);
  const PreparedLabels prepared(job, labels, share_of_ids);
  const Selection rows = select_rows(prepared.ids(), options.ids);
  const Scene scene(job, prepared, values, options.border);

  const Array sums = job.allocate(sum_type(values.dtype()), {rows.ids.size(), scene.planes});
  const Array result = scene.with_leading_axes(sums);
  if (out != nullptr) check_output("out", *out, result.dtype(), result.shape());
  if (values.size() == 0 || sums.size() == 0) {
    job.fill_bytes(sums, 0);
  } else {
    (job.on_gpu() ? sum_on_gpu : sum_on_cpu)(job, scene, rows, options.nan, {sums}, 1 - share_of_ids);
  }
  return {rows.ids, result};
}

}  // namespace

LabelSums label_sums(const Context& context, const View& values, const LabelsRef& labels,
                     const LabelSumsOptions& options) {
  check_arguments(values, labels, options.border);
  Job job(context, {values, labels.pixels()});
  const auto [ids, sums] = add_up(job, values, labels, options);
  const Array dense = sums.is_dense() ? sums.sharing(sums.reshaped(sums.shape())) : job.bring_dense(sums);
  LabelSums result{job.deliver(ids, values), job.deliver(dense, values)};
  job.finish();
  return result;
}

void label_sums(const Context& context, const View& values, const LabelsRef& labels, const View& out,
                const LabelSumsOptions& options) {
  check_arguments(values, labels, options.border);
  Job job(context, {values, labels.pixels(), out});
  const Array sums = add_up(job, values, labels, options, &out).sums;
  job.commit_to_finish();
  job.copy(sums, out);
  job.finish();
}

}  // namespace voxpace
