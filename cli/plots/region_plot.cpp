#include "cli/plots/region_plot.hpp"

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "cli/plots/picture.hpp"
#include "core/fail.hpp"

namespace voxpace::cli {
namespace {

/// A slice of labels with each id replaced by its entry in a column of T, or by NaN if it has no row.
template <class T>
Array painted(const View& slice, const Table& table, std::string_view column) {
  std::unordered_map<i64, f64> shades;
  const i64* id = table["label"].data<i64>();
  for (const T entry : table[column].elements<T>()) shades[*id++] = static_cast<f64>(entry);

  const Labels regions(Context({.device = "cpu"}), slice);
  Array plane(DType::float64, slice.shape());
  std::ranges::transform(regions.rows().elements<i32>(), plane.data<f64>(), [&](i32 row) {
    const auto found = shades.find(regions.ids().data<i64>()[row]);
    return found == shades.end() ? std::numeric_limits<f64>::quiet_NaN() : found->second;
  });
  return plane;
}

/// The values at the middle of each leading axis, on the grid of the labels.
io::Image middle_frame(View values, const io::Image& labels) {
  if (values.size() == 0) fail("values of shape {} have nothing to plot", to_string(values.shape()));
  while (values.rank() > labels.data.rank()) values = values.indexed(0, values.shape()[0] / 2);
  return {.data = Context().to_host(values), .affine = labels.affine};
}

}  // namespace

Array plot_regions(const Context& context, const io::Image& labels, const std::optional<View>& values,
                   const LabelStatsOptions& options) {
  const View of_labels = middle_slice(labels);
  LabelStatsOptions one_column = options;
  one_column.stats = std::vector{values ? Statistic::mean : Statistic::count};
  if (!values) {
    const Array counts = painted<i64>(of_labels, label_stats(context, labels.data, one_column), "count");
    return side_by_side(
        {picture_of(of_labels, finite_range(of_labels)), picture_of(counts, {0, finite_range(counts).high})});
  }
  const io::Image frame = middle_frame(*values, labels);
  const View of_values = middle_slice(frame);
  const Range range = finite_range(of_values);
  const Table table = label_stats(context, labels.data, frame.data, one_column);
  return side_by_side(
      {picture_of(of_values, range), picture_of(painted<f64>(of_labels, table, "mean"), range)});
}

}  // namespace voxpace::cli
