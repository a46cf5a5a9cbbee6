// label_stats of a batch of images. A call has a fixed cost, so small images are measured many at a time:
// stacked along their first axis as one image, in which no two of them share an id.

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "core/per_axis.hpp"
#include "ops/measure/labels/reduce.hpp"

namespace voxpace::labels_detail {
namespace {

struct StackLimits {
  /// Stacking costs two more passes over the labels, which larger images do not repay.
  i64 image_pixels;
  i64 pixels;
};
constexpr StackLimits cpu_limits{1 << 16, 1 << 22};
constexpr StackLimits gpu_limits{1 << 21, 1 << 26};
// A centre of mass loses as many bits as this has.
constexpr i64 most_stacked_images = 1 << 12;

/// A table behind a column that has the index of each row's image.
Table with_batch_column(const Array& batch, const Table& table) {
  Table all;
  all.add("batch", batch);
  for (const auto& [name, column] : table.columns()) all.add(name, column);
  return all;
}

/// The rows of tables that have the same columns.
Table concatenated(const std::vector<Table>& tables) {
  if (tables.size() == 1) return tables.front();
  i64 rows = 0;
  for (const Table& table : tables) rows += table.rows();
  Table all;
  for (const auto& [name, example] : tables.front().columns()) {
    Dims shape = example.shape();
    shape[0] = rows;
    const Array column(example.dtype(), shape);
    std::byte* next = column.data();
    for (const Table& table : tables) next = std::copy_n(table[name].bytes(), table[name].nbytes(), next);
    all.add(name, column);
  }
  return all;
}

class Batch {
 public:
  Batch(Job& job, const Chunk& all, const Dims& image_axes, const LabelStatsOptions& options)
      : job_(job), rank_(image_axes.size()), all_(all) {
    // The axes of the batch go in front of those of an image.
    const auto reordered = [&](const View& view) {
      const int leading = view.rank() - all.labels.rank();
      Dims order;
      for (int axis = 0; axis < view.rank(); ++axis) {
        if (std::ranges::find(image_axes, axis - leading) == image_axes.end()) order.push_back(axis);
      }
      for (const i64 axis : image_axes) order.push_back(leading + axis);
      return view.transposed(order);
    };
    all_.labels = reordered(all.labels);
    if (all.values) all_.values = reordered(*all.values);
    const Dims& shape = all_.labels.shape();
    const Dims image_shape(shape.end() - rank_, shape.end());
    query_ = query_of(first_image(all_), image_shape, options);
  }

  Table measure() {
    // Images with no pixels have no rows either, however many there are.
    if (images_in(all_) == 0 || (all_.labels.size() == 0 && (!query_.ids || query_.ids->empty()))) {
      query_.ids.reset();
      return with_batch_column(Array(DType::int64, {0}),
                               table_of(job_, {query_, Array(query_.id_type, {0})}));
    }
    measure(all_, 0);
    return concatenated(tables_);
  }

 private:
  /// If there is none, only its shapes mean anything.
  Chunk first_image(const Chunk& chunk) const {
    const auto first_of = [&](const View& view) {
      const int leading = view.rank() - chunk.labels.rank();
      Dims shape(view.shape().begin(), view.shape().begin() + leading);
      Dims strides(view.strides().begin(), view.strides().begin() + leading);
      for (int axis = view.rank() - rank_; axis < view.rank(); ++axis) {
        shape.push_back(view.shape()[axis]);
        strides.push_back(view.strides()[axis]);
      }
      return view.with_layout(view.dtype(), shape, strides);
    };
    return {first_of(chunk.labels), chunk.prepared,
            chunk.values ? std::optional(first_of(*chunk.values)) : std::nullopt};
  }

  i64 images_in(const Chunk& chunk) const {
    return element_count(Dims(chunk.labels.shape().begin(), chunk.labels.shape().end() - rank_));
  }

  /// Adds the tables of some images, which start at index `first`, as all of the current stage.
  void measure(const Chunk& images, i64 first) {
    const i64 count = images_in(images);
    if (count == 1) {
      const Table table = measure_image(job_, query_, first_image(images));
      const Array batch(DType::int64, {table.rows()});
      std::ranges::fill(batch.elements<i64>(), first);
      tables_.push_back(with_batch_column(batch, table));
      return;
    }
    const i64 pixels = images.labels.size();
    const StackLimits& most = job_.on_gpu() ? gpu_limits : cpu_limits;
    const bool may_stack = pixels > count && pixels <= most.pixels && pixels / count <= most.image_pixels &&
                           count <= most_stacked_images;
    if (may_stack && fits_device([&] { tables_.push_back(measure_stack(images, first)); })) return;

    int axis = 0;
    while (images.labels.shape()[axis] == 1) ++axis;
    const i64 extent = images.labels.shape()[axis];
    const double share = (1 - job_.progress().done()) / static_cast<double>(extent);
    for (const auto& [start, stop] : {std::pair<i64, i64>(0, extent / 2), {extent / 2, extent}}) {
      Chunk half{images.labels.sliced(axis, start, stop), images.prepared};
      if (images.values)
        half.values = images.values->sliced(images.values->rank() - images.labels.rank() + axis, start, stop);
      const Progress::Stage stage(job_.progress(), share * static_cast<double>(stop - start));
      measure(half, first + start * (count / extent));
    }
  }

  Table measure_stack(const Chunk& images, i64 first) {
    constexpr double share_of_ids = 0.15;
    const i64 count = images_in(images);
    const i64 image_pixels = images.labels.size() / count;
    PreparedLabels labels(job_.to_device(images.labels), images.prepared);
    labels.find_ids(job_, share_of_ids);
    if (labels.count() > std::numeric_limits<i32>::max() / count)
      throw OutOfMemory("a stack has too many ids");

    Query query = query_;
    query.shape[0] *= count;
    query.id_type = DType::int64;
    query.ids.reset();
    query.background.reset();
    Chunk stack{labels.rows_by_image(job_, image_pixels, share_of_ids).reshaped(query.shape)};
    if (images.values && query.reads_values()) {
      Dims shape = query.leading_shape;
      for (const i64 extent : query.shape) shape.push_back(extent);
      stack.values = job_.to_device_dense(*images.values).reshaped(shape);
    }
    const Progress::Stage stage(job_.progress(), 1 - 2 * share_of_ids);
    PartialResult found = reduce(job_, query, stack, [](Box& box) { return box.partial_result(); });
    return table_of_stack(found, labels.ids(), first, count);
  }

  /// The id of each of the result's rows is its image times the number of `ids`, plus its place among those.
  Table table_of_stack(PartialResult& found, const Array& ids, i64 first, i64 count) const {
    found.query = query_;
    const std::span stacked_ids = found.ids.elements<i64>();
    std::vector<i64> batch;
    std::vector<i64> row_ids;
    std::vector<i32> sources;
    std::vector<i64> present;
    Dims origin = Dims::filled(rank_, 0);
    for (i64 image = 0, row = 0; image < count; ++image, origin[0] -= query_.shape[0]) {
      const i64 first_row = row;
      present.clear();
      for (; row < std::ssize(stacked_ids) && stacked_ids[row] < (image + 1) * ids.size(); ++row) {
        present.push_back(ids.data<const i64>()[stacked_ids[row] - image * ids.size()]);
        move_row(found, row, origin,
                 [&](i64 position) { return position - image * element_count(query_.shape); });
      }
      const Selection rows =
          select_rows(View(Memory::host, present.data(), ids.dtype(), {std::ssize(present)}), query_.ids,
                      query_.background);
      for (i64 i = 0; i < rows.ids.size(); ++i) {
        const i64 source = rows.source_of(i);
        batch.push_back(first + image);
        row_ids.push_back(rows.ids.data<i64>()[i]);
        sources.push_back(static_cast<i32>(source == Selection::absent ? source : first_row + source));
      }
    }
    const auto array_of = [](DType dtype, const std::vector<i64>& numbers) {
      Array array(dtype, {std::ssize(numbers)});
      std::ranges::copy(numbers, array.data<i64>());
      return array;
    };
    return with_batch_column(array_of(DType::int64, batch),
                             table_of(job_, found, {array_of(ids.dtype(), row_ids), std::move(sources)}));
  }

  Job& job_;
  /// Of an image.
  int rank_;
  Chunk all_;
  Query query_;
  std::vector<Table> tables_;
};

}  // namespace

Table measure_batch(Job& job, const Chunk& all, LabelStatsOptions options) {
  const Dims axes = checked_axes(options.axes, all.labels.rank());
  if (!options.spacing.empty()) options.spacing = spacing_per_axis(options.spacing, axes, all.labels.shape());
  return Batch(job, all, axes, options).measure();
}

}  // namespace voxpace::labels_detail
