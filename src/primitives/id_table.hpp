#pragma once

#include <span>

#include "runtime/job.hpp"

namespace voxpace {

/// A GPU hash table from keys, which are the bits of ids, to the rows of a result. Kernels insert keys with
/// id_table.cl; the slots are then numbered, and later kernels look up their rows.
/// Pass the three members, in order, for a kernel's ID_TABLE.
struct IdTable {
  /// A key for each of 2^bits slots, and a trailer; see id_table.h.
  Array entries;
  /// int32, for each slot.
  Array rows;
  /// With 0 there is no table, and each key is its own row.
  i32 bits = 0;

  static constexpr i32 most_bits = 31;

  /// `bits` is brought within the limits.
  static IdTable empty(Job& job, DType key_type, i32 bits);

  i64 slots() const { return (i64{1} << bits) + 1; }

  struct Contents {
    /// uint64, in host memory, in the order of their slots.
    Array keys;
    /// Whether some key found no room. Then there are no `keys`.
    bool is_full = false;
    /// Whether the keys are known to ascend, as those below 2^bits do.
    bool is_sorted = false;
  };
  /// Makes each slot's row the position of its key among the contents, or -1. Waits for the device.
  Contents number_slots(Job& job);
  /// Replaces each such position by its element of `numbers`.
  void renumber(Job& job, std::span<const i32> numbers) const;
};

/// Defines what id_table.cl needs.
gpu::Kernel with_key_type(gpu::Kernel kernel, DType key_type);

}  // namespace voxpace
