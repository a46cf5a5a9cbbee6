#include "conformance/conformance.hpp"
#include "voxpace/flow.hpp"
#include "voxpace/label_stats.hpp"
#include "voxpace/label_sums.hpp"

namespace voxpace::test {
namespace {

/// Runs of a few dozen ids, with gaps between the ids.
Array some_labels(Random& random, const Dims& shape) {
  Array labels(DType::uint8, shape);
  u8 id = 0;
  for (u8& label : labels.elements<u8>())
    label = id = random.chance(0.05) ? static_cast<u8>(3 * random.between(0, 40)) : id;
  return labels;
}

auto values_and_labels(DType dtype) {
  return [=](Random& random, const Dims& shape) {
    return Arrays{random.array(dtype, shape), some_labels(random, shape)};
  };
}

Arrays columns_of(const Table& table) {
  Arrays columns;
  for (const Table::Column& column : table.columns()) columns.push_back(column.values);
  return columns;
}

Operation sums(const char* name, DType dtype) {
  return {
      .name = name,
      .shape = {500, 600},
      .inputs = values_and_labels(dtype),
      .run = [](const Context& context, Views in) { return Arrays{label_sums(context, in[0], in[1]).sums}; },
      .run_into = [](const Context& context, Views in,
                     Views out) { label_sums(context, in[0], in[1], out[0], {}); },
      .tolerance = 1e-6};
}

Operation statistics(const char* name, DType dtype) {
  using enum Statistic;
  const LabelStatsOptions options{
      .stats = {{centroid, bbox, axis_lengths, surface, variance, median, argmin}}};
  return {.name = name,
          .shape = {500, 600},
          .inputs = values_and_labels(dtype),
          .run = [=](const Context& context,
                     Views in) { return columns_of(label_stats(context, in[1], in[0], options)); },
          .tolerance = 1e-6,
          .returns_table = true};
}

Operation matching_costs() {
  const SegmentCostsOptions options{.radius = 1};
  return {.name = "SegmentCosts",
          .shape = {300, 400},
          .inputs =
              [](Random& random, const Dims& shape) {
                return Arrays{random.array(DType::uint8, shape), random.array(DType::uint8, shape),
                              some_labels(random, shape)};
              },
          .run = [=](const Context& context,
                     Views in) { return Arrays{segment_costs(context, in[0], in[1], in[2], options).costs}; },
          .run_into = [=](const Context& context, Views in,
                          Views out) { segment_costs(context, in[0], in[1], in[2], out[0], options); },
          .takes_empty = false};
}

const Conforming entries{sums("LabelSums", DType::float32), sums("LabelSumsOfBool", DType::boolean),
                         statistics("LabelStats", DType::uint8), matching_costs()};

}  // namespace
}  // namespace voxpace::test
