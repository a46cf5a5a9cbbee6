#pragma once

#include <atomic>
#include <condition_variable>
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
    /// Null until it is compiled.
    std::atomic<void*> handle = nullptr;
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
  Rate& fill_rate() { return fill_rate_; }

  /// Drops whatever the caller has destroyed by resetting the device since the last call.
  void recover_from_reset();

  Function& function(const Kernel& kernel);
  /// Compiles the function's source, or loads it from the disk cache. Several threads may do so at once.
  void compile(const Kernel& kernel, Function& function);

  /// A queue of our own that nobody else is using. It comes back when the last copy of the pointer goes.
  std::shared_ptr<Queue> borrow_queue();

  /// Pinned host memory lent in the same way. It lasts as long as the device, so ask for few different sizes.
  std::shared_ptr<std::byte> borrow_pinned(i64 bytes);

 private:
  struct Program {
    std::mutex mutex;  // held while it compiles
    void* handle = nullptr;
  };

  void* build_program(const Kernel& kernel);

  std::unique_ptr<Backend> backend_;
  MemoryPool pool_;
  std::atomic<int> busy_calls_ = 0;
  Rate upload_rate_;
  Rate download_rate_;
  Rate fill_rate_;

  std::mutex mutex_;
  std::unordered_map<std::string, Function> functions_;
  std::vector<std::unique_ptr<Queue>> idle_queues_;
  std::unordered_multimap<i64, std::byte*> idle_pinned_;  // by size
  std::unordered_map<std::string, Program> programs_;
  std::string key_;  // kept, so that finding a function allocates nothing
  int compilers_ = 0;
  std::condition_variable compiler_ended_;
};

}  // namespace voxpace::gpu
