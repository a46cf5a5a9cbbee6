#include "runtime/paced_session.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "backend/registry.hpp"
#include "core/axes.hpp"
#include "core/fail.hpp"
#include "core/shape.hpp"
#include "core/system/threads.hpp"
#include "core/system/uncached_copy.hpp"

namespace voxpace {
namespace {

constexpr Milliseconds budget_with_watchdog{4};
constexpr Milliseconds budget_without_watchdog{100};
constexpr i64 default_memory_percent = 90;
// How long a measurement of the device's free memory serves calls that allocate nothing new.
constexpr std::chrono::milliseconds free_memory_max_age{20};
// Unused blocks up to this size are not worth a wait for the device.
constexpr i64 negligible_bytes = 1 * MiB;
// The smallest transfer, about 20 µs of a bus.
constexpr i64 transfer_wave_bytes = 256 * KiB;
constexpr i64 small_transfer_bytes = 1 * MiB;
constexpr i64 arena_bytes = 2 * small_transfer_bytes;
constexpr i64 arena_alignment = 256;
constexpr i64 chunk_bytes = 16 * MiB;
constexpr i64 fill_tile_bytes = 16 * KiB;
// Shorter runs are gathered faster by the general copy.
constexpr i64 shortest_run_bytes = 1 * KiB;

/// A view in C order, as stretches of memory without gaps.
struct Runs {
  Axes starts;
  i64 bytes;
};

Runs runs_of(const View& view) {
  Runs runs{Axes(view.shape(), {view.strides()}).collapsed(), size_of(view.dtype())};
  if (Axes(runs.starts).take_fastest().stride[0] == runs.bytes)
    runs.bytes *= runs.starts.take_fastest().extent;
  return runs;
}

/// Copies some of the bytes that a host view has in C order.
template <class Copy>
void copy_on_threads(int most_threads, const Copy& copy, std::byte* target, const View& source, i64 start,
                     i64 bytes) {
  // Short tasks let the threads end together.
  constexpr i64 task_bytes = 64 * KiB;
  constexpr i64 least_bytes_per_thread = 256 * KiB;
  const auto threads = static_cast<int>(std::min<i64>(most_threads, ceil_div(bytes, least_bytes_per_thread)));
  if (threads <= 1 && source.is_dense()) {
    std::memcpy(target, source.bytes() + start, static_cast<std::size_t>(bytes));
    return;
  }
  const Runs runs = runs_of(source);
  const std::function<bool(double)> no_callback;
  Progress unwatched(no_callback);
  // Tasks in a row take different huge pages. Threads that meet in a new one would each clear it.
  constexpr i64 huge_page = 2 * MiB;
  const i64 pages = ceil_div(bytes, huge_page);
  const i64 tasks_per_page = ceil_div(std::min(bytes, huge_page), task_bytes);
  run_tasks(pages * tasks_per_page, threads, unwatched, 0, [&](i64 task, int) {
    const i64 first = task % pages * huge_page + task / pages * task_bytes;
    const i64 end = std::min(first + task_bytes, bytes);
    for (i64 done = first; done < end;) {
      const auto [run, within] = std::div(start + done, runs.bytes);
      const i64 length = std::min(runs.bytes - within, end - done);
      copy(target + done, source.bytes() + runs.starts.offsets(run)[0] + within,
           static_cast<std::size_t>(length));
      done += length;
    }
  });
}

void unload(int most_threads, const std::byte* pinned, std::byte* target, i64 bytes) {
  copy_on_threads(
      most_threads, [](auto... arguments) { std::memcpy(arguments...); }, target,
      View::host(reinterpret_cast<const u8*>(pinned), {bytes}), 0, bytes);
}

/// Some cores are left to the threads that wait on the device, or every copy would end with a straggler.
int copying_threads(const ContextOptions& options) {
  return std::min(usable_threads(options.threads), available_threads() - available_threads() / 4);
}

double budget_seconds(const ContextOptions& options, const DeviceInfo& device) {
  const Milliseconds fallback =
      device.watchdog.value_or(true) ? budget_with_watchdog : budget_without_watchdog;
  return std::chrono::duration<double>(options.budget.value_or(fallback)).count();
}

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

std::shared_ptr<gpu::Queue> open_queue(gpu::Device& device, void* stream) {
  gpu::require_unforked();
  device.recover_from_reset();
  return stream != nullptr ? device.backend().open_queue(stream) : device.borrow_queue();
}

bool is_unused(const gpu::MemoryPool::Block& block) { return block.buffer.use_count() == 1; }

/// A launch's arguments, with copies of their bytes.
class KeptArguments {
 public:
  explicit KeptArguments(std::span<const gpu::Argument> arguments) {
    for (const gpu::Argument& argument : arguments) {
      const auto* bytes = static_cast<const std::byte*>(argument.value);
      values_.emplace_back(bytes, bytes + argument.size);
    }
  }

  std::vector<gpu::Argument> list() const {
    std::vector<gpu::Argument> arguments;
    arguments.reserve(values_.size());
    for (const auto& value : values_) arguments.push_back({value.data(), value.size()});
    return arguments;
  }

 private:
  std::vector<std::vector<std::byte>> values_;
};

}  // namespace

PacedSession::PacedSession(std::shared_ptr<gpu::Device> device, void* stream, const ContextOptions& options,
                           Progress& progress)
    : device_(std::move(device)),
      queue_(open_queue(*device_, stream)),
      progress_(progress),
      pacer_(*queue_, budget_seconds(options, device_->info()), device_->info().compute_units,
             device_->busy_calls(), progress),
      has_default_limit_(!options.memory_limit),
      memory_limit_(options.memory_limit ? *options.memory_limit
                                         : default_memory_limit(*device_, free_memory_max_age, 0)),
      threads_(copying_threads(options)) {}

void PacedSession::wait() {
  backlog_.run();
  pacer_.drain();
  staged_.used = 0;
}

void PacedSession::finish() {
  wait();
  backlog_.await_all();
}

void PacedSession::close() noexcept {
  try {
    if (std::uncaught_exceptions() == exceptions_) backlog_.run();
  } catch (...) {  // NOLINT(bugprone-empty-catch): only finish() reports failures
  }
  pacer_.abandon();
}

RunRecord PacedSession::record() const {
  return {.launches = pacer_.launches(),
          .longest_launch = std::chrono::duration<double>(pacer_.longest_seconds()),
          .peak_device_bytes = peak_bytes_};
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

Array PacedSession::allocate_for_host(DType dtype, const Dims& shape) {
  const i64 bytes = checked_product(element_count(shape), size_of(dtype));
  // The host reads only after a wait, and the queue runs in order, so what has been dropped is free at once.
  if (for_host_.memory.use_count() == 1) for_host_.used = 0;
  if (!device_->backend().maps_pinned() || bytes >= arena_bytes - for_host_.used)
    return allocate(dtype, shape);
  if (!for_host_.memory) for_host_.memory = device_->borrow_pinned(arena_bytes);
  const i64 start = std::exchange(for_host_.used, round_up(for_host_.used + bytes, arena_alignment));
  const View first(device_->backend().memory(), for_host_.memory.get(), dtype, shape);
  return {first.with_layout(dtype, shape, first.strides(), start), for_host_.memory};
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

void* GpuSession::unused_array(const View& view) {
  if (view.size() > 0) throw std::logic_error("a host array was passed to a kernel");
  return nullptr;
}

void PacedSession::try_out(FunctionRef<bool()> work) {
  trial_rates_.emplace();
  try {
    const bool has_worked = work();
    wait();
    if (has_worked) {
      for (const auto& [shared, copy] : *trial_rates_) shared->copy_from(copy);
    }
  } catch (...) {
    failed_trials_.push_back(*std::move(trial_rates_));
    trial_rates_.reset();
    throw;
  }
  trial_rates_.reset();
}

gpu::Rate& PacedSession::rate_to_use(gpu::Rate& shared) {
  if (!trial_rates_) return shared;
  const auto [entry, is_new] = trial_rates_->try_emplace(&shared);
  if (is_new) entry->second.copy_from(shared);
  return entry->second;
}

void PacedSession::prepare(const gpu::Kernel& kernel) {
  backlog_.compile(*device_, kernel, device_->function(kernel));
}

void PacedSession::defer(std::function<void()> command) {
  backlog_.add(std::move(command));
  // What overwrites an input must not be left for a time when a cancel counts again.
  if (progress_.is_committed()) backlog_.run();
}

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

void PacedSession::run(const gpu::Kernel& kernel, const gpu::Pass& pass, std::span<gpu::Argument> arguments) {
  if (pass.tiles == 0) return;
  gpu::Device::Function& function = device_->function(kernel);
  const auto launch = [this, &function, pass, group_size = kernel.group_size()](std::span<gpu::Argument> list,
                                                                                i64 first_tile, i64 count) {
    const gpu::Shuffle shuffle = pacer_.shuffle(pass, first_tile, count);
    list[0] = pass.order != gpu::Order::in_turn ? gpu::Argument{&shuffle, sizeof(shuffle)}
                                                : gpu::Argument{&first_tile, sizeof(first_tile)};
    queue_->launch(function.handle, count, group_size, list);
  };
  gpu::Rate& rate = rate_to_use(function.rate);
  if (function.handle != nullptr && backlog_.is_empty()) {
    pacer_.run_begun(rate, pass, progress_.begin_work(pass.share),
                     [&](i64 first_tile, i64 count) { launch(arguments, first_tile, count); });
    return;
  }
  backlog_.compile(*device_, kernel, function);
  backlog_.add([this, &function] { backlog_.await(function); });
  submit(rate, pass, [launch, kept = KeptArguments(arguments)](i64 first_tile, i64 count) {
    std::vector<gpu::Argument> list = kept.list();
    launch(list, first_tile, count);
  });
}

void PacedSession::fill(const View& target, u8 byte, double share) {
  submit_bytes(device_->fill_rate(), fill_tile_bytes, target.nbytes(), share,
               [this, buffer = target.base(), offset = target.offset(), byte](i64 start, i64 bytes) {
                 queue_->fill(buffer, offset + start, bytes, byte);
               });
}

bool PacedSession::can_upload(const View& source) {
  return source.is_dense() || runs_of(source).bytes >= shortest_run_bytes;
}

std::byte* PacedSession::stage(i64 bytes) {
  if (!staged_.memory) staged_.memory = device_->borrow_pinned(arena_bytes);
  if (bytes > arena_bytes - staged_.used) wait();
  return staged_.memory.get() + std::exchange(staged_.used, round_up(staged_.used + bytes, arena_alignment));
}

i64 PacedSession::transfer_tile_bytes() const {
  return ceil_div(transfer_wave_bytes, device_->info().compute_units * KiB) * KiB;
}

void PacedSession::transfer_in_chunks(gpu::Rate& rate, i64 bytes, double share, ChunkAction prepare,
                                      ChunkAction send) {
  backlog_.run();
  if (!chunk_pair_) chunk_pair_ = device_->borrow_pinned(2 * chunk_bytes);
  const i64 tile = transfer_tile_bytes();
  const auto with_chunk = [&](ChunkAction action, i64 first, i64 count) {
    action(chunk_pair_.get() + chunks_sent_ % 2 * chunk_bytes, first * tile,
           std::min(count * tile, bytes - first * tile));
  };
  pacer_.run(
      rate, {.tiles = ceil_div(bytes, tile), .share = share, .max_tiles = chunk_bytes / tile},
      [&](i64 first, i64 count) {
        with_chunk(send, first, count);
        ++chunks_sent_;
      },
      [&](i64 first, i64 count) { with_chunk(prepare, first, count); });
}

void PacedSession::upload(const View& source, const View& target, double share) {
  if (source.nbytes() <= small_transfer_bytes) {
    std::byte* const pinned = stage(source.nbytes());
    copy_on_threads(threads_, copy_past_caches, pinned, source, 0, source.nbytes());
    submit_bytes(device_->upload_rate(), transfer_tile_bytes(), source.nbytes(), share,
                 [this, pinned, buffer = target.base(), offset = target.offset()](i64 start, i64 bytes) {
                   queue_->upload(pinned + start, buffer, offset + start, bytes);
                 });
    return;
  }
  transfer_in_chunks(
      device_->upload_rate(), source.nbytes(), share,
      [&](std::byte* pinned, i64 start, i64 bytes) {
        copy_on_threads(threads_, copy_past_caches, pinned, source, start, bytes);
      },
      [&](std::byte* pinned, i64 start, i64 bytes) {
        queue_->upload(pinned, target.base(), target.offset() + start, bytes);
      });
}

void PacedSession::download(const View& source, const View& target, double share) {
  if (for_host_.memory && source.base() == for_host_.memory.get()) {
    progress_.advance(share);
    wait();
    unload(threads_, for_host_.memory.get() + source.offset(), target.data(), source.nbytes());
    return;
  }
  if (source.nbytes() <= small_transfer_bytes) {
    std::byte* const pinned = stage(source.nbytes());
    submit_bytes(device_->download_rate(), transfer_tile_bytes(), source.nbytes(), share,
                 [this, pinned, buffer = source.base(), offset = source.offset()](i64 start, i64 bytes) {
                   queue_->download(buffer, offset + start, pinned + start, bytes);
                 });
    wait();
    unload(threads_, pinned, target.data(), source.nbytes());
    return;
  }

  struct Chunk {
    const std::byte* pinned = nullptr;
    i64 start = 0;
    i64 bytes = 0;
  };
  Chunk older;
  Chunk newer;
  const auto unload_older = [&](const Chunk& next) {
    if (older.bytes > 0) unload(threads_, older.pinned, target.data() + older.start, older.bytes);
    older = std::exchange(newer, next);
  };
  transfer_in_chunks(
      device_->download_rate(), source.nbytes(), share,
      [&](std::byte* pinned, i64 start, i64 bytes) { unload_older({pinned, start, bytes}); },
      [&](std::byte* pinned, i64 start, i64 bytes) {
        queue_->download(source.base(), source.offset() + start, pinned, bytes);
      });
  wait();
  unload_older({});
  unload_older({});
}

}  // namespace voxpace
