#include "voxpace/label_stats.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "core/fail.hpp"
#include "core/shape.hpp"
#include "labels/findings.hpp"
#include "labels/variance.hpp"

namespace voxpace {
namespace {

using namespace labels_detail;
using enum Statistic;

constexpr std::array<std::string_view, 15> all_names{
    "label",    "count", "volume", "centroid", "bbox",   "valid",  "sum",           "mean",
    "variance", "min",   "max",    "median",   "argmin", "argmax", "center_of_mass"};
static_assert(all_names.size() == static_cast<std::size_t>(center_of_mass) + 1);

/// Every column of the table, in order.
std::vector<Statistic> choose_columns(const LabelStatsOptions& options, bool has_values) {
  std::vector columns{label, count};
  if (has_values && options.nan == NanPolicy::omit) columns.push_back(valid);
  const auto defaults =
      has_values ? std::vector{sum, mean, variance, min, max, centroid, bbox} : std::vector{centroid, bbox};
  for (const Statistic statistic : options.stats.value_or(defaults)) {
    if (statistic >= valid && !has_values)
      fail("stats asks for '{}', which needs values", name_of(statistic));
    if (std::ranges::find(columns, statistic) == columns.end()) columns.push_back(statistic);
  }
  return columns;
}

std::vector<double> checked_spacing(const std::vector<double>& spacing, const Dims& shape) {
  for (const double step : spacing) {
    if (!(step > 0 && std::isfinite(step))) fail("spacing must be positive and finite, but has {}", step);
  }
  const auto rank = static_cast<std::size_t>(shape.size());
  if (spacing.size() <= 1) return std::vector(rank, spacing.empty() ? 1.0 : spacing.front());
  if (spacing.size() != rank)
    fail("spacing has {} values, but labels has shape {}", spacing.size(), to_string(shape));
  return spacing;
}

Findings measure(const Context& context, const LabelsRef& labels, const std::optional<View>& values,
                 LabelStatsOptions options) {
  if (values) check_shapes(values->shape(), labels.shape());
  const std::vector<Statistic> columns = choose_columns(options, values.has_value());
  options.spacing = checked_spacing(options.spacing, labels.shape());
  const auto has_any = [&](std::initializer_list<Statistic> some) {
    return std::ranges::find_first_of(columns, some) != columns.end();
  };
  const Wanted wanted{.sum = has_any({sum, mean, variance, center_of_mass}),
                      .deviation = has_any({variance}),
                      .extremes = has_any({min, max, median, argmin, argmax}) ||
                                  (values && may_be_vast(values->dtype(), has_any({variance}))),
                      .positions = has_any({argmin, argmax}),
                      .spans = has_any({centroid, bbox}),
                      .moments = has_any({center_of_mass})};
  const bool reads_values = std::ranges::max(columns) >= valid;
  const double share_of_medians = has_any({median}) ? 0.8 : 0;

  Job job(context, {values ? *values : labels.pixels(), labels.pixels()});
  job.require_float64("label_stats");
  job.require_int64_atomics("label_stats");
  PreparedLabels prepared(job, labels, PreparedLabels::Unread{});
  const Scene scene(job, prepared, reads_values ? values : std::nullopt);
  const auto tally = job.on_gpu() ? tally_on_gpu : tally_on_cpu;
  const bool is_empty = labels.pixels().size() == 0;
  if (is_empty) prepared.find_ids(job, 0);
  Tallies tallies =
      is_empty ? Tallies(scene, wanted)
               : tally(job, prepared, scene, scene.has_values() ? wanted : Wanted{.spans = wanted.spans},
                       1 - share_of_medians);
  tally_vast_cells(job, prepared, scene, wanted, tallies);
  Findings findings{.options = std::move(options),
                    .columns = columns,
                    .shape = labels.shape(),
                    .leading_shape = scene.leading_shape,
                    .dtype = scene.values.dtype(),
                    .ids = prepared.ids(),
                    .tallies = std::move(tallies)};
  if (has_any({median}) && scene.has_values())
    findings.medians = find_medians(job, scene, findings.tallies.cells, share_of_medians);
  sort_planes(findings, scene);
  job.finish();
  return findings;
}

const Findings& findings_in(const LabelTallies& tallies) {
  if (!tallies.state) fail("tallies must come from label_stats_partial, but are empty");
  return *tallies.state;
}

}  // namespace

std::string_view name_of(Statistic statistic) { return all_names.at(static_cast<std::size_t>(statistic)); }

Statistic statistic_named(std::string_view name) {
  const auto* const found = std::ranges::find(all_names, name);
  if (found != all_names.end()) return static_cast<Statistic>(found - all_names.begin());
  std::string known;
  for (const std::string_view each : all_names) known.append(known.empty() ? "" : ", ").append(each);
  fail("stats has '{}', which is none of {}", name, known);
}

std::vector<Statistic> statistics_named(const std::vector<std::string>& names) {
  std::vector<Statistic> statistics(names.size());
  std::ranges::transform(names, statistics.begin(), statistic_named);
  return statistics;
}

Table label_stats(const Context& context, const LabelsRef& labels, const View& values,
                  const LabelStatsOptions& options) {
  return table_of(measure(context, labels, values, options));
}

Table label_stats(const Context& context, const LabelsRef& labels, const LabelStatsOptions& options) {
  return table_of(measure(context, labels, std::nullopt, options));
}

LabelTallies label_stats_partial(const Context& context, const LabelsRef& labels,
                                 const std::optional<View>& values, const Dims& origin,
                                 const Dims& whole_shape, const LabelStatsOptions& options) {
  check_chunk(labels.shape(), origin, whole_shape);
  if (options.stats && std::ranges::count(*options.stats, median) > 0)
    fail("stats asks for 'median', which cannot be merged from chunks");
  Findings findings = measure(context, labels, values, options);
  findings.shape = whole_shape;
  move_to(findings, labels.shape(), origin);
  return {std::make_shared<LabelTallies::State>(LabelTallies::State{std::move(findings)})};
}

LabelTallies label_stats_merge(const LabelTallies& a, const LabelTallies& b) {
  return {std::make_shared<LabelTallies::State>(LabelTallies::State{merge(findings_in(a), findings_in(b))})};
}

Table label_stats_finish(const LabelTallies& tallies) { return table_of(findings_in(tallies)); }

}  // namespace voxpace
