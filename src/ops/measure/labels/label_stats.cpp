#include "voxpace/label_stats.hpp"

#include <algorithm>
#include <string>

#include "ops/measure/labels/reduce.hpp"

namespace voxpace {
namespace {

using namespace labels_detail;

Table measure(const Context& context, const LabelsRef& labels, const std::optional<View>& values,
              const LabelStatsOptions& options) {
  const Chunk all = chunk_of(labels, values, options.channel_axis);
  Job job(context, all.arrays(), {});
  Table table = options.axes.listed ? measure_batch(job, all, options)
                                    : measure_image(job, query_of(all, labels.shape(), options), all);
  job.finish();
  return table;
}

}  // namespace

std::vector<Statistic> statistics_named(const std::vector<std::string>& names) {
  std::vector<Statistic> statistics(names.size());
  std::ranges::transform(names, statistics.begin(), statistic_named);
  return statistics;
}

Table label_stats(const Context& context, const LabelsRef& labels, const View& values,
                  const LabelStatsOptions& options) {
  return measure(context, labels, values, options);
}

Table label_stats(const Context& context, const LabelsRef& labels, const LabelStatsOptions& options) {
  return measure(context, labels, std::nullopt, options);
}

}  // namespace voxpace
