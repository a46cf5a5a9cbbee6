// The device memory that a call takes, within its limit.

#include <algorithm>
#include <bit>

#include "core/fail.hpp"
#include "core/shape.hpp"
#include "runtime/paced_session.hpp"

namespace voxpace {
namespace {

constexpr i64 default_memory_percent = 90;
// How long a measurement of the device's free memory serves calls that allocate nothing new.
constexpr std::chrono::milliseconds free_memory_max_age{20};
// Unused blocks up to this size are not worth a wait for the device.
constexpr i64 negligible_bytes = 1 * MiB;

/// `held_bytes` are the call's already.
i64 default_memory_limit(gpu::Device& device, std::chrono::milliseconds max_age, i64 held_bytes) {
  const i64 most = device.info().memory / 100 * default_memory_percent;
  const std::optional<i64> available = device.pool().free_or_idle_bytes(max_age);
  if (!available) return most;
  // The driver needs room too. Coarse steps keep the limit, and so the slabs, the same from call to call.
  const i64 room = std::max(held_bytes + *available - *available / 16, negligible_bytes);
  const auto step = static_cast<i64>(std::bit_floor(static_cast<u64>(room)) / 32);
  return std::min(most, room / step * step);
}

bool is_unused(const gpu::MemoryPool::Block& block) { return block.buffer.use_count() == 1; }

}  // namespace

i64 PacedSession::recent_default_limit() const {
  return default_memory_limit(*device_, free_memory_max_age, 0);
}

i64 PacedSession::available_bytes() const {
  i64 bytes = memory_limit();
  for (const auto& block : blocks_) bytes -= is_unused(block) ? 0 : block.bytes;
  return bytes;
}

Array PacedSession::allocate(DType dtype, const Dims& shape) {
  const i64 bytes = checked_product(element_count(shape), size_of(dtype));
  std::shared_ptr<void> buffer = take_block(std::max<i64>(bytes, 1));
  const View view(device_->backend().memory(), buffer.get(), dtype, shape);
  return {view, std::move(buffer)};
}

std::shared_ptr<void> PacedSession::take_block(i64 bytes) {
  // Our queue runs in order, so we may reuse at once what others could only reuse after a wait.
  i64 unused_bytes = 0;
  for (const auto& block : blocks_) {
    if (!is_unused(block)) continue;
    if (gpu::MemoryPool::suits(block.bytes, bytes)) return block.buffer;
    unused_bytes += block.bytes;
  }
  // Giving blocks back takes a wait, so they stay while the call holds little more than it has ever needed.
  needed_bytes_ = std::max(needed_bytes_, held_bytes_ - unused_bytes + std::min(bytes, memory_limit_));
  const i64 most_held =
      std::min(needed_bytes_ + std::max(negligible_bytes, needed_bytes_ / 16), memory_limit_);
  if (bytes > most_held - held_bytes_) give_back_unused_blocks();
  std::optional<gpu::MemoryPool::Block> block = device_->pool().reuse(bytes, memory_limit_ - held_bytes_);
  blocks_.push_back(block ? *std::move(block) : new_block(bytes));
  held_bytes_ += blocks_.back().bytes;
  peak_bytes_ = std::max(peak_bytes_, held_bytes_);
  return blocks_.back().buffer;
}

gpu::MemoryPool::Block PacedSession::new_block(i64 bytes) {
  // Beside the driver's allocation, a fresh look at the free memory costs little.
  if (has_default_limit_) memory_limit_ = default_memory_limit(*device_, {}, held_bytes_);
  if (bytes > memory_limit_ - held_bytes_) give_back_unused_blocks();
  if (bytes > memory_limit_ - held_bytes_) {
    fail<OutOfMemory>("this call needs {} bytes on {} beside the {} it holds, but memory_limit is {}{}",
                      bytes, device_->info().id, held_bytes_, memory_limit_,
                      has_default_limit_ ? ", which is nearly all that is free there" : "");
  }
  return device_->pool().allocate(bytes);
}

void PacedSession::give_back_unused_blocks() {
  wait();
  std::erase_if(blocks_, is_unused);
  held_bytes_ = 0;
  for (const auto& block : blocks_) held_bytes_ += block.bytes;
}

}  // namespace voxpace
