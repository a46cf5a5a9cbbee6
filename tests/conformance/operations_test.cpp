// The operations that the conformance suite takes through its rules.

#include <cmath>
#include <limits>

#include "conformance/conformance.hpp"
#include "voxpace/voxpace.hpp"

namespace voxpace::test {
namespace {

auto noise(DType dtype) {
  return [=](Random& random, const Dims& shape) { return Arrays{random.array(dtype, shape)}; };
}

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

Operation above_zero(const char* name, DType dtype) {
  return {.name = name,
          .shape = {40, 50, 130},
          .inputs = noise(dtype),
          .run = [](const Context& context,
                    Views in) { return Arrays{compare(context, in[0], Comparison::greater, 0)}; },
          .run_into = [](const Context& context, Views in,
                         Views out) { compare(context, in[0], out[0], Comparison::greater, 0); },
          .follows_memory_order = true};
}

Operation min_max(const char* name, DType dtype, i64 axis) {
  const MinMaxOptions options{.axes = {axis}, .positions = true};
  return {.name = name,
          .shape = {40, 50, 130},
          .inputs = noise(dtype),
          .run =
              [=](const Context& context, Views in) {
                const Extremes found = minmax(context, in[0], options);
                return Arrays{found.min, found.max, found.argmin, found.argmax};
              },
          .run_into = [=](const Context& context, Views in,
                          Views out) { minmax(context, in[0], {out[0], out[1], out[2], out[3]}, options); },
          .follows_memory_order = true,
          .takes_empty = axis != 0};
}

Operation smoothing(const char* name, decltype(Operation::inputs) inputs, const GaussianOptions& options) {
  return {.name = name,
          .shape = {400, 600},
          .inputs = std::move(inputs),
          .run = [=](const Context& context, Views in) { return Arrays{gaussian(context, in[0], options)}; },
          .run_into = [=](const Context& context, Views in,
                          Views out) { gaussian(context, in[0], out[0], options); },
          .tolerance = 3e-5,
          .follows_memory_order = true};
}

Arrays noise_with_a_nan(Random& random, const Dims& shape) {
  const Array values = random.array(DType::float32, shape);
  for (f32& value : values.elements<f32>()) value += 10;
  if (values.size() > 0) values.elements<f32>()[values.size() / 2] = std::numeric_limits<f32>::quiet_NaN();
  return {values};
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
  const LabelStatsOptions options{.stats = {{centroid, bbox, variance, median, argmin}}};
  return {.name = name,
          .shape = {500, 600},
          .inputs = values_and_labels(dtype),
          .run = [=](const Context& context,
                     Views in) { return columns_of(label_stats(context, in[1], in[0], options)); },
          .tolerance = 1e-6,
          .returns_table = true};
}

Operation pulse_search() {
  return {.name = "GaussFit",
          .shape = {30, 64, 100},
          .inputs =
              [](Random& random, const Dims& shape) {
                const Array power(DType::uint8, shape);
                for (i64 i = 0; i < power.size(); ++i) {
                  const double time = static_cast<double>(i / shape[2] % shape[1] - 30) / 4;
                  const double pulse = i % shape[2] == 7 ? 200 * std::exp(-time * time / 2) : 0;
                  power.data<u8>()[i] = static_cast<u8>(random.real(5, 15) + pulse);
                }
                return Arrays{power};
              },
          .run =
              [](const Context& context, Views in) {
                const Table hits = gaussfit(context, in[0], {.sigma = 4}).hits;
                return Arrays{hits["batch"], hits["bin"], hits["offset"], hits["peak"], hits["z"]};
              },
          .tolerance = 1e-5,
          .returns_table = true};
}

Operation differences() {
  return {.name = "Changes",
          .shape = {500, 600},
          .inputs =
              [](Random& random, const Dims& shape) {
                const Array before = random.array(DType::uint8, shape);
                const Array after = Context().to_host(before);
                for (u8& value : after.elements<u8>()) value ^= random.chance(0.01) ? 1 : 0;
                return Arrays{before, after};
              },
          .run =
              [](const Context& context, Views in) {
                const Changes found = changes(context, in[0], in[1]);
                return Arrays{found.indices, found.old_values, found.new_values};
              }};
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

}  // namespace

std::vector<Operation> operations() {
  return {above_zero("Compare", DType::float32),
          above_zero("CompareBool", DType::boolean),
          min_max("MinMaxOfRows", DType::float32, 2),
          min_max("MinMaxOfBoolColumns", DType::boolean, 0),
          smoothing("NarrowGaussian", noise(DType::boolean), {.sigma = {1}}),
          smoothing("WideGaussian", noise(DType::uint8), {.sigma = {6}, .mode = {BorderMode::wrap}}),
          smoothing("GaussianWithNan", noise_with_a_nan, {.sigma = {1}}),
          sums("LabelSums", DType::float32),
          sums("LabelSumsOfBool", DType::boolean),
          statistics("LabelStats", DType::uint8),
          pulse_search(),
          differences(),
          matching_costs()};
}

}  // namespace voxpace::test
