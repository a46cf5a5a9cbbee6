#pragma once

#include <algorithm>
#include <vector>

#include "core/numbers.hpp"

namespace voxpace::distance_detail {

/// The best keys along one line, in linear time. Each key, moved along the line, is a parabola, and this is
/// their lower envelope (Felzenszwalb and Huttenlocher, 2012). Add the keys in order, and then ask in order.
template <class Keys>
class Envelope {
 public:
  using Key = Keys::Key;

  void clear() {
    parabolas_.clear();
    current_ = 0;
  }

  void add(const Keys& keys, Key key, i64 place, i64 length) {
    i64 start = 0;
    while (!parabolas_.empty()) {
      const Parabola& last = parabolas_.back();
      const i64 crossing = keys.crossing(last.key, last.place, key, place);
      if (crossing > last.start) {
        start = crossing;
        break;
      }
      parabolas_.pop_back();
    }
    if (start < length) parabolas_.push_back({key, place, start});
  }

  /// Writes the best keys from `first` up to `end`, `step` elements apart.
  void write(const Keys keys, i64 first, i64 end, Key* best, i64 step) {
    if (parabolas_.empty()) parabolas_.push_back({keys.no_site(), 0, 0});
    for (i64 x = first;; ++current_) {
      const Parabola lowest = parabolas_[current_];
      const i64 next = current_ + 1 < parabolas_.size() ? parabolas_[current_ + 1].start : end;
      for (; x < std::min(next, end); ++x, best += step) *best = keys.moved(lowest.key, x - lowest.place);
      if (x == end) return;
    }
  }

 private:
  struct Parabola {
    Key key;
    i64 place;
    /// It is the lowest from here until the next one starts.
    i64 start;
  };

  std::vector<Parabola> parabolas_;
  std::size_t current_ = 0;
};

}  // namespace voxpace::distance_detail
