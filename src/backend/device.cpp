#include "backend/device.hpp"

#include "backend/kernel_cache.hpp"
#include "core/fail.hpp"
#include "core/scope_exit.hpp"
#include "core/system/system.hpp"
#include "core/system/threads.hpp"
#include "core/system/utf8_path.hpp"
#include "kernels/prelude.hpp"
#include "storage/atomic_file.hpp"

namespace voxpace::gpu {
namespace {

// The pool may keep this share of the device's memory idle.
constexpr i64 idle_share_divisor = 4;

/// Everything below the API's dialect.
std::string portable_text(const Kernel& kernel) {
  return fmt::format("{}{}{}", kernel.defines(), kernels::prelude.text, kernel.source().text);
}

/// Leaves each variant that is used in VOXPACE_DUMP_KERNELS, for scripts/check_kernels.py.
void dump_if_asked(const Kernel& kernel) {
  const auto folder = environment("VOXPACE_DUMP_KERNELS");
  if (!folder) return;
  const std::string text = portable_text(kernel);
  const std::string name = fmt::format("{}-{:016x}.cl", kernel.name(), stable_hash(text));
  write_atomically(utf8_path(*folder) / name, {std::as_bytes(std::span(text))}, Sync::no);
}

}  // namespace

Device::Device(std::unique_ptr<Backend> backend)
    : backend_(std::move(backend)), pool_(*backend_, backend_->info().memory / idle_share_divisor) {}

void Device::recover_from_reset() {
  const std::scoped_lock lock(mutex_);
  if (!backend_->was_reset()) return;
  pool_.forget_all();
  idle_queues_.clear();
  idle_pinned_.clear();
  functions_.clear();
  programs_.clear();
  backend_->reopen();
}

Device::Function& Device::function(const Kernel& kernel) {
  const std::scoped_lock lock(mutex_);
  key_.assign(kernel.defines()).append(kernel.source().name).append(":").append(kernel.name());
  return functions_[key_];
}

void Device::compile(const Kernel& kernel, Function& function) {
  std::unique_lock lock(mutex_);
  Program& program = programs_[kernel.defines() + std::string(kernel.source().name)];
  lock.unlock();
  const std::scoped_lock compiling(program.mutex);
  if (function.handle != nullptr) return;

  // Each compiler takes a core, and a few hundred megabytes.
  lock.lock();
  compiler_ended_.wait(lock, [&] { return compilers_ < (info().is_gpu ? available_threads() : 1); });
  ++compilers_;
  lock.unlock();
  const ScopeExit leave([&] {
    const std::scoped_lock relocked(mutex_);
    --compilers_;
    compiler_ended_.notify_one();
  });
  dump_if_asked(kernel);
  if (program.handle == nullptr) program.handle = build_program(kernel);
  function.handle = backend_->function(program.handle, kernel.name(), kernel.group_size());
}

void* Device::build_program(const Kernel& kernel) {
  const std::string source = backend_->dialect() + portable_text(kernel);
  const auto cache = KernelCache::of_user();
  if (!cache) return backend_->compile(source, kernel.resident_items(), nullptr);

  const std::string key = backend_->compiler_identity() + "\n" + source;
  if (const auto cached = cache->find(key)) {
    if (void* program = backend_->load(*cached, kernel.resident_items())) return program;
  }
  std::string binary;
  void* program = backend_->compile(source, kernel.resident_items(), &binary);
  if (!binary.empty()) cache->store(key, binary);
  return program;
}

std::shared_ptr<Queue> Device::borrow_queue() {
  std::unique_ptr<Queue> queue;
  {
    const std::scoped_lock lock(mutex_);
    if (!idle_queues_.empty()) {
      queue = std::move(idle_queues_.back());
      idle_queues_.pop_back();
    }
  }
  if (!queue) queue = backend_->open_queue(nullptr);
  return {queue.release(), [this](Queue* returned) {
            const std::scoped_lock lock(mutex_);
            idle_queues_.emplace_back(returned);
          }};
}

std::shared_ptr<std::byte> Device::borrow_pinned(i64 bytes) {
  std::unique_lock lock(mutex_);
  const auto idle = idle_pinned_.extract(bytes);
  lock.unlock();
  return {idle ? idle.mapped() : backend_->allocate_pinned(bytes), [this, bytes](std::byte* returned) {
            const std::scoped_lock relocked(mutex_);
            idle_pinned_.emplace(bytes, returned);
          }};
}

}  // namespace voxpace::gpu
