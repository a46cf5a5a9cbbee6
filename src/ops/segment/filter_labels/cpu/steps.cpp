#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <optional>
#include <utility>
#include <vector>

#include "ops/segment/filter_labels/table.hpp"
#include "primitives/bit_mask.hpp"

namespace voxpace::filter_labels_detail {
namespace {

constexpr i64 task_samples = 128 * KiB;
constexpr std::size_t cache_line_bytes = 64;
constexpr auto relaxed = std::memory_order_relaxed;

/// Calls `visit(first, end, worker)` for ranges that cover a count, in parallel.
void for_each_range(Job& job, i64 count, double share, FunctionRef<void(i64, i64, int)> visit) {
  job.parallel_for(ceil_div(count, task_samples), share, [&](i64 task, int worker) {
    visit(task * task_samples, std::min((task + 1) * task_samples, count), worker);
  });
}

/// Calls `visit(id, image, start, stop)` for each run of an object's samples.
template <class Bits, class Visit>
void for_each_run(const Box& box, i64 first, i64 end, const Visit& visit) {
  constexpr i64 word_bits = 64;
  constexpr i64 block_samples = 64 * word_bits;
  std::array<u8, block_samples> is_last;
  std::array<u64, block_samples / word_bits> words{};
  for (; first < end; first += block_samples) {
    // A bit for the last sample of each run, which spares the processor a guess at each sample.
    const Bits* const labels = box.labels.data<const Bits>() + first;
    const i64 count = std::min(block_samples, end - first);
    for (i64 i = 0; i < count - 1; ++i) is_last[i] = labels[i] != labels[i + 1] ? 1 : 0;
    is_last[count - 1] = 1;
    if (box.has_batch()) {
      for (i64 next = round_up(first + 1, box.image_step) - first; next < count; next += box.image_step)
        is_last[next - 1] |= labels[next - 1] != 0 ? 1 : 0;
    }
    pack_row(reinterpret_cast<const std::byte*>(is_last.data()), DType::uint8, 1, count, SetBits::nonzero,
             words.data());

    i64 start = 0;
    for (i64 word = 0; word * word_bits < count; ++word) {
      for (u64 left = words[word]; left != 0; left &= left - 1) {
        const i64 stop = word * word_bits + std::countr_zero(left) + 1;
        if (const u64 id = id_of(box.ids, labels[start]); id != 0)
          visit(id, box.image_at(first + start), first + start, first + stop);
        start = stop;
      }
    }
  }
}

/// Looks up each id in a table whose last entry stands for all greater ones.
template <class Bits>
void look_up(const Bits* labels, i64 count, std::span<const u32> new_ids, Bits* out) {
  constexpr i64 group = 32 / sizeof(Bits);
  const auto new_id_of = [=](Bits id) {
    return static_cast<Bits>(new_ids[std::min<u64>(id, new_ids.size() - 1)]);
  };
  i64 done = 0;
  for (; done + group <= count; done += group) {
    Bits any = 0;
    for (i64 i = 0; i < group; ++i) any |= labels[done + i];
    if (any == 0) {
      std::fill_n(out + done, group, 0);
    } else {
      std::transform(labels + done, labels + done + group, out + done, new_id_of);
    }
  }
  std::transform(labels + done, labels + count, out + done, new_id_of);
}

u64 id_at(const Box& box, i64 position) {
  return visit_size(size_of(box.labels.dtype()), [&]<class Bits>(Bits) {
    return id_of(box.ids, box.labels.data<const Bits>()[position]);
  });
}

/// One worker's use of a table. It remembers recent objects, and adds to their sizes only as it forgets them,
/// so that threads seldom meet at a large one.
class alignas(cache_line_bytes) Slots {
 public:
  Slots(const Box& box, const ObjectTable& table)
      : box_(box),
        table_(table),
        sizes_(table.sizes.data<u32>()),
        owners_(table.owners.data<u32>()),
        recent_(std::min(std::bit_ceil(table.slots), most_recent)) {}

  struct Recent {
    u64 id = 0;
    i64 image = 0;
    u32 slot = NO_SLOT;
    u32 size = 0;
  };

  /// The object of the sample at `position`, which is not background.
  Recent& find(u64 id, i64 image, i64 position) {
    Recent& recent =
        recent_[(id + static_cast<u64>(image)) * 0x9e3779b97f4a7c15 >> (64 - std::countr_zero(most_recent)) &
                (recent_.size() - 1)];
    if (recent.id != id || recent.image != image) {
      flush(recent);
      recent = {id, image,
                table_.is_hashed ? hashed_slot(id, image, position) : own_slot(id, image, position)};
    }
    return recent;
  }

  /// Adds what is left to the sizes.
  void finish() {
    for (const Recent& recent : recent_) flush(recent);
  }

  void update_status() {
    u32* const status = table_.status.data<u32>();
    std::atomic_ref(status[STATUS_TAKEN]).fetch_add(std::exchange(taken_, 0), relaxed);
    const std::atomic_ref needed(status[STATUS_NEEDED]);
    for (u32 seen = needed.load(relaxed);
         seen < needed_ && !needed.compare_exchange_weak(seen, needed_, relaxed);) {
    }
  }

 private:
  /// Enough for the objects that a long row crosses, which the next row meets again.
  static constexpr u32 most_recent = 4096;

  void flush(const Recent& recent) {
    if (recent.size > 0 && recent.slot != NO_SLOT)
      std::atomic_ref(sizes_[recent.slot]).fetch_add(recent.size, relaxed);
  }

  /// Whether the slot is this object's, or has just become so.
  bool claim(u32 slot, u64 id, i64 image, i64 position) {
    const std::atomic_ref word(owners_[slot]);
    u32 owner = word.load(relaxed);
    if (owner == 0 && word.compare_exchange_strong(owner, static_cast<u32>(position + 1), relaxed)) {
      ++taken_;
      return true;
    }
    return id_at(box_, owner - 1) == id && box_.image_at(owner - 1) == image;
  }

  u32 fail_with(u32 needed) {
    needed_ = std::max(needed_, needed);
    return NO_SLOT;
  }

  u32 own_slot(u64 id, i64 image, i64 position) {
    if (id >= table_.slots) return fail_with(needed_for(box_.ids, id));
    const auto slot = static_cast<u32>(id);
    return !box_.has_batch() || claim(slot, id, image, position) ? slot : fail_with(TABLE_FAILED);
  }

  u32 hashed_slot(u64 id, i64 image, i64 position) {
    const u64 hash = hash_of(id, image);
    for (u32 probe = 0; probe < MOST_PROBES && needed_ == 0; ++probe) {
      const u32 slot = probed_slot(hash, probe, table_.slots);
      if (claim(slot, id, image, position)) return slot;
    }
    return fail_with(TABLE_FAILED);
  }

  const Box& box_;
  const ObjectTable& table_;
  u32* sizes_;
  u32* owners_;
  u32 taken_ = 0;
  u32 needed_ = 0;
  std::vector<Recent> recent_;
};

/// Calls `visit(slots, first, end)` for ranges that cover a count, in parallel.
void with_slots(Job& job, const Box& box, const ObjectTable& table, i64 count, double share,
                FunctionRef<void(Slots&, i64, i64)> visit) {
  std::vector<std::optional<Slots>> workers(static_cast<std::size_t>(job.threads()));
  for_each_range(job, count, share, [&](i64 first, i64 end, int worker) {
    std::optional<Slots>& own = workers[worker];
    visit(own ? *own : own.emplace(box, table), first, end);
  });
  for (std::optional<Slots>& slots : workers) {
    if (slots) slots->finish();
  }
}

void measure(Job& job, const Box& box, const ObjectTable& table, double share) {
  with_slots(job, box, table, box.labels.size(), share, [&](Slots& slots, i64 first, i64 end) {
    if (std::atomic_ref(table.status.data<u32>()[STATUS_NEEDED]).load(relaxed) == TABLE_FAILED) return;
    visit_size(size_of(box.labels.dtype()), [&]<class Bits>(Bits) {
      for_each_run<Bits>(box, first, end, [&](u64 id, i64 image, i64 start, i64 stop) {
        slots.find(id, image, start).size += static_cast<u32>(stop - start);
      });
    });
    slots.update_status();
  });
}

void mark_faces(Job& job, const Box& box, const ObjectTable& table) {
  for (const Box::Face& face : box.faces) {
    with_slots(job, box, table, face.positions.count(), 0, [&](Slots& slots, i64 first, i64 end) {
      for (i64 index = first; index < end; ++index) {
        const i64 position = face.start + face.positions.offsets(index)[0];
        const u64 id = id_at(box, position);
        const u32 slot = id == 0 ? NO_SLOT : slots.find(id, box.image_at(position), position).slot;
        if (slot != NO_SLOT) std::atomic_ref(table.sizes.data<u32>()[slot]).fetch_or(TOUCHES_BORDER, relaxed);
      }
    });
  }
}

i64 paint_by_rule(Job& job, const Box& box, const ObjectTable& table, SizeRule rule, const View& out,
                  double share) {
  // Each size becomes a new id.
  u32* const new_ids = table.sizes.data<u32>();
  u32 count = 0;
  for (u32 id = 0; id < table.slots; ++id) {
    const u32 is_kept = stays(rule, new_ids[id]) ? 1 : 0;
    count += is_kept;
    new_ids[id] = is_kept * (rule.keeps_ids != 0 ? id : count);
  }
  for_each_range(job, out.size(), share, [&](i64 first, i64 end, int) {
    visit_size(size_of(out.dtype()), [&]<class Bits>(Bits) {
      look_up(box.labels.data<const Bits>() + first, end - first, {new_ids, table.slots},
              out.data<Bits>() + first);
    });
  });
  return count;
}

void list(Job& /*job*/, const Box& box, const ObjectTable& table, const View& listed) {
  u32 place = 0;
  for (u32 slot = 0; slot < table.slots && place < table.taken; ++slot) {
    const u32 owner = table.owners.data<u32>()[slot];
    if (owner == 0) continue;
    u32& size = table.sizes.data<u32>()[slot];
    listed.data<Listed>()[place] = {id_at(box, owner - 1), owner - 1, size};
    size = place++;
  }
}

void paint_listed(Job& job, const Box& box, const ObjectTable& table, const View& new_ids, const View& out,
                  double share) {
  const u32* const places = table.sizes.data<const u32>();
  with_slots(job, box, table, out.size(), share, [&](Slots& slots, i64 first, i64 end) {
    visit_size(size_of(out.dtype()), [&]<class Bits>(Bits) {
      Bits* const painted = out.data<Bits>();
      std::fill(painted + first, painted + end, 0);
      for_each_run<Bits>(box, first, end, [&](u64 id, i64 image, i64 start, i64 stop) {
        const u32 slot = slots.find(id, image, start).slot;
        if (slot != NO_SLOT)
          std::fill(painted + start, painted + stop,
                    static_cast<Bits>(new_ids.data<const u64>()[places[slot]]));
      });
    });
  });
}

}  // namespace

const Steps& cpu_steps() {
  static constexpr Steps steps{measure, mark_faces, paint_by_rule, list, paint_listed};
  return steps;
}

}  // namespace voxpace::filter_labels_detail
