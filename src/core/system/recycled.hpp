#pragma once

// The system clears every new page, which takes several times as long as filling it does. So host arrays that
// are needed again and again reuse the memory of earlier ones. All are dense, and not initialised.

#include <list>
#include <memory>
#include <mutex>

#include "core/numbers.hpp"
#include "voxpace/array.hpp"

namespace voxpace {

/// It must be owned by a shared_ptr. Arrays may outlive it.
class HostPool : public std::enable_shared_from_this<HostPool> {
 public:
  /// Keeps at most `idle_limit` bytes that nobody uses.
  explicit HostPool(i64 idle_limit) : idle_limit_(idle_limit) {}

  Array allocate(DType dtype, const Dims& shape);
  i64 idle_bytes();
  void release_idle();

 private:
  struct Block {
    i64 bytes;
    std::shared_ptr<void> memory;
  };
  /// A block travels in a list of its own, so that giving it back allocates nothing.
  using Blocks = std::list<Block>;

  Blocks take(i64 bytes);
  void give_back(Blocks& block) noexcept;

  i64 idle_limit_;
  // Arrays never wait for it, as a fork may have left it held. They do without the pool instead.
  std::mutex mutex_;
  Blocks idle_;  // the latest first
};

/// From a pool for working arrays and tables, which keeps 64 MiB.
Array recycled_array(DType dtype, const Dims& shape);

/// From a pool for what comes back from a device, which keeps 1 GiB or a sixteenth of the host's memory.
Array recycled_download(DType dtype, const Dims& shape);

/// Empties both.
void release_recycled_arrays();

}  // namespace voxpace
