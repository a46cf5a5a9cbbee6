#include "ops/measure/labels/reduce.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "ops/measure/labels/passes.hpp"
#include "ops/measure/labels/statistics/huge_values.hpp"
#include "ops/measure/labels/values.hpp"

namespace voxpace::labels_detail {
namespace {

/// Also spares the upload of labels that the values would not fit beside.
void check_device(Job& job, const Query& query, const Chunk& chunk) {
  job.require_float64(query.operation());
  job.require_int64_atomics(query.operation());
  if (!job.on_gpu()) return;
  const auto to_bring = [&](const View& view) {
    return job.holds(view) ? 0 : std::min(view.nbytes(), byte_span(view).size());
  };
  const i64 bytes =
      to_bring(chunk.labels.pixels()) + (query.reads_values() ? to_bring(chunk.main_array()) : 0);
  if (const i64 limit = job.session().memory_limit(); bytes > limit)
    fail<OutOfMemory>("labels and values need {} bytes on {}, but memory_limit is {}", bytes, job.device().id,
                      limit);
}

PartialResult statistics_of(Job& job, const Query& query, const Chunk& chunk) {
  const ColumnMask mask = query.mask();
  const double share = query.has_any({Statistic::median}) ? 1 - share_of_medians : 1;
  PreparedLabels prepared(job, chunk.labels, PreparedLabels::Unread{});
  if (prepared.keys().size() == 0) {
    prepared.find_ids(job, 0);
    return {query, prepared.ids()};
  }

  const Layout layout(job, prepared, query.reads_values() ? chunk.values : std::nullopt);
  Statistics statistics =
      (job.on_gpu() ? statistics_on_gpu : statistics_on_cpu)(job, prepared, layout, mask, share);
  rescale_huge_cells(job, prepared, layout, mask, statistics);
  PartialResult result{query, prepared.ids(), std::move(statistics)};
  if (query.has_any({Statistic::median}) && layout.has_values()) {
    const auto count = [&](const MedianRound& round) {
      return (job.on_gpu() ? histograms_on_gpu : histograms_on_cpu)(job, layout, round);
    };
    result.medians = find_medians(job, query.dtype, result.statistics.cells, layout.values.size(),
                                  share_of_medians, count);
  }
  sort_planes(result, layout);
  if (chunk.labels.shape() != query.shape) move_to(result, chunk.labels.shape(), chunk.origin);
  return result;
}

/// The pixels of a chunk that are outside the margin of the whole image.
Section counted_part(const Query& query, const Chunk& chunk) {
  Section counted;
  for (int axis = 0; axis < query.shape.size(); ++axis) {
    const auto in_chunk = [&](i64 at) {
      return std::clamp<i64>(at - chunk.origin[axis], 0, chunk.labels.shape()[axis]);
    };
    counted.origin.push_back(in_chunk(query.border));
    counted.shape.push_back(in_chunk(query.shape[axis] - query.border) - in_chunk(query.border));
  }
  return counted;
}

/// A chunk on the job's device, with its ids found, ready to be summed.
class Summation {
 public:
  Summation(Job& job, const Query& query, const Chunk& chunk)
      : job_(job),
        nan_(query.nan),
        share_of_ids_(share_of_ids(chunk)),
        labels_(job, chunk.labels, share_of_ids_),
        layout_(job, labels_, chunk.values, counted_part(query, chunk)) {}

  const Array& ids() const { return labels_.ids(); }

  Array allocate(DType dtype, const Selection& rows) const {
    return job_.allocate(dtype, {rows.ids.size(), layout_.planes});
  }
  Array with_leading_axes(const Array& sums) const { return layout_.with_leading_axes(sums); }

  void run(const Selection& rows, const SumTargets& targets) const {
    if (layout_.has_values() && targets.sums.size() > 0) {
      (job_.on_gpu() ? sum_on_gpu : sum_on_cpu)(job_, layout_, rows, nan_, targets, 1 - share_of_ids_);
    } else {
      job_.fill_bytes(targets.sums, 0);
      job_.fill_bytes(targets.float_sums, 0);
    }
  }

 private:
  static double share_of_ids(const Chunk& chunk) {
    if (chunk.labels.prepared() != nullptr) return 0;
    const auto pixels = static_cast<double>(chunk.labels.pixels().size());
    return pixels / (2 * pixels + static_cast<double>(chunk.main_array().size()) + 1);
  }

  Job& job_;
  NanPolicy nan_;
  double share_of_ids_;
  PreparedLabels labels_;
  Layout layout_;
};

PartialResult partial_sums_of(Job& job, const Query& query, const Chunk& chunk) {
  const Summation summation(job, query, chunk);
  const Selection rows = select_rows(summation.ids(), std::nullopt);
  const Array sums = summation.allocate(sum_type(query.dtype), rows);
  const Array float_sums = is_float(query.dtype) ? Array() : summation.allocate(DType::float64, rows);
  summation.run(rows, {sums, float_sums});

  PartialResult result{query, rows.ids};
  extend(result, rows.ids.size());
  const auto download = [&](const Array& array, void* records) {
    const Array source = summation.with_leading_axes(array);
    job.copy(source, View(Memory::host, records, source.dtype(), source.shape()));
  };
  if (!result.sums.empty()) download(is_float(query.dtype) ? sums : float_sums, result.sums.data());
  if (!result.wrapped.empty()) download(sums, result.wrapped.data());
  return result;
}

}  // namespace

PartialResult reduce_chunk(Job& job, const Query& query, const Chunk& chunk) {
  check_device(job, query, chunk);
  return query.is_of_sums() ? partial_sums_of(job, query, chunk) : statistics_of(job, query, chunk);
}

LabelSums sum_on_device(Job& job, const Query& query, const Chunk& image, const View* out) {
  check_device(job, query, image);
  const Summation summation(job, query, image);
  const Selection rows = select_rows(summation.ids(), query.ids);
  const Array sums = summation.allocate(sum_type(query.dtype), rows);
  const Array result = summation.with_leading_axes(sums);
  if (out != nullptr) check_output("out", *out, result.dtype(), result.shape());
  summation.run(rows, {sums});
  return {rows.ids, result};
}

}  // namespace voxpace::labels_detail
