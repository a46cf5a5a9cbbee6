// Transfers between the host and a device, which go through pinned memory.

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "core/axes.hpp"
#include "core/shape.hpp"
#include "core/system/threads.hpp"
#include "core/system/uncached_copy.hpp"
#include "runtime/paced_session.hpp"

namespace voxpace {
namespace {

// The smallest transfer, about 20 µs of a bus.
constexpr i64 transfer_wave_bytes = 256 * KiB;
constexpr i64 small_transfer_bytes = 1 * MiB;
constexpr i64 arena_bytes = 2 * small_transfer_bytes;
constexpr i64 arena_alignment = 256;
constexpr i64 chunk_bytes = 16 * MiB;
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

/// `all_bytes` are those of the whole transfer. The host will soon want a small one from its caches.
void unload(int most_threads, const std::byte* pinned, std::byte* target, i64 bytes, i64 all_bytes) {
  constexpr i64 cached_bytes = 32 * MiB;
  const auto copy = [&](auto... arguments) {
    if (all_bytes > cached_bytes) {
      copy_past_caches(arguments...);
    } else {
      std::memcpy(arguments...);
    }
  };
  copy_on_threads(most_threads, copy, target, View::host(reinterpret_cast<const u8*>(pinned), {bytes}), 0,
                  bytes);
}

}  // namespace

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
    unload(threads_, for_host_.memory.get() + source.offset(), target.data(), source.nbytes(),
           source.nbytes());
    return;
  }
  if (source.nbytes() <= small_transfer_bytes) {
    std::byte* const pinned = stage(source.nbytes());
    submit_bytes(device_->download_rate(), transfer_tile_bytes(), source.nbytes(), share,
                 [this, pinned, buffer = source.base(), offset = source.offset()](i64 start, i64 bytes) {
                   queue_->download(buffer, offset + start, pinned + start, bytes);
                 });
    wait();
    unload(threads_, pinned, target.data(), source.nbytes(), source.nbytes());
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
    if (older.bytes > 0)
      unload(threads_, older.pinned, target.data() + older.start, older.bytes, source.nbytes());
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
