#include "runtime/host_pool.hpp"

#include "core/shape.hpp"
#include "core/system/system.hpp"

namespace voxpace {

Array HostPool::allocate(DType dtype, const Dims& shape) {
  // The heap keeps smaller blocks by itself.
  constexpr i64 least_bytes = 1 * MiB;
  const i64 bytes = checked_product(element_count(shape), size_of(dtype));
  if (bytes < least_bytes) return {dtype, shape};
  Block block = take(bytes);
  void* const start = block.second.get();
  auto give_back = [weak = weak_from_this(), block = std::move(block)](void*) mutable {
    if (const std::shared_ptr<HostPool> pool = weak.lock()) {
      const std::scoped_lock lock(pool->mutex_);
      pool->idle_.insert(std::move(block));
    }
  };
  return {View(Memory::host, start, dtype, shape), std::shared_ptr<void>(start, std::move(give_back))};
}

HostPool::Block HostPool::take(i64 bytes) {
  const std::scoped_lock lock(mutex_);
  const auto fitting = idle_.lower_bound(bytes);
  if (fitting != idle_.end() && fitting->first <= bytes + bytes / 8) {
    Block block = *fitting;
    idle_.erase(fitting);
    return block;
  }
  // Blocks of about this size that do not fit would pile up. A mask's and an image's both stay.
  idle_.erase(idle_.upper_bound(bytes / 2), idle_.lower_bound(2 * bytes));
  return {bytes, allocate_host(bytes)};
}

}  // namespace voxpace
