#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "backend/backend.hpp"
#include "backend/kernel.hpp"
#include "backend/memory_pool.hpp"
#include "backend/rate.hpp"

namespace voxpace::gpu {

/// A back end with what all contexts share on it: memory, queues, compiled kernels and learnt rates.
class Device : public std::enable_shared_from_this<Device> {
 public:
  struct Function {
    void* handle = nullptr;
    Rate rate;
  };

  explicit Device(std::unique_ptr<Backend> backend);

  Backend& backend() { return *backend_; }
  const DeviceInfo& info() const { return backend_->info(); }
  MemoryPool& pool() { return pool_; }
  /// How many calls have launches in flight.
  std::atomic<int>& busy_calls() { return busy_calls_; }
  Rate& upload_rate() { return upload_rate_; }
  Rate& download_rate() { return download_rate_; }

  /// Drops whatever the caller has destroyed by resetting the device since the last call.
  void recover_from_reset();

  /// Compiles the kernel's source, or loads it from the disk cache, on first use.
  Function& function(const Kernel& kernel);

  /// A queue of our own that nobody else is using. It comes back when the last copy of the pointer goes.
  std::shared_ptr<Queue> borrow_queue();

  /// Pinned host memory lent in the same way. It lasts as long as the device, so ask for few different sizes.
  std::shared_ptr<std::byte> borrow_pinned(i64 bytes);

 private:
  void* program(const Kernel& kernel);

  std::unique_ptr<Backend> backend_;
  MemoryPool pool_;
  std::atomic<int> busy_calls_ = 0;
  Rate upload_rate_;
  Rate download_rate_;

  std::mutex mutex_;
  std::unordered_map<std::string, Function> functions_;
  std::vector<std::unique_ptr<Queue>> idle_queues_;
  std::unordered_multimap<i64, std::byte*> idle_pinned_;  // by size

  // Apart from mutex_, so that a compilation does not hold up kernels that are ready.
  std::mutex compile_mutex_;
  std::unordered_map<std::string, void*> programs_;
};

}  // namespace voxpace::gpu
