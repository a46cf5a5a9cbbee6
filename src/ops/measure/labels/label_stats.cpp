#include "voxpace/label_stats.hpp"

#include <algorithm>
#include <string>

#include "core/fail.hpp"
#include "ops/measure/labels/reduce.hpp"

namespace voxpace {
namespace {

using namespace labels_detail;

Table measure_image(Job& job, const Query& query, const Chunk& image) {
  std::optional<Table> table;
  const PartialResult total = reduce(job, query, image, [&](Box& box) { return box.partial_result(&table); });
  return table ? *std::move(table) : table_of(job, total);
}

/// The arrays of a call as a batch of images.
class Batch {
 public:
  Batch(const Chunk& all, const Dims& image_axes) : all_(all), image_axes_(image_axes) {
    for (int axis = 0; axis < all.labels.rank(); ++axis) {
      if (std::ranges::find(image_axes, axis) == image_axes.end()) batch_axes_.push_back(axis);
    }
    for (const i64 axis : batch_axes_) count_ *= all.labels.shape()[static_cast<int>(axis)];
  }

  i64 count() const { return count_; }

  /// An empty batch has the shapes of an image 0 too, but not its elements.
  Chunk image(i64 index) const {
    Chunk image{one_of(all_.labels, index), all_.prepared};
    if (all_.values) image.values = one_of(*all_.values, index);
    return image;
  }

 private:
  View one_of(const View& view, i64 index) const {
    const int leading = view.rank() - all_.labels.rank();
    i64 shift = 0;
    for (int i = batch_axes_.size() - 1; index > 0; --i) {
      const int axis = leading + static_cast<int>(batch_axes_[i]);
      shift += index % view.shape()[axis] * view.strides()[axis];
      index /= view.shape()[axis];
    }
    Dims shape(view.shape().begin(), view.shape().begin() + leading);
    Dims strides(view.strides().begin(), view.strides().begin() + leading);
    for (const i64 axis : image_axes_) {
      shape.push_back(view.shape()[leading + static_cast<int>(axis)]);
      strides.push_back(view.strides()[leading + static_cast<int>(axis)]);
    }
    return view.with_layout(view.dtype(), shape, strides, shift);
  }

  const Chunk& all_;
  Dims image_axes_;
  Dims batch_axes_;
  i64 count_ = 1;
};

/// The rows of all the tables, which have the columns of `blank`, behind the index of their table.
Table stacked(const Table& blank, const std::vector<Table>& tables) {
  i64 rows = 0;
  for (const Table& table : tables) rows += table.rows();
  const Array batch(DType::int64, {rows});
  i64* next_index = batch.data<i64>();
  for (i64 index = 0; index < std::ssize(tables); ++index)
    next_index = std::fill_n(next_index, tables[index].rows(), index);

  Table all;
  all.add("batch", batch);
  for (const auto& [name, example] : blank.columns()) {
    Dims shape = example.shape();
    shape[0] = rows;
    const Array column(example.dtype(), shape);
    std::byte* next = column.data();
    for (const Table& table : tables) next = std::copy_n(table[name].bytes(), table[name].nbytes(), next);
    all.add(name, column);
  }
  return all;
}

Table measure_batch(Job& job, const Chunk& all, LabelStatsOptions options) {
  const Dims axes = checked_axes(options.axes, all.labels.rank());
  const i64 steps = std::ssize(options.spacing);
  if (steps > 1 && steps != axes.size()) {
    if (steps != all.labels.rank()) {
      fail("spacing has {} values, but axes has {} and labels has shape {}", steps, axes.size(),
           to_string(all.labels.shape()));
    }
    std::vector<double> chosen;
    for (const i64 axis : axes) chosen.push_back(options.spacing[axis]);
    options.spacing = chosen;
  }
  const Batch batch(all, axes);
  const Chunk first = batch.image(0);
  const Query query = query_of(first, first.labels.shape(), options);
  const Table blank = table_of(job, {query, Array(query.id_type, {0})});
  // Images with no pixels have no rows either, however many there are.
  const i64 count = first.labels.size() == 0 && blank.rows() == 0 ? 0 : batch.count();
  std::vector<Table> tables;
  for (i64 index = 0; index < count; ++index) {
    const Progress::Stage stage(job.progress(), 1 / static_cast<double>(count));
    tables.push_back(measure_image(job, query, batch.image(index)));
  }
  return stacked(blank, tables);
}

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
