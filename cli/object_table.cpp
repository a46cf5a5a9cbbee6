#include "cli/object_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "cli/inputs/channels.hpp"
#include "cli/inputs/image_axes.hpp"

namespace voxpace::cli {
namespace {

bool is_of_shape(Statistic each) {
  return each == Statistic::volume || (each >= Statistic::touches_border && each <= Statistic::surface);
}

}  // namespace

ObjectTable::ObjectTable(const std::vector<std::string>& stats, std::string unit) : unit_(std::move(unit)) {
  for (const Statistic each : statistics_named(stats))
    (is_of_shape(each) ? shape_statistics_ : statistics_).push_back(each);
}

Table ObjectTable::measure(const Context& context, const View& labels, const io::Image& frame,
                           const std::vector<double>& steps) const {
  const std::vector<std::string> names = channel_names(frame);
  Table table;
  for (i64 channel = 0; channel < std::ssize(names); ++channel) {
    const io::Image still = indexed_along(frame, 'C', channel);
    const Table own = label_stats(context, labels, still.data, {.stats = statistics_, .background = 0});
    for (const auto& [name, column] : own.columns()) {
      if (statistic_named(name) >= Statistic::valid) {
        table.add(names.size() == 1 && !frame.has_channel_names() ? name : name + "_" + names[channel],
                  column);
      } else if (channel == 0) {
        table.add(name, column);
        if (name == "count") add_shapes(context, table, labels, steps);
      }
    }
  }
  return table;
}

/// Size and shape, in --unit where the spacing is known, such as area_um2. A volume of one slice is a
/// picture.
void ObjectTable::add_shapes(const Context& context, Table& table, const View& labels,
                             const std::vector<double>& steps) const {
  LabelStatsOptions options{.stats = shape_statistics_, .background = 0};
  View in_space = labels;
  for (int axis = labels.rank() - 1; axis >= 0; --axis) {
    if (labels.shape()[axis] == 1 && in_space.rank() == 3) {
      in_space = in_space.indexed(axis, 0);
    } else if (!steps.empty()) {
      options.spacing.insert(options.spacing.begin(), steps[axis]);
    }
  }
  const int rank = in_space.rank();
  const auto in_unit = [&](const std::string& name, int power) {
    return steps.empty() ? name : fmt::format("{}_{}{}", name, unit_, power > 1 ? std::to_string(power) : "");
  };
  if (!steps.empty()) {
    const double each = std::reduce(options.spacing.begin(), options.spacing.end(), 1.0, std::multiplies());
    const Array sizes(DType::float64, {table.rows()});
    std::ranges::transform(table["count"].elements<const i64>(), sizes.data<f64>(),
                           [=](i64 count) { return each * static_cast<double>(count); });
    table.add(in_unit(rank == 3 ? "volume" : "area", rank), sizes);
  }
  if (shape_statistics_.empty()) return;
  const Table shapes = label_stats(context, in_space, options);
  for (const auto& [name, column] : shapes.columns()) {
    if (name == "diameter" || name == "axis_lengths") {
      table.add(in_unit(name, 1), column);
    } else if (name == "surface") {
      table.add(in_unit(name, rank - 1), column);
    } else if (name != "label" && name != "count" && (name != "volume" || steps.empty())) {
      table.add(name, column);
    }
  }
}

}  // namespace voxpace::cli
