#pragma once

#include "ops/segment/components/runs.hpp"

namespace voxpace::components_detail {

/// The components of a section of the array, by themselves. Each function that takes a `share` counts as
/// that much of the job.
class Block {
 public:
  /// `samples` are those of the section, anywhere and in any layout: from 1 to most_block_samples of them.
  Block(Job& job, const Rule& rule, const Section& section, const View& samples, double share);

  const Section& section() const { return section_; }
  /// Whether write() must make a result of its own, and copy it to one laid out as this.
  bool reorders(const View& dense) const;
  /// The largest id. Id 0 is the outside, which has samples only if holes are wanted.
  i64 count() const { return runs_.count; }

  /// Puts the ids in the C order of their first samples, where at first they follow the memory order.
  void sort_ids(double share);
  /// On the host, an int64 for each id: 1 plus the C-order index in the whole array of its first sample.
  /// The outside has 0.
  Array firsts(double share) const;
  /// On the host, the int32 ids of a part of the block, with -1 for a sample in no component.
  Array ids_of(const Section& part) const;

  /// Writes the labels, or the mask with its holes filled, into an array that the job holds.
  /// A `table` on the host, unless it is empty, has an int64 to stand for each id.
  void write(const View& table, const View& out, double share) &&;

 private:
  void write_in_order(const View& table, const View& out, double share);

  Job& job_;
  const Rule& rule_;
  const Steps& steps_;
  Section section_;
  /// The memory order that it works in.
  Dims order_;
  Runs runs_;
};

}  // namespace voxpace::components_detail
