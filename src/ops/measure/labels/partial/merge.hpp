#pragma once

#include "exec/slabs.hpp"
#include "ops/measure/labels/partial/partial_result.hpp"

namespace voxpace::labels_detail {

/// Merges the partial results of slabs or chunks. Each costs time for its own labels, however many came
/// before.
class Merger {
 public:
  explicit Merger(const Query& query) : all_{query, Array()} {}

  /// `planes` is the section of the leading axes that the part has.
  void add(const PartialResult& part, const Section& planes);
  PartialResult finish(CancelCheck cancel_check = {}) &&;

 private:
  /// The rows are in order of arrival until the end.
  PartialResult all_;
  IdRegister ids_;
};

inline Section every_plane(const Query& query) {
  return {Dims::filled(query.leading_shape.size(), 0), query.leading_shape};
}

/// For each plane in a section of the leading axes, in C order, its number among all the planes.
std::vector<i64> planes_in(const Section& section, const Dims& leading_shape);

}  // namespace voxpace::labels_detail
