#include "core/system/recycled.hpp"

#include <algorithm>

#include "core/shape.hpp"
#include "core/system/system.hpp"

namespace voxpace {
namespace {

// The heap recycles smaller blocks itself.
constexpr i64 least_bytes = 64 * KiB;

/// Tables differ in size from call to call, so small ones get more room to spare.
i64 most_bytes_for(i64 bytes) { return bytes + std::max(bytes / 8, std::min(bytes, 2 * MiB)); }

// These two are never destroyed, as another thread may still be in a call when the program ends.
HostPool& working_pool() {
  static const auto* const pool = new std::shared_ptr(std::make_shared<HostPool>(64 * MiB));
  return **pool;
}

HostPool& download_pool() {
  static const auto* const pool =
      new std::shared_ptr(std::make_shared<HostPool>(std::min(host_memory_bytes() / 16, GiB)));
  return **pool;
}

}  // namespace

Array HostPool::allocate(DType dtype, const Dims& shape) {
  const i64 bytes = checked_product(element_count(shape), size_of(dtype));
  if (bytes < least_bytes || bytes > idle_limit_) return {dtype, shape};
  Blocks block = take(bytes);
  if (block.empty()) block.push_back({bytes, allocate_host(bytes)});
  void* const start = block.front().memory.get();
  auto end = [weak = weak_from_this(), block = std::move(block)](void*) mutable {
    if (const std::shared_ptr<HostPool> pool = weak.lock()) pool->give_back(block);
    block.clear();
  };
  return {View(Memory::host, start, dtype, shape), std::shared_ptr<void>(start, std::move(end))};
}

HostPool::Blocks HostPool::take(i64 bytes) {
  Blocks taken;
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return taken;
  const auto fitting = std::ranges::find_if(idle_, [&](const Block& block) {
    return block.bytes >= bytes && block.bytes <= most_bytes_for(bytes);
  });
  if (fitting != idle_.end()) {
    taken.splice(taken.end(), idle_, fitting);
  } else {
    // Blocks of about this size that do not fit would pile up. A mask's and an image's both stay.
    idle_.remove_if([&](const Block& block) { return block.bytes > bytes / 2 && block.bytes / 2 < bytes; });
  }
  return taken;
}

void HostPool::give_back(Blocks& block) noexcept {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return;
  idle_.splice(idle_.begin(), block);
  i64 kept = 0;
  idle_.remove_if([&](const Block& each) { return (kept += each.bytes) > idle_limit_; });
}

i64 HostPool::idle_bytes() {
  const std::scoped_lock lock(mutex_);
  i64 bytes = 0;
  for (const Block& block : idle_) bytes += block.bytes;
  return bytes;
}

void HostPool::release_idle() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (lock) idle_.clear();
}

Array recycled_array(DType dtype, const Dims& shape) { return working_pool().allocate(dtype, shape); }

Array recycled_download(DType dtype, const Dims& shape) { return download_pool().allocate(dtype, shape); }

void release_recycled_arrays() {
  working_pool().release_idle();
  download_pool().release_idle();
}

}  // namespace voxpace
