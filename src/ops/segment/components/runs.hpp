#pragma once

// The components of one block that a device holds, as runs with ids. runs.h describes the runs.

#include "core/axes.hpp"
#include "ops/segment/components/rule.hpp"
#include "primitives/bit_mask.hpp"

namespace voxpace::components_detail {

/// Positions in a block are 32-bit, with room to round them up to a tile.
inline constexpr i64 most_block_samples = (i64{1} << 31) - 64 * KiB;

/// The CPU reads vectors of up to this many ids, so as many spare ones follow the last.
inline constexpr int most_id_lanes = 8;

struct Runs {
  Grid grid;
  /// The whole block as one row.
  BitMask set;
  /// Words like those of `set`, with a bit for the first sample of each run.
  Array starts;
  /// uint32, for each word, and last the total.
  Array runs_before;
  /// uint32, for the outside and then each run. Id 0 is the outside, and the rest follow in memory order.
  Array ids = {};
  /// The largest id.
  i64 count = 0;

  i64 words() const { return starts.size(); }
};

/// How runs are compared.
struct Links {
  std::vector<Neighbour> neighbours;
  /// The block's samples, dense, if `value_type` has a size.
  View values;
  ValueType value_type;
  bool with_outside;
};

/// The steps that differ between kinds of device. The shares of each add up to 1.
/// A `table` is empty, or has an int64 to stand for each id. Arrays are dense, and on the job's device.
struct Steps {
  /// Fills `starts`, and gives `runs_before` the number of runs in each word.
  void (*count_runs)(Job&, Runs&, const Links&);
  /// Fills `ids` and `count`.
  void (*join_runs)(Job&, Runs&, const Links&);
  /// For each id, a uint32: the place in C order of its first sample, from 1. The outside has 0.
  Array (*find_firsts)(Job&, const Runs&);
  /// Numbers the ids again, in the order of their firsts, which are then no longer of use.
  void (*sort_ids)(Job&, Runs&, const View& firsts);
  /// The int32 ids, or -1 where no sample is set, at `start` plus the offsets of `axes`.
  void (*read_section)(Job&, const Runs&, const Axes& axes, i64 start, const View& out);
  /// Writes ids, or 0 where no sample is set. The ids are then no longer of use.
  void (*paint)(Job&, Runs&, const View& table, const View& out);
  /// Marks the samples whose id is 0.
  void (*find_outside)(Job&, const Runs&, const View& table, const BitMask& out);
};

const Steps& cpu_steps();
const Steps& gpu_steps();
/// Starts to compile for a later fill_holes on a GPU.
void prepare_holes(Job& job);

}  // namespace voxpace::components_detail
