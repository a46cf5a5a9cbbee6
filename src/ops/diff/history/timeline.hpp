#pragma once

#include <deque>
#include <string>

#include "ops/diff/history/snapshot.hpp"
#include "ops/diff/history/stored_delta.hpp"
#include "ops/diff/patch_codec.hpp"
#include "voxpace/history.hpp"

namespace voxpace::diff_detail {

/// The steps of a history, and how far it has been undone.
class Timeline {
 public:
  struct Entry {
    std::string name;
    StoredDelta delta;

    Step describe() const { return {name, delta.count(), delta.nbytes(), delta.box()}; }
  };

  /// Throws ValueError for a limit that makes no sense.
  explicit Timeline(const HistoryOptions& limits = {});

  const std::deque<Entry>& entries() const { return entries_; }
  i64 position() const { return position_; }
  i64 nbytes() const { return nbytes_; }

  /// Adds a step in place of those that were undone, and drops the oldest to keep the limits.
  void add(Entry entry);

  /// The step that an undo (towards the old values) or a redo would take next; null if there is none.
  const Entry* next(Side towards) const;
  void advance(Side towards) { position_ += towards == Side::new_values ? 1 : -1; }

  /// A file has both sides of each step, so this replays them all on a copy of the snapshot.
  void write(Job& job, FileWriter& file, const Snapshot& snapshot) const;
  static Timeline read(Job& job, FileReader& file, const ArrayKind& kind);

 private:
  bool is_over_a_limit() const;

  HistoryOptions limits_;
  std::deque<Entry> entries_;
  i64 position_ = 0;
  i64 nbytes_ = 0;
};

}  // namespace voxpace::diff_detail
