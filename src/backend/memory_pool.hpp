#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "backend/backend.hpp"

namespace voxpace::gpu {

/// Keeps freed device buffers for reuse: a driver's allocation costs more than most of our calls.
class MemoryPool {
 public:
  using Clock = std::chrono::steady_clock;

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

  /// An idle block of `bytes` to `most_bytes`, if there is one.
  std::optional<Block> reuse(i64 bytes, i64 most_bytes);
  /// A new block. Throws OutOfMemory if the device is full even without the idle ones.
  Block allocate(i64 bytes);

  /// The device's free memory and the idle blocks together, if the driver can tell. Asking it takes as long
  /// as a small call, so an answer serves until it is `max_age` old.
  std::optional<i64> free_or_idle_bytes(Clock::duration max_age);

  /// After a reset of the device: no block that exists now is ever reused or released.
  void forget_all();
  void release_idle();
  /// Whether any block has yet to come back.
  bool has_lent();

 private:
  struct Idle {
    void* buffer;
    i64 returned_at;
  };

  void give_back(void* buffer, i64 bytes, i64 generation) noexcept;
  Block lend(void* buffer, i64 bytes);
  void shrink(i64 byte_limit, std::size_t block_limit) noexcept;

  Backend& backend_;
  i64 idle_limit_;
  std::mutex mutex_;
  std::multimap<i64, Idle> idle_;  // by size
  i64 idle_bytes_ = 0;
  i64 lent_bytes_ = 0;
  i64 returns_ = 0;
  i64 generation_ = 0;  // counts the resets
  // The free, idle and lent bytes together, which only other users of the device can change.
  std::optional<i64> usable_bytes_;
  std::optional<Clock::time_point> measured_at_;
};

}  // namespace voxpace::gpu
