// Each tile is flooded by one task, which touches no other tile's costs. What it has to offer them is handed
// over between rounds.

#include <algorithm>
#include <atomic>
#include <bit>
#include <queue>

#include "ops/segment/watershed/landscape.hpp"

namespace voxpace::watershed_detail {
namespace {

using Level = u64;
using std::min;
#define FUNCTION inline
#include "ops/segment/watershed/cost.h"
#undef FUNCTION

/// A tile of 2^16 samples with four neighbours each takes a few milliseconds. More neighbours shrink it.
constexpr int tile_work_bits = 18;
constexpr i64 block_samples = i64{1} << 16;

struct Place {
  u32 tile = 0;
  /// The sides of its tile, and of the array, that a sample lies on.
  u32 tile_sides = 0;
  u32 array_sides = 0;
};

Place place_of(const Tiling& tiling, u32 index) {
  const Grid& grid = tiling.grid;
  Place place;
  for (int axis = 0; axis < tiling.rank; ++axis) {
    const u32 slower = axis + 1 < tiling.rank ? index / grid.extent[axis] : 0;
    const u32 at = index - slower * grid.extent[axis];
    const u32 last = (1U << grid.tile_bits[axis]) - 1;
    place.tile += (at >> grid.tile_bits[axis]) * grid.tile_stride[axis];
    place.tile_sides |= ((at & last) == 0 ? LOW_SIDE(axis) : 0) | ((at & last) == last ? HIGH_SIDE(axis) : 0);
    place.array_sides |= (at == 0 ? LOW_SIDE(axis) : 0) | (at + 1 == grid.extent[axis] ? HIGH_SIDE(axis) : 0);
    index = slower;
  }
  return place;
}

/// A sample, and a cost: its own in a queue, and its neighbour's in an offer.
struct Entry {
  Level level;
  u32 steps;
  u32 index;

  Cost cost() const { return {level, steps}; }
  friend bool operator>(const Entry& a, const Entry& b) { return is_cheaper(b.cost(), a.cost()); }
};

/// Has no branch, so that the compiler makes vectors of it.
template <class Bits, class Label>
void start_block(i64 count, const Bits* image, const u8* mask, const Label* markers, const Encoding& encoding,
                 u32* __restrict steps, Label* __restrict labels) {
  const auto magnitude = static_cast<Bits>(encoding.order.magnitude);
  const auto infinity = static_cast<Bits>(encoding.order.infinity);
  for (i64 i = 0; i < count; ++i) {
    const Label marker = markers[i];
    const bool is_number = static_cast<Bits>(image[i] & magnitude) <= infinity;
    const bool is_open = mask[i] != 0 && is_number;
    const u32 if_open = marker != 0 ? 0 : UNREACHED;
    steps[i] = is_open ? if_open : BLOCKED;
    labels[i] = is_open ? marker : 0;
  }
}

constexpr auto is_zero = [](u32 steps) { return steps == 0; };
constexpr auto is_reached = [](u32 steps) { return steps < UNREACHED; };

/// Visits the samples whose steps pass a test. Most runs of samples have none, and are passed over as one.
template <class Test, class Visit>
void for_each_where(const u32* steps, i64 first, i64 end, Test test, const Visit& visit) {
  constexpr i64 run = 32;
  for (; first < end; first += run) {
    const i64 last = min(end, first + run);
    u32 passing = 0;
    for (i64 i = first; i < last; ++i) passing += test(steps[i]) ? 1 : 0;
    for (i64 i = first; passing > 0 && i < last; ++i) {
      if (test(steps[i])) visit(static_cast<u32>(i));
    }
  }
}

/// `Bits` is the unsigned type of the image's size.
template <class Bits>
class Flood {
 public:
  Flood(Job& job, const Landscape& landscape, const Tiling& tiling)
      : job_(job),
        landscape_(landscape),
        tiling_(tiling),
        size_(landscape.image.size()),
        level_array_(job.allocate(dtype_of<Bits>, {size_})),
        step_array_(job.allocate(DType::uint32, {size_})),
        tiles_(tiling.tiles) {}

  void run() {
    visit_size(size_of(landscape_.out.dtype()), [&]<class Label>(Label) {
      seed(landscape_.markers.data<const Label>(), landscape_.out.data<Label>());
      relax();
      paint(landscape_.out.data<Label>());
    });
  }

 private:
  struct Tile {
    /// Samples whose costs have fallen, unknown to their neighbours, and the least of those costs.
    std::vector<u32> lowered;
    Cost least = no_way();
    std::vector<Entry> offers;
  };

  Cost cost_at(u32 index) const {
    return steps_[index] >= UNREACHED ? no_way() : Cost{levels_[index], steps_[index]};
  }

  /// Whether a way that ends beside a sample lowered its cost.
  bool offer(u32 index, Cost way) {
    if (steps_[index] == 0 || steps_[index] == BLOCKED) return false;
    const Cost cost = after_step(way, level_of(image_[index], &landscape_.encoding));
    if (!is_cheaper(cost, cost_at(index))) return false;
    levels_[index] = static_cast<Bits>(cost.level);
    steps_[index] = cost.steps;
    return true;
  }

  void note_lowered(u32 index) {
    const u32 id = place_of(tiling_, index).tile;
    Tile& tile = tiles_[id];
    if (tile.lowered.empty()) waiting_.push_back(id);
    tile.lowered.push_back(index);
    if (is_cheaper(cost_at(index), tile.least)) tile.least = cost_at(index);
  }

  /// Gives the markers their costs and their labels.
  template <class Label>
  void seed(const Label* markers, Label* labels) {
    const std::vector<u8> everywhere(landscape_.mask.size() > 0 ? 0 : block_samples, 1);
    std::vector<std::vector<u32>> found(ceil_div(size_, block_samples));
    job_.parallel_for(std::ssize(found), 0.15, [&](i64 block, int) {
      const i64 first = block * block_samples;
      const i64 count = min(block_samples, size_ - first);
      const u8* const mask =
          everywhere.empty() ? landscape_.mask.data<const u8>() + first : everywhere.data();
      start_block(count, image_ + first, mask, markers + first, landscape_.encoding, steps_ + first,
                  labels + first);
      for_each_where(steps_, first, first + count, is_zero, [&](u32 i) {
        levels_[i] = static_cast<Bits>(level_of(image_[i], &landscape_.encoding));
        found[block].push_back(i);
      });
    });
    for (const std::vector<u32>& block : found) {
      for (const u32 index : block) note_lowered(index);
      job_.progress().report();
    }
  }

  /// Dijkstra's method, except that a sample whose cost is final skips the queue.
  void flood_tile(Tile& tile) {
    std::vector<u32> finals;
    std::vector<u32> others;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
    const auto add = [&](u32 index) { (steps_[index] == 0 ? finals : others).push_back(index); };
    const auto spread = [&](u32 index) {
      const Cost cost = cost_at(index);
      const Place place = place_of(tiling_, index);
      for (const Neighbour& neighbour : tiling_.neighbours) {
        const u32 other = index + neighbour.step;
        if ((neighbour.sides & place.array_sides) != 0) continue;
        if ((neighbour.sides & place.tile_sides) != 0) {
          tile.offers.push_back({cost.level, cost.steps, other});
        } else if (offer(other, cost)) {
          add(other);
        }
      }
    };
    std::ranges::for_each(std::exchange(tile.lowered, {}), add);
    tile.least = no_way();
    while (true) {
      while (!finals.empty()) {
        const u32 index = finals.back();
        finals.pop_back();
        spread(index);
      }
      for (const u32 index : others) {
        if (steps_[index] != 0) queue.push({levels_[index], steps_[index], index});
      }
      others.clear();
      if (queue.empty()) return;
      const Entry next = queue.top();
      queue.pop();
      if (!is_cheaper(cost_at(next.index), next.cost())) spread(next.index);
    }
  }

  void relax() {
    const Progress::Stage stage(job_.progress(), 0.6);
    RoundShares shares;
    const auto is_costlier = [&](u32 a, u32 b) { return is_cheaper(tiles_[b].least, tiles_[a].least); };
    // After the first round the cheapest tiles go first, as they may undo the work of the others.
    for (i64 count = std::ssize(waiting_); !waiting_.empty();) {
      const auto first = waiting_.end() - min(count, std::ssize(waiting_));
      std::nth_element(waiting_.begin(), first, waiting_.end(), is_costlier);
      const std::vector<u32> chosen(first, waiting_.end());
      waiting_.erase(first, waiting_.end());
      job_.parallel_for(std::ssize(chosen), shares.next(),
                        [&](i64 i, int) { flood_tile(tiles_[chosen[i]]); });
      for (const u32 id : chosen) {
        for (const Entry& each : std::exchange(tiles_[id].offers, {})) {
          if (offer(each.index, each.cost())) note_lowered(each.index);
        }
        job_.progress().report();
      }
      count = std::max<i64>(2 * job_.threads(), std::ssize(waiting_) / 8);
    }
  }

  /// Follows cheapest neighbours to a sample that has its label, and gives that to all on the way. Threads
  /// whose ways meet write the same labels.
  template <class Label>
  void paint(Label* labels) const {
    const auto label_at = [=](u32 i) { return std::atomic_ref(labels[i]); };
    const i64 block_size = 4 * block_samples / std::max<i64>(std::ssize(tiling_.neighbours), 4);
    job_.parallel_for(ceil_div(size_, block_size), 0.25, [&](i64 block, int) {
      std::vector<u32> way;
      for_each_where(steps_, block * block_size, min(size_, (block + 1) * block_size), is_reached,
                     [&](u32 i) {
                       Label label = 0;
                       for (way.clear(); (label = label_at(i).load(std::memory_order_relaxed)) == 0;
                            i = cheapest_neighbour(i))
                         way.push_back(i);
                       for (const u32 each : way) label_at(each).store(label, std::memory_order_relaxed);
                     });
    });
  }

  u32 cheapest_neighbour(u32 index) const {
    const u32 array_sides = place_of(tiling_, index).array_sides;
    Cost least = no_way();
    u32 cheapest = NO_PARENT;
    for (const Neighbour& neighbour : tiling_.neighbours) {
      if ((neighbour.sides & array_sides) != 0) continue;
      const Cost cost = cost_at(index + neighbour.step);
      const bool wins = is_cheaper(cost, least);
      cheapest = wins ? index + neighbour.step : cheapest;
      least = wins ? cost : least;
    }
    return cheapest;
  }

  Job& job_;
  const Landscape& landscape_;
  const Tiling& tiling_;
  i64 size_;
  Array level_array_;
  Array step_array_;
  const Bits* image_ = landscape_.image.data<const Bits>();
  Bits* levels_ = level_array_.data<Bits>();
  u32* steps_ = step_array_.data<u32>();
  std::vector<Tile> tiles_;
  /// The tiles with lowered samples.
  std::vector<u32> waiting_;
};

}  // namespace

void flood_on_cpu(Job& job, const Landscape& landscape) {
  const auto neighbours = std::max<u64>(Tiling(landscape, 0).neighbours.size(), 4);
  const Tiling tiling(landscape, tile_work_bits + 1 - static_cast<int>(std::bit_width(neighbours)));
  visit_size(size_of(landscape.image.dtype()),
             [&]<class Bits>(Bits) { Flood<Bits>(job, landscape, tiling).run(); });
}

}  // namespace voxpace::watershed_detail
