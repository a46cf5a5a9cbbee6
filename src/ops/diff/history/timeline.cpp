#include "ops/diff/history/timeline.hpp"

#include <limits>
#include <utility>

#include "core/fail.hpp"

namespace voxpace::diff_detail {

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
  for (; std::ssize(entries_) > position_; entries_.pop_back()) nbytes_ -= entries_.back().patch.nbytes();
  nbytes_ += entries_.emplace_back(std::move(entry)).patch.nbytes();
  for (; entries_.size() > 1 && is_over_a_limit(); entries_.pop_front()) {
    nbytes_ -= entries_.front().patch.nbytes();
  }
  position_ = std::ssize(entries_);
}

const PatchData* Timeline::next(Side towards) const {
  const i64 step = towards == Side::new_values ? position_ : position_ - 1;
  return step >= 0 && step < std::ssize(entries_) ? &entries_[step].patch : nullptr;
}

void Timeline::write(FileWriter& file) const {
  file.number(limits_.max_bytes.value_or(0));
  file.number(limits_.max_steps.value_or(0));
  file.number(static_cast<u64>(entries_.size()));
  file.number(position_);
  for (const Entry& entry : entries_) {
    file.number(static_cast<u64>(entry.name.size()));
    file.raw(std::as_bytes(std::span(entry.name)));
    write_edit(file, entry.patch);
  }
}

Timeline Timeline::read(FileReader& file, const ArrayKind& kind) {
  constexpr i64 any = std::numeric_limits<i64>::max();
  Timeline timeline;
  for (std::optional<i64>* limit : {&timeline.limits_.max_bytes, &timeline.limits_.max_steps}) {
    if (const i64 value = file.count("a limit", any); value > 0) *limit = value;
  }
  const i64 steps = file.count("its number of steps", any);
  timeline.position_ = file.count("its position", steps);
  while (std::ssize(timeline.entries_) < steps) {
    const Bytes name = file.raw(file.count("the length of a name", any));
    PatchData patch = read_edit(file, kind);
    if (patch.totals.changes == 0) fail<FileError>("damaged: one of its steps changes nothing");
    timeline.nbytes_ += patch.nbytes();
    timeline.entries_.push_back(
        {{reinterpret_cast<const char*>(name.data()), name.size()}, std::move(patch)});
  }
  return timeline;
}

}  // namespace voxpace::diff_detail
