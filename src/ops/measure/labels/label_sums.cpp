#include "voxpace/label_sums.hpp"

#include <algorithm>

#include "ops/measure/labels/reduce.hpp"
#include "ops/measure/labels/streaming.hpp"
#include "ops/measure/labels/values.hpp"

namespace voxpace {

using namespace labels_detail;

namespace {

Dims shape_of_sums(i64 rows, const Query& query) {
  Dims shape{rows};
  for (const i64 extent : query.leading_shape) shape.push_back(extent);
  return shape;
}

/// Copies sums from the host. A device takes them by way of a dense copy, which may not fit it whole.
void write_in_slabs(Job& job, const View& sums, const View& out) {
  if (out.memory() == Memory::host || out.is_dense()) {
    job.copy(sums, out);
    return;
  }
  stream_slabs(
      job.part(0), {.shape = sums.shape(), .cut_order = memory_order(sums), .working_space = 0},
      [&](const Slab& slab) { return std::vector{slab.core.of(sums)}; },
      [&](const Context& device, const Slab& slab, std::span<const Array> arrays) {
        device.copy(arrays[0], slab.core.of(out));
      });
}

}  // namespace

LabelSums labels_detail::sums_of(const PartialResult& result) {
  const Query& query = result.query;
  const Selection rows = select_rows(result.ids, query.ids);
  const Array sums = Array::zeros(sum_type(query.dtype), shape_of_sums(rows.ids.size(), query));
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
  const Chunk image{labels, values};
  const Query query = query_of(image, labels.shape(), options);
  const auto copy_back = [&](Job& job, const Array& ids, const Array& sums) {
    LabelSums result{job.copy_back(ids, values), job.copy_back(sums, values)};
    job.finish();
    return result;
  };
  const auto resident = [&](const Context& attempt) {
    Job job(attempt, {values, labels.pixels()});
    const auto [ids, sums] = sum_on_device(job, query, image);
    return copy_back(job, ids,
                     sums.is_dense() ? sums.sharing(sums.reshaped(sums.shape())) : job.to_device_dense(sums));
  };
  return resident_or_streamed(context, image.is_partly_on_host(), resident, [&](const Context& attempt) {
    Job job(attempt, {values, labels.pixels()});
    const auto [ids, sums] = sums_of(reduce_in_slabs(job, query, image));
    return copy_back(job, ids, sums);
  });
}

void label_sums(const Context& context, const View& values, const LabelsRef& labels, const View& out,
                const LabelSumsOptions& options) {
  const Chunk image{labels, values};
  const Query query = query_of(image, labels.shape(), options);
  const auto resident = [&](const Context& attempt) {
    Job job(attempt, {values, labels.pixels(), out});
    const Array sums = sum_on_device(job, query, image, &out).sums;
    job.commit_to_finish();
    job.copy(sums, out);
    job.finish();
  };
  resident_or_streamed(context, image.is_partly_on_host(), resident, [&](const Context& attempt) {
    const auto check_out = [&](i64 rows) {
      check_output("out", out, sum_type(query.dtype), shape_of_sums(rows, query));
    };
    check_out(out.rank() > 0 ? out.shape()[0] : 0);  // all else can be refused before the long read
    Job job(attempt, {values, labels.pixels(), out});
    const auto [ids, sums] = sums_of(reduce_in_slabs(job, query, image));
    check_out(ids.size());
    job.commit_to_finish();
    write_in_slabs(job, sums, out);
    job.finish();
  });
}

}  // namespace voxpace
