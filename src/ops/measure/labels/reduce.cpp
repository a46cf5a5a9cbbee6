#include "ops/measure/labels/reduce.hpp"

#include <algorithm>

namespace voxpace::labels_detail {
namespace {

// Labels up to both of these sizes are a small part of a slab.
constexpr i64 small_labels_bytes = 64 * MiB;
constexpr i64 small_labels_per_limit = 32;
// Each slab downloads its histograms, so they are kept well below its size.
constexpr i64 limit_bytes_per_bin = 128;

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

}  // namespace

PartialResult reduce(Job& job, const Query& query, const Chunk& chunk,
                     FunctionRef<PartialResult(Box&)> partial) {
  job.require_float64(query.operation());
  job.require_int64_atomics(query.operation());
  const std::vector<View> arrays = chunk.arrays();
  const auto inputs = std::span(arrays).last(query.reads_values() ? 2 : 1);
  const exec::Cutting cutting = cutting_for(job, inputs.front(), inputs.back());

  // Medians cannot be merged, so each round of the search for them streams the slabs again.
  const auto find_medians_in_slabs = [&](const PartialResult& total) {
    const auto histograms = [&](const MedianRound& round) {
      Array bins = Array::zeros(DType::uint64, {1, round.bin_count()});
      const auto add = [&](const exec::ReductionBox& box) {
        Box(job, query, chunk, box).add_to_histograms(total, round, bins);
      };
      exec::for_each_slab_box(job, inputs, cutting, add, round.share);
      return bins;
    };
    const i64 useful_bins =
        std::min(inputs.front().size(), job.session().available_bytes() / limit_bytes_per_bin);
    return find_medians(job, query.dtype, total.statistics.cells, useful_bins, share_of_medians, histograms);
  };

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
            if (query.has_medians()) total.medians = find_medians_in_slabs(total);
          },
      .share_after_slabs = query.has_medians() ? share_of_medians : 0,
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
