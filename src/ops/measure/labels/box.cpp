#include "ops/measure/labels/box.hpp"

#include <algorithm>
#include <functional>
#include <iterator>

#include "core/fail.hpp"
#include "ops/measure/labels/statistics/huge_values.hpp"
#include "ops/measure/labels/values.hpp"

namespace voxpace::labels_detail {
namespace {

/// The part of a section of the image that is outside the image's margin, in the section's own coordinates.
Section inside_border(const Query& query, const Section& pixels) {
  Section inside;
  for (int axis = 0; axis < query.shape.size(); ++axis) {
    const auto clamped = [&](i64 at) {
      return std::clamp<i64>(at - pixels.origin[axis], 0, pixels.shape[axis]);
    };
    inside.origin.push_back(clamped(query.border));
    inside.shape.push_back(clamped(query.shape[axis] - query.border) - clamped(query.border));
  }
  return inside;
}

}  // namespace

Box::Box(Job& job, const Query& query, const Chunk& chunk, const exec::ReductionBox& box)
    : job_(job),
      query_(query),
      prepared_(chunk.labels.prepared()),
      is_whole_(box.is_whole),
      planes_(box.section.first_axes(box.section.shape.size() - query.shape.size())),
      pixels_{box.section.last_axes(query.shape.size()).origin_from(chunk.origin), box.inputs.back().shape()},
      // A slab of prepared labels looks for the rows that it has, so that it needs no room for the others.
      labels_(box.inputs.back(), is_whole_ ? prepared_ : nullptr),
      layout_(job, labels_, query.reads_values() ? std::optional(box.inputs.front()) : std::nullopt,
              inside_border(query, pixels_)) {}

double Box::find_ids() {
  const double share = layout_.share_of_ids();
  labels_.find_ids(job_, share);
  return 1 - share;
}

Array Box::ids() const {
  if (is_whole_ || prepared_ == nullptr) return labels_.ids();
  Array ids(query_.id_type, {labels_.count()});
  std::ranges::transform(labels_.ids().elements<i64>(), ids.data<i64>(),
                         [&](i64 row) { return prepared_->ids().data<const i64>()[row]; });
  return ids;
}

PartialResult Box::empty_result() const {
  PartialResult result{query_, ids()};
  if (query_.reads_values()) result.query.leading_shape = planes_.shape;
  return result;
}

PartialResult Box::statistics() {
  if (layout_.keys.size() == 0) {
    find_ids();
    return empty_result();
  }
  const ColumnMask mask = query_.mask();
  const bool finds_medians = is_whole_ && query_.has_medians();
  Statistics statistics = (job_.on_gpu() ? statistics_on_gpu : statistics_on_cpu)(
      job_, labels_, layout_, mask, finds_medians ? 1 - share_of_medians : 1);
  rescale_huge_cells(job_, labels_, layout_, mask, statistics);

  PartialResult result = empty_result();
  result.statistics = std::move(statistics);
  if (finds_medians) {
    const auto histograms = [&](const MedianRound& round) {
      return (job_.on_gpu() ? histograms_on_gpu : histograms_on_cpu)(job_, layout_, round);
    };
    result.medians = find_medians(job_, query_.dtype, result.statistics.cells, layout_.values.size(),
                                  share_of_medians, histograms);
  }
  sort_planes(result, layout_.plane_order());
  if (pixels_.shape != query_.shape) move_to(result, pixels_);
  return result;
}

void Box::sum(const Selection& rows, const SumTargets& targets, double share) {
  job_.on_gpu() ? sum_on_gpu(job_, layout_, rows, query_.nan, targets, share)
                : sum_on_cpu(job_, layout_, query_.nan, targets, share);
}

PartialResult Box::partial_sums() {
  const double share = find_ids();
  PartialResult result = empty_result();
  extend(result, labels_.count());
  if (!layout_.has_values()) return result;

  const Dims shape{labels_.count(), layout_.planes};
  const Array sums = job_.allocate(sum_type(query_.dtype), shape);
  const Array float_sums = is_float(query_.dtype) ? Array() : job_.allocate(DType::float64, shape);
  sum(select_rows(result.ids, std::nullopt), {sums, float_sums}, share);
  const auto download = [&](const Array& array, void* records) {
    const Array source = layout_.with_leading_axes(array);
    job_.copy(source, View(Memory::host, records, source.dtype(), source.shape()));
  };
  download(is_float(query_.dtype) ? sums : float_sums, result.sums.data());
  if (!is_float(query_.dtype)) download(sums, result.wrapped.data());
  return result;
}

bool Box::has_final_sums() const {
  const bool needs_finishing = query_.ids || may_overflow(query_.dtype, layout_.keys.size());
  return is_whole_ && layout_.has_values() && (job_.on_gpu() || !needs_finishing);
}

LabelSums Box::final_sums() {
  const double share = find_ids();
  const Selection rows = select_rows(labels_.ids(), query_.ids);
  const Array sums = job_.allocate(sum_type(query_.dtype), {rows.ids.size(), layout_.planes});
  if (sums.size() > 0) sum(rows, {sums}, share);
  const Array result = layout_.with_leading_axes(sums);
  return {rows.ids,
          result.is_dense() ? sums.sharing(sums.reshaped(result.shape())) : job_.to_device_dense(result)};
}

/// The index in `total` of each of the layout's cells.
std::vector<i64> Box::cells_in(const PartialResult& total) const {
  const Array present = ids();
  const Selection rows =
      select_rows(total.ids, std::vector(present.data<i64>(), present.data<i64>() + present.size()));
  if (std::ranges::count(rows.sources, Selection::absent) > 0)
    fail("labels changed while they were being read");

  const std::vector<i64> total_planes = planes_in(planes_, total.query.leading_shape);
  const Axes order = layout_.plane_order();
  const i64 all_planes = total.query.planes();
  std::vector<i64> cells(static_cast<std::size_t>(present.size() * layout_.planes));
  for (i64 plane = 0; plane < layout_.planes; ++plane) {
    const i64 own_plane = order.offsets(plane)[0];
    for (i64 row = 0; row < present.size(); ++row)
      cells[row * layout_.planes + own_plane] = rows.sources[row] * all_planes + total_planes[plane];
  }
  return cells;
}

void Box::add_to_histograms(const PartialResult& total, const MedianRound& round, const Array& bins) {
  const double share = find_ids();
  const std::vector<i64> cells = cells_in(total);
  std::vector<Bracket> brackets;
  brackets.reserve(MIDDLES * cells.size());
  for (const i64 cell : cells)
    std::copy_n(&round.brackets[MIDDLES * cell], MIDDLES, std::back_inserter(brackets));

  const Array found = histograms_on_gpu(job_, layout_, {brackets, round.bin_bits, share});
  const i64 width = i64{MIDDLES} << round.bin_bits;
  for (i64 i = 0; i < std::ssize(cells); ++i) {
    u64* const totals = bins.data<u64>() + cells[i] * width;
    std::transform(totals, totals + width, found.data<u64>() + i * width, totals, std::plus());
  }
}

}  // namespace voxpace::labels_detail
