#include <algorithm>
#include <array>
#include <atomic>

#include "ops/segment/filter_labels/table.hpp"

namespace voxpace::filter_labels_detail {
namespace {

constexpr i64 task_samples = 128 * KiB;
constexpr auto relaxed = std::memory_order_relaxed;

/// Calls `visit(first, end)` for ranges that cover a count, in parallel.
void for_each_range(Job& job, i64 count, double share, FunctionRef<void(i64, i64)> visit) {
  job.parallel_for(ceil_div(count, task_samples), share, [&](i64 task, int) {
    visit(task * task_samples, std::min((task + 1) * task_samples, count));
  });
}

/// Where the samples that equal the one at `first` end.
template <class Bits>
i64 end_of_run(const Bits* labels, i64 first, i64 end) {
  constexpr i64 stride = 32 / sizeof(Bits);
  i64 at = first + 1;
  for (; at + stride <= end && labels[at] == labels[first]; at += stride) {
    Bits differences = 0;
    for (i64 i = 0; i < stride; ++i) differences |= labels[at + i] ^ labels[first];
    if (differences != 0) break;
  }
  while (at < end && labels[at] == labels[first]) ++at;
  return at;
}

/// Calls `visit(id, image, start, stop)` for each run of equal samples within one image.
template <class Bits, class Visit>
void for_each_run(const Box& box, i64 first, i64 end, const Visit& visit) {
  const Bits* const labels = box.labels.data<const Bits>();
  while (first < end) {
    const i64 image = box.images.offsets(first)[0];
    const i64 image_end = box.has_batch() ? std::min(round_up(first + 1, box.image_step), end) : end;
    while (first < image_end) {
      const i64 stop = end_of_run(labels, first, image_end);
      visit(id_of(box.ids, labels[first]), image, first, stop);
      first = stop;
    }
  }
}

u64 id_at(const Box& box, i64 position) {
  return visit_size(size_of(box.labels.dtype()), [&]<class Bits>(Bits) {
    return id_of(box.ids, box.labels.data<const Bits>()[position]);
  });
}

/// One task's use of a table. It remembers recent objects, and adds to their sizes only as it forgets them,
/// so that threads seldom meet at a large one.
class Slots {
 public:
  Slots(const Box& box, const ObjectTable& table)
      : box_(box), table_(table), sizes_(table.sizes.data<u32>()), owners_(table.owners.data<u32>()) {}

  struct Recent {
    u64 id = 0;
    i64 image = 0;
    u32 slot = NO_SLOT;
    u32 size = 0;
  };

  /// The object of the sample at `position`, which is not background.
  Recent& find(u64 id, i64 image, i64 position) {
    Recent& recent = recent_[(id + static_cast<u64>(image)) * 0x9e3779b97f4a7c15 >> (64 - recent_bits)];
    if (recent.id != id || recent.image != image) {
      flush(recent);
      recent = {id, image,
                table_.is_hashed ? hashed_slot(id, image, position) : own_slot(id, image, position)};
    }
    return recent;
  }

  /// Adds what is left to the sizes, and to the status.
  void finish() {
    for (const Recent& recent : recent_) flush(recent);
    u32* const status = table_.status.data<u32>();
    std::atomic_ref(status[STATUS_TAKEN]).fetch_add(taken_, relaxed);
    const std::atomic_ref needed(status[STATUS_NEEDED]);
    for (u32 seen = needed.load(relaxed);
         seen < needed_ && !needed.compare_exchange_weak(seen, needed_, relaxed);) {
    }
  }

 private:
  static constexpr int recent_bits = 10;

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
    return id_at(box_, owner - 1) == id && box_.images.offsets(owner - 1)[0] == image;
  }

  u32 fail_with(u64 needed) {
    needed_ = std::max(needed_, static_cast<u32>(std::min<u64>(needed, TABLE_FAILED)));
    return NO_SLOT;
  }

  u32 own_slot(u64 id, i64 image, i64 position) {
    if (id >= table_.slots) return fail_with(id);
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
  std::array<Recent, 1 << recent_bits> recent_{};
};

void measure(Job& job, const Box& box, const ObjectTable& table, double share) {
  for_each_range(job, box.labels.size(), share, [&](i64 first, i64 end) {
    if (std::atomic_ref(table.status.data<u32>()[STATUS_NEEDED]).load(relaxed) == TABLE_FAILED) return;
    Slots slots(box, table);
    visit_size(size_of(box.labels.dtype()), [&]<class Bits>(Bits) {
      for_each_run<Bits>(box, first, end, [&](u64 id, i64 image, i64 start, i64 stop) {
        if (id != 0) slots.find(id, image, start).size += static_cast<u32>(stop - start);
      });
    });
    slots.finish();
  });
}

void mark_faces(Job& job, const Box& box, const ObjectTable& table) {
  for (const Box::Face& face : box.faces) {
    for_each_range(job, face.positions.count(), 0, [&](i64 first, i64 end) {
      Slots slots(box, table);
      for (i64 index = first; index < end; ++index) {
        const i64 position = face.start + face.positions.offsets(index)[0];
        const u64 id = id_at(box, position);
        const u32 slot = id == 0 ? NO_SLOT : slots.find(id, box.images.offsets(position)[0], position).slot;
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
  for_each_range(job, out.size(), share, [&](i64 first, i64 end) {
    visit_size(size_of(out.dtype()), [&, last = u64{table.slots} - 1]<class Bits>(Bits) {
      const Bits* const labels = box.labels.data<const Bits>();
      std::transform(labels + first, labels + end, out.data<Bits>() + first, [new_ids, last](Bits id) {
        return static_cast<Bits>(new_ids[std::min<u64>(id, last)]);
      });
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
  for_each_range(job, out.size(), share, [&](i64 first, i64 end) {
    Slots slots(box, table);
    visit_size(size_of(out.dtype()), [&]<class Bits>(Bits) {
      Bits* const painted = out.data<Bits>();
      std::fill(painted + first, painted + end, 0);
      for_each_run<Bits>(box, first, end, [&](u64 id, i64 image, i64 start, i64 stop) {
        const u32 slot = id == 0 ? NO_SLOT : slots.find(id, image, start).slot;
        if (slot != NO_SLOT)
          std::fill(painted + start, painted + stop, new_ids.data<const Bits>()[places[slot]]);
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
