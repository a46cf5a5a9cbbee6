#include "voxpace/label_sums.hpp"

#include <algorithm>

#include "ops/measure/labels/reduce.hpp"
#include "ops/measure/labels/values.hpp"

namespace voxpace {

using namespace labels_detail;

namespace {

LabelSums run(const Context& context, const Chunk& image, std::span<const View> outs,
              const LabelSumsOptions& options) {
  const Query query = query_of(image, image.labels.shape(), options);
  const auto check_outs = [&](i64 rows) {
    for (const View& out : outs) check_output("out", out, sum_type(query.dtype), query.shape_of_cells(rows));
  };
  // The number of rows is known only after the read. All else is refused before it.
  check_outs(!outs.empty() && outs[0].rank() > 0 ? outs[0].shape()[0] : 0);

  const std::vector<View> inputs = image.arrays();
  Job job(context, inputs, outs);
  std::optional<LabelSums> found;
  const PartialResult total = reduce(job, query, image, [&](Box& box) {
    if (!box.has_final_sums()) return box.partial_result();
    found = box.final_sums();
    return PartialResult{};
  });
  if (!found) found = sums_of(total);
  check_outs(found->ids.size());

  LabelSums result{job.copy_back(found->ids, inputs.front()),
                   exec::Outputs(job, inputs, outs).deliver(0, found->sums)};
  job.finish();
  return result;
}

}  // namespace

LabelSums labels_detail::sums_of(const PartialResult& result) {
  const Query& query = result.query;
  const Selection rows = select_rows(result.ids, query.ids);
  const Array sums = Array::zeros(sum_type(query.dtype), query.shape_of_cells(rows.ids.size()));
  const i64 planes = element_count(query.leading_shape);
  for (i64 row = 0; row < rows.ids.size(); ++row) {
    if (rows.sources[row] == Selection::absent) continue;
    const i64 first = rows.sources[row] * planes;
    if (is_float(query.dtype)) {
      std::copy_n(result.sums.begin() + first, planes, sums.data<f64>() + row * planes);
      continue;
    }
    for (i64 i = first; i < first + planes; ++i) {
      if (has_overflowed(result.wrapped[i], result.sums[i], query.dtype))
        fail_with_overflow(rows, row, sums.dtype());
    }
    std::copy_n(result.wrapped.begin() + first, planes, sums.data<u64>() + row * planes);
  }
  return {rows.ids, sums};
}

LabelSums label_sums(const Context& context, const View& values, const LabelsRef& labels,
                     const LabelSumsOptions& options) {
  return run(context, {labels, values}, {}, options);
}

LabelSums label_sums(const Context& context, const View& values, const LabelsRef& labels, const View& out,
                     const LabelSumsOptions& options) {
  return run(context, {labels, values}, {&out, 1}, options);
}

}  // namespace voxpace
