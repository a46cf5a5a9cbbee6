#pragma once

#include <vector>

#include "runtime/job.hpp"

namespace voxpace {

/// A GPU hash table from keys, which are the bits of ids, to the rows of a result. Kernels insert keys with
/// id_table.cl; the host then reads them and gives each slot its row, which later kernels look up.
/// Pass the three members, in order, for a kernel's ID_TABLE.
struct IdTable {
  /// A key for each of 2^bits slots, and a trailer; see id_table.h.
  Array entries;
  /// int32, for each slot.
  Array rows;
  /// With 0 there is no table, and each key is its own row.
  i32 bits = 0;

  static constexpr i32 most_bits = 31;

  static IdTable empty(Job& job, DType key_type, i32 bits);

  struct Contents {
    std::vector<u64> keys;
    /// Where each key is.
    std::vector<u32> slots;
    /// Whether some key found no room.
    bool is_full;
  };
  /// Waits for the device.
  Contents download(Job& job) const;
};

/// Defines what id_table.cl needs.
gpu::Kernel with_key_type(gpu::Kernel kernel, DType key_type);

}  // namespace voxpace
