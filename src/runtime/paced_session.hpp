#pragma once

#include <algorithm>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <vector>

#include "backend/device.hpp"
#include "core/progress.hpp"
#include "runtime/backlog.hpp"
#include "runtime/gpu_session.hpp"
#include "runtime/launch_pacer.hpp"

namespace voxpace {

/// A queue, the pacer in front of it, and the memory that a call has taken.
class PacedSession final : public GpuSession {
 public:
  /// `stream` is the caller's, or null to use a queue of our own.
  PacedSession(std::shared_ptr<gpu::Device> device, void* stream, const ContextOptions& options,
               Progress& progress);
  /// Waits for the device, so that no memory is reused while a launch still works on it.
  ~PacedSession() override { close(); }

  i64 memory_limit() const override { return memory_limit_; }
  i64 available_bytes() const override;
  i64 parameter_bytes() const override { return device_->backend().parameter_bytes(); }
  RunRecord record() const override;
  void prepare(const gpu::Kernel& kernel) override;
  void try_out(FunctionRef<bool()> work) override;

  gpu::Device& device() const { return *device_; }
  void* stream() const { return queue_->native(); }
  gpu::LaunchPacer& pacer() { return pacer_; }

  Array allocate(DType dtype, const Dims& shape);
  /// See Job::allocate_for_host.
  Array allocate_for_host(DType dtype, const Dims& shape);

  /// Whether a host view is dense, or has rows long enough to be gathered on their way.
  static bool can_upload(const View& source);
  /// Both views are as long in bytes, and otherwise dense. The host one is no longer needed once these
  /// return.
  void upload(const View& source, const View& target, double share);
  void download(const View& source, const View& target, double share);
  bool has_made_large_transfers() const { return chunk_pair_ != nullptr; }
  /// Sets each byte of a view that has no gaps and no negative strides.
  void fill(const View& target, u8 byte, double share);

  /// Waits for all the work so far.
  void wait();
  /// The same, and for kernels that were prepared but never launched.
  void finish();
  /// The same, without throwing. On the way out of a call that has failed, nothing more is sent.
  void close() noexcept;

 private:
  using TrialRates = std::map<gpu::Rate*, gpu::Rate>;

  void run(const gpu::Kernel& kernel, const gpu::Pass& pass, std::span<gpu::Argument> arguments) override;
  /// Gives a pass to the pacer, now or when the backlog reaches it. So `send` holds no references.
  template <class Send>
  void submit(gpu::Rate& rate, const gpu::Pass& pass, const Send& send);
  /// Submits a pass of `send(first_byte, bytes)`.
  template <class Send>
  void submit_bytes(gpu::Rate& rate, i64 tile_bytes, i64 bytes, double share, const Send& send);
  void defer(std::function<void()> command);
  gpu::Rate& rate_to_use(gpu::Rate& shared);

  /// Pinned memory for a small transfer, which is good until the next wait.
  std::byte* stage(i64 bytes);
  i64 transfer_tile_bytes() const;
  /// Calls `prepare` and then `send` with each chunk's pinned buffer, first byte and length.
  using ChunkAction = FunctionRef<void(std::byte*, i64, i64)>;
  void transfer_in_chunks(gpu::Rate& rate, i64 bytes, double share, ChunkAction prepare, ChunkAction send);

  i64 recent_default_limit() const;
  std::shared_ptr<void> take_block(i64 bytes);
  gpu::MemoryPool::Block new_block(i64 bytes);
  void give_back_unused_blocks();

  std::shared_ptr<gpu::Device> device_;
  std::shared_ptr<gpu::Queue> queue_;
  Progress& progress_;
  // During try_out, a copy of each of the device's rates that has been used. Those of a trial that threw
  // stay, as launches in flight point at them.
  std::list<TrialRates> trials_;
  TrialRates* trial_ = nullptr;
  gpu::LaunchPacer pacer_;
  gpu::Backlog backlog_;
  int exceptions_ = std::uncaught_exceptions();
  bool has_default_limit_;
  i64 memory_limit_;
  int threads_;

  // Small transfers lie one after another in pinned memory, and so do the arrays for the host.
  struct Arena {
    std::shared_ptr<std::byte> memory;
    i64 used = 0;
  };
  Arena staged_;
  Arena for_host_;
  // Large ones go through two pinned buffers in turn, so that the host fills one while the device reads the
  // other.
  std::shared_ptr<std::byte> chunk_pair_;
  i64 chunks_sent_ = 0;

  // Held until the device is done, even once the arrays in them have gone.
  std::vector<gpu::MemoryPool::Block> blocks_;
  i64 held_bytes_ = 0;
  i64 needed_bytes_ = 0;  // the most that has been in use at once
  i64 peak_bytes_ = 0;
};

template <class Send>
void PacedSession::submit(gpu::Rate& rate, const gpu::Pass& pass, const Send& send) {
  const double begun = progress_.begin_work(pass.share);
  if (backlog_.is_empty()) {
    pacer_.run_begun(rate, pass, begun, send);
  } else {
    defer([this, &rate, pass, begun, send] { pacer_.run_begun(rate, pass, begun, send); });
  }
}

template <class Send>
void PacedSession::submit_bytes(gpu::Rate& rate, i64 tile_bytes, i64 bytes, double share, const Send& send) {
  submit(rate_to_use(rate), {.tiles = ceil_div(bytes, tile_bytes), .share = share},
         [=](i64 first, i64 count) {
           send(first * tile_bytes, std::min(count * tile_bytes, bytes - first * tile_bytes));
         });
}

}  // namespace voxpace
