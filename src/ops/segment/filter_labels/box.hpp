#pragma once

// Filters a box of labels at once where its ids are small, and otherwise by way of a list of its objects.

#include <optional>

#include "ops/segment/filter_labels/objects.hpp"
#include "ops/segment/filter_labels/table.hpp"

namespace voxpace::filter_labels_detail {

/// The array that boxes are cut from.
struct Whole {
  /// Throws ValueError for bad options.
  Whole(const Dims& whole_shape, const FilterLabelsOptions& options);

  Dims shape;
  /// How the number of a sample's image grows along each axis, which is not at all along an image's own.
  Dims image_strides;
  bool clears_border;
};

/// `labels` start at `origin` in the whole. They are not empty, and are dense with their axes in `order`.
Box box_of(const View& labels, const Dims& order, const Dims& origin, const Whole& whole);

/// A dense view in the order of its memory.
View flattened(const View& dense);

/// Filters a box that is the whole, and returns the count. If its ids cannot index a table, it writes and
/// returns nothing. It asks for its `out` just before writing, and that may be the labels.
std::optional<i64> filter_small_ids(Job& job, const Box& box, const FilterLabelsOptions& options,
                                    FunctionRef<View()> open_out);

/// The objects of a box, for any ids.
class ListedBox {
 public:
  ListedBox(Job& job, Box box, double share);

  /// On the host, in order.
  std::vector<Object> objects() const;
  /// Writes their new ids, and 0 for those that are not among the survivors.
  void paint(std::span<const Object> objects, std::span<const Survivor> survivors, const View& out,
             double share) const;
  /// For a box that is the whole: chooses and writes the objects that stay, and returns their count.
  i64 filter(const FilterLabelsOptions& options, const View& out, double share) const;

 private:
  Job& job_;
  Box box_;
  ObjectTable table_;
  /// A Listed for each object, held by the job.
  Array listed_;
};

}  // namespace voxpace::filter_labels_detail
