#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "core/numbers.hpp"
#include "voxpace/array.hpp"

namespace voxpace {

/// Lets the steps of one job reuse each other's large host arrays. The system clears every new page, which
/// takes as long as a quick filter does. Arrays may outlive the pool.
class HostPool : public std::enable_shared_from_this<HostPool> {
 public:
  /// The elements are not initialised.
  Array allocate(DType dtype, const Dims& shape);

 private:
  using Block = std::pair<i64, std::shared_ptr<void>>;

  Block take(i64 bytes);

  std::mutex mutex_;
  /// By their size in bytes.
  std::multimap<i64, std::shared_ptr<void>> idle_;
};

}  // namespace voxpace
