#include "voxpace/label_sums.hpp"

#include "ops/measure/labels/reduce.hpp"
#include "ops/measure/labels/statistics/columns.hpp"
#include "ops/measure/labels/values.hpp"

namespace voxpace {

using namespace labels_detail;

namespace {

LabelSums run(const Context& context, const View& values, const LabelsRef& labels, std::span<const View> outs,
              LabelSumsOptions options) {
  if (!options.dtype && !outs.empty() && is_float(outs[0].dtype())) options.dtype = outs[0].dtype();
  const Chunk image = chunk_of(labels, values, options.channel_axis);
  const Query query = query_of(image, image.labels.shape(), options);
  const auto check_outs = [&](i64 rows) {
    for (const View& out : outs) check_output("out", out, query.sum_dtype, query.shape_of_cells(rows));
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
  const Selection rows = select_rows(copy_of_ids(result.ids), query.ids);
  const Array sums = Array::zeros(query.sum_dtype, query.shape_of_cells(rows.ids.size()));
  const i64 planes = element_count(query.leading_shape);
  const bool is_unsigned = query.dtype == DType::uint64;
  for (i64 row = 0; row < rows.ids.size(); ++row) {
    const i64 source = rows.source_of(row);
    for (i64 plane = 0; source != Selection::absent && plane < planes; ++plane) {
      const i64 from = source * planes + plane;
      const i64 to = row * planes + plane;
      f64 sum = result.sums[from];
      const bool is_exact = !is_float(query.dtype) && !has_overflowed(result.wrapped[from], sum, is_unsigned);
      if (is_exact) sum = unwrapped(result.wrapped[from], is_unsigned);
      if (query.sum_dtype == DType::float64) {
        sums.data<f64>()[to] = sum;
      } else if (query.sum_dtype == DType::float32) {
        sums.data<f32>()[to] = static_cast<f32>(sum);
      } else {
        if (!is_exact) fail_with_overflow(rows, row, sums.dtype());
        sums.data<u64>()[to] = result.wrapped[from];
      }
    }
  }
  return {rows.ids, sums};
}

LabelSums label_sums(const Context& context, const View& values, const LabelsRef& labels,
                     const LabelSumsOptions& options) {
  return run(context, values, labels, {}, options);
}

LabelSums label_sums(const Context& context, const View& values, const LabelsRef& labels, const View& out,
                     const LabelSumsOptions& options) {
  return run(context, values, labels, {&out, 1}, options);
}

}  // namespace voxpace
