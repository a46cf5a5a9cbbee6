#pragma once

#include <tsl/robin_map.h>

#include <algorithm>
#include <bit>
#include <span>
#include <vector>

#include "core/numbers.hpp"

namespace voxpace::labels_detail {

/// Maps keys to numbers that are not negative. It sits in the CPU's inner loops, so small keys skip the
/// hashing.
class KeyMap {
 public:
  /// The number of a key, which becomes `number` if the key is new.
  i32 insert(u64 key, i32 number) {
    if (key < small_.size() && small_[key] != absent) return small_[key];
    if (key < small_keys) {
      small_.resize(std::max<std::size_t>(small_.size(), key + 1), absent);
      small_[key] = number;
    } else {
      if (const auto found = large_.find(key); found != large_.end()) return found->second;
      large_.emplace(key, number);
    }
    keys_.push_back(key);
    return number;
  }

  /// Numbers keys from 0 in order of arrival.
  i32 insert(u64 key) { return insert(key, static_cast<i32>(keys_.size())); }

  /// The number of a key. One that is missing, as the labels were changed during the call, gets 0.
  i32 at(u64 key) const {
    if (key < small_.size()) return std::max(small_[key], 0);
    const auto found = large_.find(key);
    return found != large_.end() ? found->second : 0;
  }

  /// In order of arrival.
  std::span<const u64> keys() const { return keys_; }

 private:
  static constexpr u64 small_keys = 1 << 16;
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

  std::vector<i32> small_;
  tsl::robin_map<u64, i32, Hash, std::equal_to<>, std::allocator<std::pair<u64, i32>>, false, TopBits> large_;
  std::vector<u64> keys_;
};

}  // namespace voxpace::labels_detail
