#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "backend/backend.hpp"

namespace voxpace::gpu {

/// Keeps freed device buffers for reuse: a driver's allocation costs more than most of our calls.
class MemoryPool {
 public:
  struct Block {
    /// Returns to the pool when the last copy goes, by which time the device must be done with it.
    std::shared_ptr<void> buffer;
    i64 bytes = 0;
  };

  /// Keeps at most `idle_limit` bytes that nobody uses. The pool must outlive its blocks.
  MemoryPool(Backend& backend, i64 idle_limit) : backend_(backend), idle_limit_(idle_limit) {}
  MemoryPool(const MemoryPool&) = delete;
  MemoryPool& operator=(const MemoryPool&) = delete;
  ~MemoryPool() { release_idle(); }

  /// Whether a block of `capacity` bytes serves a request without wasting much.
  static bool suits(i64 capacity, i64 bytes) { return capacity >= bytes && capacity - bytes <= bytes / 8; }

  /// A block of `bytes` to `most_bytes`. Throws OutOfMemory if the device is full even without the idle ones.
  Block take(i64 bytes, i64 most_bytes);
  void release_idle();
  /// Whether any block has yet to come back.
  bool has_lent();

 private:
  struct Idle {
    void* buffer;
    i64 returned_at;
  };

  Block lend(void* buffer, i64 bytes);
  void give_back(void* buffer, i64 bytes) noexcept;
  void shrink(i64 byte_limit, std::size_t block_limit) noexcept;

  Backend& backend_;
  i64 idle_limit_;
  std::mutex mutex_;
  std::multimap<i64, Idle> idle_;  // by size
  i64 idle_bytes_ = 0;
  i64 loans_ = 0;
  i64 returns_ = 0;
};

}  // namespace voxpace::gpu
