// label_stats of a batch of images. A call has a fixed cost, so small images are measured many at a time:
// stacked along their first axis as one image, in which no two of them share an id.

#include <algorithm>
#include <limits>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "core/per_axis.hpp"
#include "core/system/recycled.hpp"
#include "ops/measure/labels/ids/image_rows.hpp"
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
constexpr i64 most_stacked_images = 1 << 16;
// A centre of mass loses as many bits as this has.
constexpr i64 most_stacked_with_moments = 1 << 12;
// With so few ids, each image can have numbers for them all.
constexpr i64 ample_pixels_per_id = 128;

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

/// The ids of a stack. Each image has a short range of its own, so they are small and need no sorting.
class StackIds {
 public:
  StackIds(Job& job, const PreparedLabels& labels, i64 images, double share) : ids_(labels.ids()) {
    const RowRange all{~u32{1}, static_cast<u32>(last_row_)};
    const std::vector ranges = labels.count() * images * ample_pixels_per_id <= labels.keys().size()
                                   ? std::vector(static_cast<std::size_t>(images), all)
                                   : labels.ranges_by_image(job, images, share);
    images_.reserve(ranges.size());
    i64 count = 0;
    for (const auto& [complement_of_least, greatest] : ranges) {
      const u32 least = greatest == 0 ? 1 : ~complement_of_least;
      images_.push_back({static_cast<i32>(count), static_cast<i32>(least)});
      count += 2 + greatest - least;
      if (count > std::numeric_limits<i32>::max()) throw OutOfMemory("a stack has too many ids");
    }
  }

  std::span<const ImageNumbering> images() const { return images_; }

  /// For each id of the stack that is `present`: its image, counting from `first`, and its id there.
  std::pair<Array, Array> origins_of(const View& present, i64 first) const {
    const Array images = recycled_array(DType::int64, present.shape());
    const Array ids = recycled_array(ids_.dtype(), present.shape());
    i64* next_image = images.data<i64>();
    i64* next_id = ids.data<i64>();
    const i64* const id_of_row = ids_.data<const i64>();
    const ImageNumbering* image = images_.data();
    for (const i64 id : present.elements<const i64>()) {
      while (image != &images_.back() && id >= image[1].first) ++image;
      const i64 row = id == image->first ? 0 : image->least + (id - image->first) - 1;
      *next_image++ = first + (image - images_.data());
      // It is beyond the rows only if the labels were changed during the call.
      *next_id++ = id_of_row[std::min(row, last_row_)];
    }
    return {images, ids};
  }

 private:
  Array ids_;
  i64 last_row_ = ids_.size() - 1;
  std::vector<ImageNumbering> images_;
};

/// The rows that a query picks in each of a stack's `count` images, given the `batch` index and the id of
/// each label present. `batch` becomes that of the rows.
Selection select_in_stack(const Query& query, i64 first, i64 count, Array& batch, const Array& ids) {
  if (!query.ids && !query.background) return {ids};
  const i64 most_rows = query.ids ? checked_product(std::ssize(*query.ids), count) : ids.size();
  Selection rows{recycled_array(ids.dtype(), {most_rows})};
  const Array present_batch = std::exchange(batch, recycled_array(DType::int64, {most_rows}));
  const std::span images = present_batch.elements<i64>();
  const i64* const present = ids.data<i64>();
  rows.sources.reserve(static_cast<std::size_t>(most_rows));
  const auto add_row = [&, next_image = batch.data<i64>(), next_id = rows.ids.data<i64>()](i64 image, i64 id,
                                                                                           i64 source) {
    next_image[rows.sources.size()] = image;
    next_id[rows.sources.size()] = id;
    rows.sources.push_back(static_cast<i32>(source));
  };
  if (query.ids) {
    for (i64 image = first; image < first + count; ++image) {
      const auto own = std::ranges::equal_range(images, image);
      const i64 start = own.begin() - images.begin();
      const View in_image = ids.sliced(0, start, own.end() - images.begin());
      for (const i64 id : *query.ids) {
        const i64 row = row_of_id(in_image, id);
        add_row(image, id, row == Selection::absent ? row : start + row);
      }
    }
  } else {
    for (i64 row = 0; row < ids.size(); ++row) {
      if (present[row] != *query.background) add_row(images[row], present[row], row);
    }
  }
  for (Array* column : {&batch, &rows.ids})
    *column = column->sharing(column->sliced(0, 0, std::ssize(rows.sources)));
  return rows;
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
                           count <= (query_.mask().moments ? most_stacked_with_moments : most_stacked_images);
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
    constexpr double share_of_a_look = 0.1;
    const i64 count = images_in(images);
    PreparedLabels labels(job_.to_device(images.labels), images.prepared);
    labels.find_ids(job_, share_of_a_look);
    const StackIds ids(job_, labels, count, share_of_a_look);

    Query query = query_;
    query.shape[0] *= count;
    query.stacked_images = count;
    query.id_type = DType::int64;
    query.ids.reset();
    query.background.reset();
    Chunk stack{labels.rows_by_image(job_, ids.images(), share_of_a_look).reshaped(query.shape)};
    if (images.values && query.reads_values()) {
      Dims shape = query.leading_shape;
      for (const i64 extent : query.shape) shape.push_back(extent);
      stack.values = job_.to_device_dense(*images.values).reshaped(shape);
    }
    const Progress::Stage stage(job_.progress(), 1 - job_.progress().done());
    Array batch;
    const Table table = measure_image(job_, query, stack, [&](const Array& present) {
      Array own_ids;
      std::tie(batch, own_ids) = ids.origins_of(present, first);
      return select_in_stack(query_, first, count, batch, own_ids);
    });
    return with_batch_column(batch, table);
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
