#include "job/gpu_session.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/shape.hpp"
#include "gpu/registry.hpp"

namespace voxpace {
namespace {

constexpr Milliseconds budget_with_watchdog{4};
constexpr Milliseconds budget_without_watchdog{100};
constexpr i64 default_memory_percent = 90;
// Unused blocks up to this size are not worth a wait for the device.
constexpr i64 negligible_bytes = 1 * MiB;
// The smallest transfer, about 20 µs of a bus.
constexpr i64 transfer_wave_bytes = 256 * KiB;

double budget_seconds(const ContextOptions& options, const DeviceInfo& device) {
  const Milliseconds fallback =
      device.watchdog.value_or(true) ? budget_with_watchdog : budget_without_watchdog;
  return std::chrono::duration<double>(options.budget.value_or(fallback)).count();
}

std::shared_ptr<gpu::Queue> open_queue(gpu::Device& device, void* stream) {
  gpu::require_unforked();
  return stream != nullptr ? device.backend().open_queue(stream) : device.borrow_queue();
}

bool is_unused(const gpu::MemoryPool::Block& block) { return block.buffer.use_count() == 1; }

}  // namespace

GpuSession::GpuSession(gpu::Device& device, void* stream, const ContextOptions& options, Progress& progress)
    : device_(device),
      queue_(open_queue(device, stream)),
      pacer_(*queue_, budget_seconds(options, device.info()), device.info().compute_units, progress),
      memory_limit_(options.memory_limit.value_or(device.info().memory / 100 * default_memory_percent)) {}

GpuSession::~GpuSession() { pacer_.abandon(); }

void GpuSession::add_to(RunRecord& record) const {
  record.launches += pacer_.launches();
  const Milliseconds longest = std::chrono::duration<double>(pacer_.longest_seconds());
  record.longest_launch = std::max(record.longest_launch, longest);
  record.peak_device_bytes = std::max(record.peak_device_bytes, peak_bytes_);
}

Array GpuSession::allocate(DType dtype, const Dims& shape) {
  const i64 bytes = checked_product(element_count(shape), size_of(dtype));
  std::shared_ptr<void> buffer = take_block(std::max<i64>(bytes, 1));
  const View view(device_.backend().memory(), buffer.get(), dtype, shape);
  return {view, std::move(buffer)};
}

std::shared_ptr<void> GpuSession::take_block(i64 bytes) {
  // Our queue runs in order, so we may reuse at once what others could only reuse after a wait.
  i64 unused_bytes = 0;
  for (const auto& block : blocks_) {
    if (!is_unused(block)) continue;
    if (gpu::MemoryPool::suits(block.bytes, bytes)) return block.buffer;
    unused_bytes += block.bytes;
  }
  if (unused_bytes > std::max(negligible_bytes, held_bytes_ / 16) || bytes > memory_limit_ - held_bytes_) {
    pacer_.drain();
    std::erase_if(blocks_, is_unused);
    held_bytes_ = 0;
    for (const auto& block : blocks_) held_bytes_ += block.bytes;
  }
  if (bytes > memory_limit_ - held_bytes_) {
    fail<DeviceError>("this call needs {} bytes on {} beside the {} it holds, but memory_limit is {}", bytes,
                      device_.info().id, held_bytes_, memory_limit_);
  }
  blocks_.push_back(device_.pool().take(bytes, memory_limit_ - held_bytes_));
  held_bytes_ += blocks_.back().bytes;
  peak_bytes_ = std::max(peak_bytes_, held_bytes_);
  return blocks_.back().buffer;
}

void* GpuSession::unused_array(const View& view) {
  if (view.size() > 0) throw std::logic_error("a host array was passed to a kernel");
  return nullptr;
}

void GpuSession::run(const gpu::Kernel& kernel, const gpu::Pass& pass, std::span<gpu::Argument> arguments) {
  if (pass.tiles == 0) return;
  gpu::Device::Function& function = device_.function(kernel);
  pacer_.run(function.rate, pass, [&](i64 first_tile, i64 count) {
    arguments[0] = {&first_tile, sizeof(first_tile)};
    queue_->launch(function.handle, count, kernel.group_size(), arguments);
  });
}

void GpuSession::transfer(gpu::Rate& rate, i64 bytes, double share, FunctionRef<void(i64, i64)> send) {
  const i64 tile = ceil_div(transfer_wave_bytes, device_.info().compute_units * KiB) * KiB;
  pacer_.run(rate, {.tiles = ceil_div(bytes, tile), .share = share},
             [&](i64 first, i64 count) { send(first * tile, std::min(count * tile, bytes - first * tile)); });
}

void GpuSession::upload(const View& source, const View& target, double share) {
  transfer(device_.upload_rate(), source.nbytes(), share, [&](i64 start, i64 bytes) {
    queue_->upload(source.data() + start, target.base(), target.offset() + start, bytes);
  });
}

void GpuSession::download(const View& source, const View& target, double share) {
  try {
    transfer(device_.download_rate(), source.nbytes(), share, [&](i64 start, i64 bytes) {
      queue_->download(source.base(), source.offset() + start, target.data() + start, bytes);
    });
    pacer_.drain();
  } catch (...) {
    pacer_.abandon();  // the target may be freed next
    throw;
  }
}

}  // namespace voxpace
