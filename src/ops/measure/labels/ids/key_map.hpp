#pragma once

#include <tsl/robin_map.h>

#include <algorithm>
#include <bit>
#include <span>
#include <vector>

#include "core/numbers.hpp"

namespace voxpace::labels_detail {

/// Maps keys to numbers that are not negative. It sits in the CPU's inner loops, so small keys index a plain
/// table, which grows to the largest of them.
class KeyMap {
 public:
  /// What counts as a small key in work of so many elements, beside which the table is cheap.
  static u64 small_keys_for(i64 elements) {
    return static_cast<u64>(std::clamp<i64>(elements, 1 << 16, 1 << 22));
  }

  KeyMap() = default;
  explicit KeyMap(u64 small_keys) : small_keys_(small_keys) {}

  /// The number of a key, which becomes `number` if the key is new.
  i32 insert(u64 key, i32 number) {
    if (key < small_keys_) {
      if (key >= small_.size()) small_.resize(std::min(std::bit_ceil(key + 1), small_keys_), absent);
      if (small_[key] != absent) return small_[key];
      small_[key] = number;
    } else {
      if (const auto found = large_.find(key); found != large_.end()) return found->second;
      // A collision costs a mispredicted branch, so a table that fits the cache is kept emptier.
      large_.max_load_factor(large_.size() < 1 << 13 ? 0.25F : 0.5F);
      large_.emplace(key, number);
    }
    keys_.push_back(key);
    return number;
  }

  /// Numbers keys from 0 in order of arrival.
  i32 insert(u64 key) { return insert(key, static_cast<i32>(keys_.size())); }

  /// The same for many.
  void insert_all(std::span<const u64> keys, i32* numbers) {
    std::span<const i32> small = small_;
    for (const u64 key : keys) {
      if (key < small.size() && small[key] != absent) {
        *numbers++ = small[key];
      } else {
        *numbers++ = insert(key);
        small = small_;
      }
    }
  }

  /// The number of a key. One that is missing, as the labels were changed during the call, gets 0.
  i32 at(u64 key) const {
    if (key < small_.size()) return std::max(small_[key], 0);
    const auto found = large_.find(key);
    return found != large_.end() ? found->second : 0;
  }

  /// In order of arrival.
  std::span<const u64> keys() const { return keys_; }

  /// Keeps the room.
  void clear() {
    for (const u64 key : keys_) {
      if (key < small_keys_) small_[key] = absent;
    }
    large_.clear();
    keys_.clear();
  }

 private:
  static constexpr i32 absent = -1;

  /// Fibonacci hashing: the bucket is the top bits of a product, so consecutive ids hardly ever collide.
  struct Hash {
    std::size_t operator()(u64 key) const { return (key ^ key >> 32) * 0x9e3779b97f4a7c15; }
  };
  struct TopBits : tsl::rh::power_of_two_growth_policy<2> {
    using power_of_two_growth_policy::power_of_two_growth_policy;
    // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): that is how a policy is changed
    std::size_t bucket_for_hash(std::size_t hash) const noexcept { return hash >> shift & m_mask; }
    int shift = std::countl_zero(m_mask | 1);
  };

  u64 small_keys_ = 1 << 20;
  std::vector<i32> small_;
  tsl::robin_map<u64, i32, Hash, std::equal_to<>, std::allocator<std::pair<u64, i32>>, false, TopBits> large_;
  std::vector<u64> keys_;
};

}  // namespace voxpace::labels_detail
