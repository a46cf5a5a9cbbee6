#include "ops/measure/labels/box.hpp"

#include <algorithm>

#include "core/fail.hpp"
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

i64 skipped_row(const Query& query, const View& ids) {
  return query.background && !query.ids ? row_of_id(ids, *query.background) : Selection::absent;
}

Box::Box(Job& job, const Query& query, const Chunk& chunk, const exec::ReductionBox& box)
    : job_(job),
      query_(query),
      chunk_(chunk),
      is_whole_(box.is_whole),
      planes_(box.section.first_axes(box.section.shape.size() - query.shape.size())),
      in_chunk_(box.section.last_axes(query.shape.size())),
      pixels_{in_chunk_.origin_from(chunk.origin), in_chunk_.shape},
      // A part of prepared labels looks for the rows that it has, so that it needs no room for the others.
      labels_(box.inputs.back(), is_whole_ && chunk.has_all_rows() ? chunk.prepared : nullptr),
      layout_(job, labels_, query.reads_values() ? std::optional(box.inputs.front()) : std::nullopt,
              inside_border(query, pixels_)) {}

double Box::find_ids() {
  const double share = layout_.share_of_ids();
  labels_.find_ids(job_, share);
  return 1 - share;
}

Array Box::ids() const {
  if (chunk_.prepared == nullptr) return labels_.ids();
  if (is_whole_ && chunk_.has_all_rows()) return copy_of_ids(labels_.ids());
  Array ids(query_.id_type, {labels_.count()});
  std::ranges::transform(labels_.ids().elements<i64>(), ids.data<i64>(),
                         [&](i64 row) { return chunk_.prepared->ids().data<const i64>()[row]; });
  return ids;
}

PartialResult Box::empty_result() const {
  PartialResult result{query_, ids()};
  if (query_.reads_values()) result.query.leading_shape = planes_.shape;
  return result;
}

PaddedLabels Box::padded_labels() const {
  Section core{Dims::filled(pixels_.shape.size(), 0), pixels_.shape};
  if (pixels_.shape == query_.shape) return {labels_.keys(), core};
  const View labels = in_chunk_.of(chunk_.labels);
  Dims shape = pixels_.shape;
  i64 shift = 0;
  for (int axis = 0; axis < shape.size(); ++axis) {
    core.origin[axis] = std::min<i64>(pixels_.origin[axis], 1);
    shape[axis] = core.origin[axis] + std::min(shape[axis] + 1, query_.shape[axis] - pixels_.origin[axis]);
    shift -= core.origin[axis] * labels.strides()[axis];
  }
  return {job_.to_device_dense(labels.with_layout(labels.dtype(), shape, labels.strides(), shift)), core};
}

PartialResult Box::statistics(TableRequest* request) {
  if (layout_.keys.size() == 0) {
    find_ids();
    return empty_result();
  }
  ColumnMask mask = query_.mask();
  if (!is_whole_) mask.fractions = 0;
  const double first_share = mask.fractions > 0 ? 1 - share_of_quantiles : 1;
  const double exits_share = mask.exits ? first_share / static_cast<double>(1 + layout_.planes) : 0;
  const std::vector<f64> fractions = query_.fractions();
  const auto search = [&] {
    return QuantileSearch{fractions, skipped_row(query_, ids()), share_of_quantiles};
  };

  Statistics statistics;
  if (job_.on_gpu()) {
    const bool makes_table = request != nullptr && is_whole_ && job_.device().has_float64 &&
                             layout_.plane_order().collapsed().size() <= 1;
    // These kernels follow a wait, so they would otherwise compile one after another.
    if (makes_table) prepare_table_on_gpu(job_, query_);
    if (mask.exits) prepare_exits_on_gpu(job_, labels_.keys());
    if (mask.fractions > 0) prepare_quantiles_on_gpu(job_, layout_);
    const DeviceStatistics found = statistics_on_gpu(job_, labels_, layout_, mask, first_share - exits_share);
    if (mask.exits) exits_on_gpu(job_, labels_, padded_labels(), found.exits, exits_share);
    if (mask.fractions > 0) quantiles_on_gpu(job_, layout_, search(), found);
    if (makes_table) {
      request->table = table_on_gpu(job_, query_, request->choose_rows(ids()), found);
      if (request->table) return {};
    }
    statistics = download(job_, layout_, mask, found);
  } else {
    statistics = statistics_on_cpu(job_, labels_, layout_, mask, first_share - exits_share);
    if (mask.exits) exits_on_cpu(job_, labels_, padded_labels(), statistics.exits, exits_share);
  }

  PartialResult result = empty_result();
  result.statistics = std::move(statistics);
  sort_planes(result, layout_.plane_order());
  if (!job_.on_gpu() && mask.fractions > 0) quantiles_on_cpu(job_, layout_, search(), result.statistics);
  if (pixels_.shape != query_.shape) move_to(result, pixels_);
  return result;
}

void Box::count_in_brackets(const View& all_ids, HostSearch& search) {
  const double share = find_ids();
  const std::vector<i64> planes = planes_in(planes_, query_.leading_shape);
  const Axes plane_order = layout_.plane_order();
  const Array own_ids = ids();
  std::vector<i64> cells(static_cast<std::size_t>(layout_.cells()));
  for (i64 row = 0; row < own_ids.size(); ++row) {
    const i64 among_all = row_of_id(all_ids, own_ids.data<i64>()[row]);
    if (among_all == Selection::absent) fail("labels changed while they were being read");
    for (i64 plane = 0; plane < layout_.planes; ++plane)
      cells[row * layout_.planes + plane_order.offsets(plane)[0]] =
          among_all * query_.planes() + planes[plane];
  }
  count_in_brackets_on_gpu(job_, layout_, cells, search, share);
}

void Box::sum(const Selection& rows, const SumTargets& targets, double share) {
  job_.on_gpu() ? sum_on_gpu(job_, layout_, rows, query_.nan, targets, share)
                : sum_on_cpu(job_, layout_, query_.nan, targets, share);
}

PartialResult Box::partial_sums() {
  const double share = find_ids();
  PartialResult result = empty_result();
  for_each_kind_of_record(result, extending_to(labels_.count()));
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
  const bool needs_finishing = query_.ids || query_.sum_dtype != sum_type(query_.dtype) ||
                               may_overflow(query_.dtype, layout_.keys.size());
  return is_whole_ && layout_.has_values() && (job_.on_gpu() || !needs_finishing);
}

LabelSums Box::final_sums() {
  const double share = find_ids();
  const Selection rows = select_rows(ids(), query_.ids);
  const Array sums = job_.allocate(query_.sum_dtype, {rows.ids.size(), layout_.planes});
  if (sums.size() > 0) sum(rows, {sums}, share);
  const Array result = layout_.with_leading_axes(sums);
  return {rows.ids,
          result.is_dense() ? sums.sharing(sums.reshaped(result.shape())) : job_.to_device_dense(result)};
}

}  // namespace voxpace::labels_detail
