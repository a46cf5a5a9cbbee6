#pragma once

#include "exec/reduction.hpp"
#include "ops/measure/labels/partial/partial_result.hpp"
#include "ops/measure/labels/passes.hpp"

namespace voxpace::labels_detail {

/// The part of a call's work that is the search for quantiles, if it has one.
inline constexpr double share_of_quantiles = 0.8;

/// The row of the background, if the table leaves it out, and otherwise Selection::absent.
i64 skipped_row(const Query& query, const View& ids);

/// Picks the rows of a table, given the ids present.
using RowChooser = FunctionRef<Selection(const Array&)>;

/// A table for a box to make, if it is the whole image and its device can.
struct TableRequest {
  RowChooser choose_rows;
  std::optional<Table> table = {};
};

/// As much of a chunk as is on the job's device at one time: all of it, or a slab. It picks the CPU's or the
/// GPU's passes, and puts what they find in the terms of the whole image.
class Box {
 public:
  Box(Job& job, const Query& query, const Chunk& chunk, const exec::ReductionBox& box);

  /// It has quantiles only if the box is the whole chunk. It is empty if the box makes the table.
  PartialResult partial_result(TableRequest* request = nullptr) {
    return query_.is_of_sums() ? partial_sums() : statistics(request);
  }

  /// Where the box starts in the leading axes of the values.
  const Dims& first_plane() const { return planes_.origin; }
  /// For the quantiles of a chunk that is in slabs, and has these ids in all.
  void count_in_brackets(const View& all_ids, HostSearch& search);

  /// Whether label_sums can skip the partial result, as nothing is left for the host to merge or finish.
  bool has_final_sums() const;
  /// The result of label_sums for such a box. The sums are dense, and on the job's device.
  LabelSums final_sums();

 private:
  PartialResult statistics(TableRequest* request);
  /// Brings the labels to the device again, unless they are the whole image.
  PaddedLabels padded_labels() const;
  PartialResult partial_sums();
  void sum(const Selection& rows, const SumTargets& targets, double share);
  /// Finds the ids, and returns the share of the work that is left.
  double find_ids();
  /// The ids present, in memory that no other call shares.
  Array ids() const;
  /// A result with those ids and the box's planes, and no records yet.
  PartialResult empty_result() const;

  Job& job_;
  const Query& query_;
  const Chunk& chunk_;
  bool is_whole_;
  /// Of the values' leading axes.
  Section planes_;
  /// Of the chunk, and of the whole image.
  Section in_chunk_;
  Section pixels_;
  PreparedLabels labels_;
  Layout layout_;
};

}  // namespace voxpace::labels_detail
