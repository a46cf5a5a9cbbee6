#pragma once

// Selection networks: fixed lists of comparisons, which leave the median of their wires on the middle one.
//
// These are the classic ones, and each takes the samples of one window as a plain list. The separable
// networks of Adams (2021), which merge sorted parts that neighbouring windows share, and their descendants
// are left out on purpose: US patent 11,756,175 appears to cover them.

#include <algorithm>
#include <bit>
#include <vector>

#include "core/numbers.hpp"

namespace voxpace::median_detail {

/// Leaves the lesser of two wires on `low`, and the greater on `high`.
struct Comparator {
  u16 low;
  u16 high;
};
using Network = std::vector<Comparator>;

/// Parberry, "The pairwise sorting network" (1992). It is as long as Batcher's, but a median needs less of
/// it.
constexpr Network pairwise_sorting_network(int wires) {
  Network network;
  const auto add = [&](int low, int high) {
    network.push_back({static_cast<u16>(low), static_cast<u16>(high)});
  };
  const auto span = static_cast<int>(std::bit_ceil(static_cast<u32>(wires)));
  for (int bit = 1; bit < span; bit *= 2) {
    for (int wire = bit; wire < wires; ++wire) {
      if ((wire & bit) != 0) add(wire - bit, wire);
    }
  }
  for (int bit = span / 4; bit > 0; bit /= 2) {
    for (int reach = span / 2; reach > bit; reach /= 2) {
      for (int wire = reach; wire < wires; ++wire) {
        if ((wire & bit) == 0) add(wire - reach + bit, wire);
      }
    }
  }
  return network;
}

/// Leaves the median on wire `wires / 2`.
constexpr Network median_network(int wires) {
  // Paeth, "Median finding on a 3×3 grid" (1990), which is three comparators shorter.
  if (wires == 9) {
    return {{0, 1}, {1, 2}, {0, 1}, {3, 4}, {4, 5}, {3, 4}, {6, 7}, {7, 8}, {6, 7}, {0, 3},
            {3, 6}, {5, 8}, {2, 5}, {1, 4}, {4, 7}, {1, 4}, {2, 4}, {4, 6}, {2, 4}};
  }
  // Keep the comparators that lead to the middle wire, going back from the last.
  Network sorting = pairwise_sorting_network(wires);
  std::reverse(sorting.begin(), sorting.end());
  std::vector<u8> is_needed(wires, 0);
  is_needed[wires / 2] = 1;
  Network network;
  for (const Comparator each : sorting) {
    if (is_needed[each.low] == 0 && is_needed[each.high] == 0) continue;
    is_needed[each.low] = is_needed[each.high] = 1;
    network.push_back(each);
  }
  std::reverse(network.begin(), network.end());
  return network;
}

}  // namespace voxpace::median_detail
