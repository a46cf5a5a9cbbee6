#pragma once

#include <span>
#include <vector>

#include "core/numbers.hpp"

namespace voxpace::labels_detail {

/// A hash table from keys to numbers that are not negative. It sits in the CPU's inner loops, where
/// std::unordered_map's division and chain of pointers would cost more than the work itself.
class KeyMap {
 public:
  /// The number of a key, which becomes `number` if the key is new.
  i32 insert(u64 key, i32 number) {
    Slot& slot = slots_[position_of(key)];
    if (slot.number != vacant) return slot.number;
    slot = {key, number};
    keys_.push_back(key);
    if (keys_.size() > slots_.size() / least_slots_per_key) grow();
    return number;
  }

  /// Numbers keys from 0 in order of arrival.
  i32 insert(u64 key) { return insert(key, static_cast<i32>(keys_.size())); }

  /// The number of a key that has been inserted.
  i32 at(u64 key) const { return slots_[position_of(key)].number; }

  /// In order of arrival.
  std::span<const u64> keys() const { return keys_; }

 private:
  static constexpr i32 vacant = -1;
  static constexpr std::size_t least_slots_per_key = 2;

  struct Slot {
    u64 key = 0;
    i32 number = vacant;
  };

  /// Where a key is, or else where it would go.
  std::size_t position_of(u64 key) const {
    constexpr u64 golden_ratio = 0x9e3779b97f4a7c15;
    std::size_t position = (key ^ key >> 32) * golden_ratio >> (64 - bits_);
    while (slots_[position].key != key && slots_[position].number != vacant)
      position = (position + 1) & (slots_.size() - 1);
    return position;
  }

  void grow() {
    std::vector<Slot> old(std::size_t{1} << ++bits_);
    old.swap(slots_);
    for (const Slot& slot : old) {
      if (slot.number != vacant) slots_[position_of(slot.key)] = slot;
    }
  }

  int bits_ = 8;
  std::vector<Slot> slots_ = std::vector<Slot>(std::size_t{1} << bits_);
  std::vector<u64> keys_;
};

}  // namespace voxpace::labels_detail
