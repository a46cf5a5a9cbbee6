#pragma once

// Both operations find each sample's nearest site: a zero for `distance`, and a label for `expand_labels`.
// A sample's key stands for the best site so far, and a lesser key is a better one. Squared distances add up
// axis by axis, so a pass along an axis gives each sample the least of its line's keys, each moved to it:
//
//     key[x] = min over j of (key[j] + weight * (x - j)²)

#include <optional>
#include <vector>

#include "exec/filter.hpp"
#include "primitives/bit_mask.hpp"

namespace voxpace::distance_detail {

#define FUNCTION inline
#include "ops/segment/distance/metric.h"
#undef FUNCTION

enum class KeyKind : u8 {
  /// The squared distance, as a float32.
  square,
  /// The squared distance as an integer and then the label, in 32 bits each.
  narrow_label,
  /// The same in 64 bits each.
  wide_label,
};

constexpr i64 size_of_key(KeyKind kind) { return i64{4} << static_cast<int>(kind); }

/// A cost has room for five times these: a key that is too far, moved by one step more than the reach.
inline constexpr u64 largest_narrow_cost = u64{1} << 29;
inline constexpr u64 largest_wide_cost = u64{1} << 60;

struct ImageAxis {
  int axis;
  Metric metric;
};

/// The passes of a call, or some of them.
struct Transform {
  KeyKind kind;
  /// For a pass that only makes keys or results: its reach is 0.
  Metric in_place;
  /// In the order of the passes. An axis along which nothing is within reach is left out.
  std::vector<ImageAxis> axes;
  /// Whether it takes the call's input, and not keys.
  bool starts = true;
  /// Whether it gives the call's result, and not keys.
  bool finishes = true;

  /// The most that a GPU allocates for each sample: the keys between passes, and a byte for the bits and
  /// splits.
  i64 scratch_bytes() const { return (kind == KeyKind::square ? 1 : 2) * size_of_key(kind) + 1; }
  /// The passes from `first` up to `end`.
  Transform part(int first, int end) const;
  /// Puts the passes in memory order, from the fastest axis to the slowest.
  void follow(const Dims& order);
};

/// A dense array as lines along one axis, whose samples are `inner` elements apart.
struct Lines {
  i64 outer;
  i64 length;
  i64 inner;
  Metric metric;

  i64 count() const { return outer * inner; }
  i64 samples() const { return count() * length; }
};

/// A transform of one box.
struct Passes {
  KeyKind kind;
  /// Makes keys of the input, and on the way does the first axis if that is the fastest. `inner` is 1.
  std::optional<Lines> rows;
  std::vector<Lines> lines;
};

/// Where the sites are, in the rows of a dense input.
BitMask pack_sites(Job& job, KeyKind kind, const Lines& rows, const View& input, double share);

// The bodies. The arrays are dense, in one memory order, and stand apart.

void run_on_cpu(Job& job, const Passes& passes, const View& input, const View& out);
void run_on_gpu(Job& job, const Passes& passes, const View& input, const View& out);

Passes passes_for(const Job& job, const Transform& transform, const Dims& shape, const Dims& order);

/// The transform as the executor takes it. If it does not finish, `result` is a type of the keys' size.
exec::Filter filter_of(const Transform& transform, int rank, DType result);

}  // namespace voxpace::distance_detail
