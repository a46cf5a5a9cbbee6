#include "backend/memory_pool.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/system.hpp"

namespace voxpace::gpu {
namespace {

constexpr std::size_t most_idle_blocks = 256;

}  // namespace

MemoryPool::Block MemoryPool::take(i64 bytes, i64 most_bytes) {
  std::unique_lock lock(mutex_);
  const auto found = idle_.lower_bound(bytes);
  if (found != idle_.end() && suits(found->first, bytes) && found->first <= most_bytes) {
    const auto node = idle_.extract(found);
    idle_bytes_ -= node.key();
    lock.unlock();
    return lend(node.mapped().buffer, node.key());
  }
  lock.unlock();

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

MemoryPool::Block MemoryPool::lend(void* buffer, i64 bytes) {
  {
    const std::scoped_lock lock(mutex_);
    ++loans_;
  }
  return {{buffer, [this, bytes](void* returned) { give_back(returned, bytes); }}, bytes};
}

void MemoryPool::give_back(void* buffer, i64 bytes) noexcept {
  if (is_forked_child()) return;  // the parent still owns it
  const std::scoped_lock lock(mutex_);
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
  return loans_ > returns_;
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
