#include "ops/diff/history/timeline.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "core/fail.hpp"
#include "ops/diff/dispatch.hpp"

namespace voxpace::diff_detail {
namespace {

void write_step(FileWriter& file, const Delta& delta, const View& before) {
  EditWriter edit(file, delta.dtype, delta.region, std::max<i64>(delta.count, 1));
  if (delta.count == 0) {
    // A file's step may only turn one true byte into another, but it cannot be empty.
    edit.add(0, before.bytes(), before.bytes());
    return;
  }
  cpu::list_changes(delta, before, [&](i64 position, const std::byte* old_value, const std::byte* new_value) {
    edit.add(position, old_value, new_value);
  });
}

}  // namespace

Timeline::Timeline(const HistoryOptions& limits) : limits_(limits) {
  if (limits.max_bytes && *limits.max_bytes < 1) {
    fail("max_bytes must be at least 1, but is {}", *limits.max_bytes);
  }
  if (limits.max_steps && *limits.max_steps < 1) {
    fail("max_steps must be at least 1, but is {}", *limits.max_steps);
  }
}

bool Timeline::is_over_a_limit() const {
  return (limits_.max_bytes && nbytes_ > *limits_.max_bytes) ||
         (limits_.max_steps && std::ssize(entries_) > *limits_.max_steps);
}

void Timeline::add(Entry entry) {
  for (; std::ssize(entries_) > position_; entries_.pop_back()) nbytes_ -= entries_.back().delta.nbytes();
  nbytes_ += entries_.emplace_back(std::move(entry)).delta.nbytes();
  for (; entries_.size() > 1 && is_over_a_limit(); entries_.pop_front()) {
    nbytes_ -= entries_.front().delta.nbytes();
  }
  position_ = std::ssize(entries_);
}

const Timeline::Entry* Timeline::next(Side towards) const {
  const i64 step = towards == Side::new_values ? position_ : position_ - 1;
  return step >= 0 && step < std::ssize(entries_) ? &entries_[step] : nullptr;
}

void Timeline::write(Job& job, FileWriter& file, const Snapshot& snapshot) const {
  file.number(limits_.max_bytes.value_or(0));
  file.number(limits_.max_steps.value_or(0));
  file.number(static_cast<u64>(entries_.size()));
  file.number(position_);
  if (entries_.empty()) return;

  Box touched = entries_.front().delta.box();
  for (const Entry& entry : entries_) touched = bounding_box(touched, entry.delta.box());
  const Array volume = snapshot.copy_to_host(job, touched);
  const auto on_host = [&](const Entry& entry) {
    return colocated(job, volume, entry.delta.decompress(job));
  };
  const auto take = [&](const Delta& delta) { cpu::apply_delta(job, delta, delta.region.of(volume)); };
  for (i64 step = position_ - 1; step >= 0; --step) take(on_host(entries_[step]));

  for (const Entry& entry : entries_) {
    file.number(static_cast<u64>(entry.name.size()));
    file.raw(std::as_bytes(std::span(entry.name)));
    const Delta delta = on_host(entry);
    write_step(file, delta, delta.region.of(volume));
    take(delta);
  }
}

Timeline Timeline::read(Job& job, FileReader& file, const ArrayKind& kind) {
  constexpr i64 any = std::numeric_limits<i64>::max();
  Timeline timeline;
  for (std::optional<i64>* limit : {&timeline.limits_.max_bytes, &timeline.limits_.max_steps}) {
    if (const i64 value = file.count("a limit", any); value > 0) *limit = value;
  }
  const i64 steps = file.count("its number of steps", any);
  timeline.position_ = file.count("its position", steps);
  while (std::ssize(timeline.entries_) < steps) {
    const Bytes name = file.raw(file.count("the length of a name", any));
    const PatchData patch = read_edit(file, kind);
    if (patch.totals.changes == 0) fail<FileError>("damaged: one of its steps changes nothing");
    Entry entry{{reinterpret_cast<const char*>(name.data()), name.size()},
                {job, cpu::to_delta(job, patch), 0}};
    timeline.nbytes_ += timeline.entries_.emplace_back(std::move(entry)).delta.nbytes();
  }
  return timeline;
}

}  // namespace voxpace::diff_detail
