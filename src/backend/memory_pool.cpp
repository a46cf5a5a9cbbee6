#include "backend/memory_pool.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/system/system.hpp"

namespace voxpace::gpu {
namespace {

constexpr std::size_t most_idle_blocks = 256;

}  // namespace

std::optional<MemoryPool::Block> MemoryPool::reuse(i64 bytes, i64 most_bytes) {
  std::unique_lock lock(mutex_);
  const auto found = idle_.lower_bound(bytes);
  if (found == idle_.end() || !suits(found->first, bytes) || found->first > most_bytes) return std::nullopt;
  const auto node = idle_.extract(found);
  idle_bytes_ -= node.key();
  lock.unlock();
  return lend(node.mapped().buffer, node.key());
}

MemoryPool::Block MemoryPool::allocate(i64 bytes) {
  {
    // Windows would not refuse, but quietly move memory to the host.
    const std::scoped_lock lock(mutex_);
    if (usable_bytes_ && bytes > *usable_bytes_ - lent_bytes_ - idle_bytes_) shrink(0, 0);
  }
  void* buffer = backend_.allocate(bytes);
  if (buffer == nullptr) {
    release_idle();
    buffer = backend_.allocate(bytes);
  }
  if (buffer == nullptr) {
    fail<OutOfMemory>("{} is out of memory: it cannot allocate {} bytes of its {}", backend_.info().id, bytes,
                      backend_.info().memory);
  }
  return lend(buffer, bytes);
}

std::optional<i64> MemoryPool::free_or_idle_bytes(Clock::duration max_age) {
  const std::scoped_lock lock(mutex_);
  if (const Clock::time_point now = Clock::now(); !measured_at_ || now - *measured_at_ >= max_age) {
    usable_bytes_ = backend_.free_bytes();
    if (usable_bytes_) *usable_bytes_ += idle_bytes_ + lent_bytes_;
    measured_at_ = now;
  }
  return usable_bytes_ ? std::optional(std::max<i64>(*usable_bytes_ - lent_bytes_, 0)) : std::nullopt;
}

void MemoryPool::forget_all() {
  const std::scoped_lock lock(mutex_);
  idle_.clear();
  idle_bytes_ = lent_bytes_ = 0;
  measured_at_.reset();
  ++generation_;
}

MemoryPool::Block MemoryPool::lend(void* buffer, i64 bytes) {
  std::unique_lock lock(mutex_);
  lent_bytes_ += bytes;
  const auto deleter = [this, bytes, generation = generation_](void* lent) {
    give_back(lent, bytes, generation);
  };
  lock.unlock();
  return {{buffer, deleter}, bytes};
}

void MemoryPool::give_back(void* buffer, i64 bytes, i64 generation) noexcept {
  if (is_forked_child()) return;  // the parent still owns it
  const std::scoped_lock lock(mutex_);
  if (generation != generation_) return;
  lent_bytes_ -= bytes;
  ++returns_;
  if (bytes > idle_limit_) {
    backend_.release(buffer);
    return;
  }
  idle_.emplace(bytes, Idle{buffer, returns_});
  idle_bytes_ += bytes;
  shrink(idle_limit_, most_idle_blocks);
}

bool MemoryPool::has_lent() {
  const std::scoped_lock lock(mutex_);
  return lent_bytes_ > 0;
}

void MemoryPool::release_idle() {
  const std::scoped_lock lock(mutex_);
  shrink(0, 0);
}

void MemoryPool::shrink(i64 byte_limit, std::size_t block_limit) noexcept {
  while (idle_bytes_ > byte_limit || idle_.size() > block_limit) {
    const auto oldest = std::min_element(idle_.begin(), idle_.end(), [](const auto& a, const auto& b) {
      return a.second.returned_at < b.second.returned_at;
    });
    backend_.release(oldest->second.buffer);
    idle_bytes_ -= oldest->first;
    idle_.erase(oldest);
  }
}

}  // namespace voxpace::gpu
