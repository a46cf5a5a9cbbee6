#include "ops/measure/labels/reduce.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace voxpace::labels_detail {
namespace {

// Labels up to both of these sizes are a small part of a slab.
constexpr i64 small_labels_bytes = 64 * MiB;
constexpr i64 small_labels_per_limit = 32;

/// A cut between planes keeps the values in one piece, but sends the labels again. So where those are large,
/// the pixels are cut first.
exec::Cutting cutting_for(Job& job, const View& values, const View& labels) {
  if (!job.on_gpu() || labels.memory() != Memory::host) return {};
  if (labels.nbytes() <=
      std::min(small_labels_bytes, job.session().available_bytes() / small_labels_per_limit))
    return {};
  Dims order;
  for (const bool of_pixels : {true, false}) {
    for (const i64 axis : memory_order(values))
      if ((axis >= values.rank() - labels.rank()) == of_pixels) order.push_back(axis);
  }
  return {.order = order};
}

/// Quantiles cannot be merged, and take several reads. The CPU does those where the data is, sooner than the
/// slabs could all be sent again.
void find_quantiles_on_host(Job& job, const Chunk& chunk, PartialResult& total) {
  constexpr double share_of_ids = 0.1;
  Job host(job.on_host(share_of_quantiles), {});
  const auto on_host = [&](const View& view) {
    return host.to_device(view.memory() == Memory::host ? view : job.to_host(view));
  };
  const Array keys = on_host(chunk.labels);
  PreparedLabels labels(keys, chunk.has_all_rows() ? chunk.prepared : nullptr);
  labels.find_ids(host, share_of_ids);
  if (labels.count() != total.ids.size()) fail("labels changed while they were being read");
  const Layout layout(host, labels, on_host(chunk.arrays().front()), {chunk.origin, keys.shape()});
  const std::vector<f64> fractions = total.query.fractions();
  quantiles_on_cpu(host, layout, {fractions, skipped_row(total.query, total.ids), 1 - share_of_ids},
                   total.statistics);
}

}  // namespace

PartialResult reduce(Job& job, const Query& query, const Chunk& chunk,
                     FunctionRef<PartialResult(Box&)> partial) {
  job.require_float64(query.operation());
  job.require_int64_atomics(query.operation());
  const std::vector<View> arrays = chunk.arrays();
  const auto inputs = std::span(arrays).last(query.reads_values() ? 2 : 1);
  const exec::Cutting cutting = cutting_for(job, inputs.front(), inputs.back());

  const bool has_quantiles = query.mask().fractions > 0;
  const exec::Reduction<PartialResult> reduction{
      .partial =
          [&](Job&, const exec::ReductionBox& on_device) {
            Box box(job, query, chunk, on_device);
            return partial(box);
          },
      .empty = [&] { return PartialResult{query}; },
      .merge =
          [&](Job&, PartialResult& total, const PartialResult& part, const Section& section) {
            merge_into(total, part, section.first_axes(section.shape.size() - query.shape.size()).origin);
          },
      .after_slabs =
          [&](Job&, PartialResult& total) {
            sort_rows(total, CancelCheck(job.progress()));
            if (has_quantiles) find_quantiles_on_host(job, chunk, total);
          },
      .share_after_slabs = has_quantiles ? share_of_quantiles : 0,
      .cutting = cutting};
  return exec::reduce(job, reduction, inputs, exec::Outputs(job, inputs));
}

PartialResult reduce(const Context& context, const Query& query, const Chunk& chunk) {
  Job job(context, chunk.arrays(), {});
  PartialResult result = reduce(job, query, chunk, [](Box& box) { return box.partial_result(); });
  job.finish();
  return result;
}

}  // namespace voxpace::labels_detail
