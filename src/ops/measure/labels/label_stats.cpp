#include "voxpace/label_stats.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "core/fail.hpp"
#include "ops/measure/labels/reduce.hpp"

namespace voxpace {
namespace {

using namespace labels_detail;

constexpr std::array<std::string_view, 15> all_names{
    "label",    "count", "volume", "centroid", "bbox",   "valid",  "sum",           "mean",
    "variance", "min",   "max",    "median",   "argmin", "argmax", "center_of_mass"};
static_assert(all_names.size() == static_cast<std::size_t>(Statistic::center_of_mass) + 1);

Table measure(const Context& context, const Chunk& image, const LabelStatsOptions& options) {
  return table_of(reduce(context, query_of(image, image.labels.shape(), options), image));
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
  return measure(context, {labels, values}, options);
}

Table label_stats(const Context& context, const LabelsRef& labels, const LabelStatsOptions& options) {
  return measure(context, {labels, std::nullopt}, options);
}

}  // namespace voxpace
