#pragma once

#include "exec/reduction.hpp"
#include "ops/measure/labels/partial/partial_result.hpp"
#include "ops/measure/labels/passes.hpp"

namespace voxpace::labels_detail {

/// The part of a call's work that is the search for medians, if it has one.
inline constexpr double share_of_medians = 0.8;

/// As much of a chunk as is on the job's device at one time: all of it, or a slab. It picks the CPU's or the
/// GPU's passes, and puts what they find in the terms of the whole image.
class Box {
 public:
  Box(Job& job, const Query& query, const Chunk& chunk, const exec::ReductionBox& box);

  /// It has medians only if the box is the whole chunk.
  PartialResult partial_result() { return query_.is_of_sums() ? partial_sums() : statistics(); }

  /// Whether label_sums can skip the partial result, as nothing is left for the host to merge or finish.
  bool has_final_sums() const;
  /// The result of label_sums for such a box. The sums are dense, and on the job's device.
  LabelSums final_sums();

  /// Adds a slab to the histograms of a round whose brackets are of the cells of `total`.
  void add_to_histograms(const PartialResult& total, const MedianRound& round, const Array& bins);

 private:
  PartialResult statistics();
  PartialResult partial_sums();
  void sum(const Selection& rows, const SumTargets& targets, double share);
  /// Finds the ids, and returns the share of the work that is left.
  double find_ids();
  /// The ids present.
  Array ids() const;
  /// A result with those ids and the box's planes, and no records yet.
  PartialResult empty_result() const;
  std::vector<i64> cells_in(const PartialResult& total) const;

  Job& job_;
  const Query& query_;
  const Labels* prepared_;
  bool is_whole_;
  /// Of the values' leading axes.
  Section planes_;
  /// Of the whole image.
  Section pixels_;
  PreparedLabels labels_;
  Layout layout_;
};

}  // namespace voxpace::labels_detail
