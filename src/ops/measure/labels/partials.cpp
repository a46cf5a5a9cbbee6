// The public partial results of both operations.

#include <algorithm>
#include <utility>

#include "core/fail.hpp"
#include "ops/measure/labels/reduce.hpp"

namespace voxpace {

using namespace labels_detail;

struct LabelTallies::State : PartialResult {};
struct LabelSubtotals::State : PartialResult {};

namespace {

template <class Partial>
Partial holding(PartialResult result) {
  using State = Partial::State;
  return {std::make_shared<const State>(State{std::move(result)})};
}

const PartialResult& state_of(const LabelTallies& tallies) {
  if (!tallies.state) fail("tallies must come from label_stats_partial, but are empty");
  return *tallies.state;
}

const PartialResult& state_of(const LabelSubtotals& subtotals) {
  if (!subtotals.state) fail("subtotals must come from label_sums_partial, but are empty");
  return *subtotals.state;
}

template <class Partial>
Partial merged(const std::vector<Partial>& parts) {
  if (parts.empty()) fail("parts is empty, so there is nothing to merge");
  const Query& query = state_of(parts.front()).query;
  for (const Partial& part : parts) check_mergeable(query, state_of(part).query);
  PartialResult total{query};
  for (const Partial& part : parts) merge_into(total, state_of(part));
  sort_rows(total);
  return holding<Partial>(std::move(total));
}

i64 bytes_in(const PartialResult& result) {
  i64 bytes = result.ids.nbytes();
  const auto count = [&](const auto& blank, i64, const auto& records) {
    bytes += static_cast<i64>(records.size() * sizeof(blank));
  };
  for_each_kind_of_record(result, count);
  return bytes;
}

}  // namespace

LabelTallies label_stats_partial(const Context& context, const LabelsRef& labels,
                                 const std::optional<View>& values, const Dims& origin,
                                 const Dims& whole_shape, const LabelStatsOptions& options, Halo halo) {
  if (options.axes.listed) fail("axes is for label_stats: give each image's chunks to label_stats_partial");
  Chunk chunk = chunk_of(labels, values, options.channel_axis, halo);
  chunk.origin = origin;
  const Query query = query_of(chunk, whole_shape, options);
  for (const Statistic column : query.columns) {
    if (!can_be_merged(column))
      fail("stats asks for '{}', which cannot be merged from chunks", name_of(column));
  }
  if (query.mask().exits && halo == Halo::none && chunk.labels.shape() != whole_shape)
    fail("stats asks for 'surface', which needs the labels of a chunk with a halo of one pixel");
  return holding<LabelTallies>(reduce(context, query, chunk));
}

LabelTallies label_stats_merge(const LabelTallies& a, const LabelTallies& b) {
  return merged(std::vector{a, b});
}
LabelTallies label_stats_merge(const std::vector<LabelTallies>& parts) { return merged(parts); }
Table label_stats_finish(const LabelTallies& tallies) {
  Job job(Context(), {});
  return table_of(job, state_of(tallies));
}

i64 LabelTallies::nbytes() const { return bytes_in(state_of(*this)); }
std::vector<std::byte> LabelTallies::to_bytes() const { return encode(state_of(*this)); }
LabelTallies LabelTallies::from_bytes(std::span<const std::byte> bytes) {
  return holding<LabelTallies>(decode(FileKind::tallies, bytes));
}

LabelSubtotals label_sums_partial(const Context& context, const View& values, const LabelsRef& labels,
                                  const Dims& origin, const Dims& whole_shape,
                                  const LabelSumsOptions& options) {
  Chunk chunk = chunk_of(labels, values, options.channel_axis);
  chunk.origin = origin;
  return holding<LabelSubtotals>(reduce(context, query_of(chunk, whole_shape, options), chunk));
}

LabelSubtotals label_sums_merge(const LabelSubtotals& a, const LabelSubtotals& b) {
  return merged(std::vector{a, b});
}
LabelSubtotals label_sums_merge(const std::vector<LabelSubtotals>& parts) { return merged(parts); }
LabelSums label_sums_finish(const LabelSubtotals& subtotals) { return sums_of(state_of(subtotals)); }

i64 LabelSubtotals::nbytes() const { return bytes_in(state_of(*this)); }
std::vector<std::byte> LabelSubtotals::to_bytes() const { return encode(state_of(*this)); }
LabelSubtotals LabelSubtotals::from_bytes(std::span<const std::byte> bytes) {
  return holding<LabelSubtotals>(decode(FileKind::subtotals, bytes));
}

}  // namespace voxpace
