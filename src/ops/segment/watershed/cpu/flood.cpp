// Each tile is flooded by one task, which touches no other tile's costs. What it has to offer them is handed
// over between rounds. Which way a comparison of levels goes cannot be foreseen, so the inner loops make
// lists where they could branch.

#include <hwy/cache_control.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <utility>
#include <vector>

#include "core/axes.hpp"
#include "ops/segment/watershed/cpu/nodes.hpp"

namespace voxpace::watershed_detail {
namespace {

using std::max;
using std::min;

/// A tile of 2^16 samples with four neighbours each takes a few milliseconds. More neighbours shrink it.
constexpr int tile_work_bits = 18;
/// So many offers are made before any is taken.
constexpr i64 batch_offers = 512;
/// These are likely to flood much of their tile.
constexpr std::size_t many_sources = 8;

// These two have no branch.

template <class T>
T either(bool condition, T if_true, T if_false) {
  return if_false ^ ((if_true ^ if_false) & (T{0} - T{condition}));
}

int one_if_both(bool a, bool b) { return int{a} & int{b}; }

/// Reads the samples of any type as unsigned numbers.
class SampleBits {
 public:
  explicit SampleBits(const View& dense)
      : data_(dense.bytes()), bytes_(dense.nbytes()), size_(size_of(dense.dtype())) {}

  u64 operator[](u32 index) const {
    return visit_size(size_,
                      [&]<class Bits>(Bits) { return u64{reinterpret_cast<const Bits*>(data_)[index]}; });
  }
  void prefetch(i64 index) const { hwy::Prefetch(data_ + min(index * size_, bytes_)); }

 private:
  const std::byte* data_;
  i64 bytes_;
  i64 size_;
};

template <class T>
class List {
 public:
  bool is_empty() const { return size_ == 0; }
  /// Returns the end, from which up to `more` items may be written before end_at().
  T* open(std::size_t more) {
    if (size_ + more > items_.size()) items_.resize(2 * (size_ + more));
    return items_.data() + size_;
  }
  void end_at(const T* end) { size_ = end - items_.data(); }
  /// The last items, which stay until more are added.
  std::span<const T> take(std::size_t most = -1) {
    const std::size_t count = std::min(most, size_);
    size_ -= count;
    return {items_.data() + size_, count};
  }

 private:
  std::vector<T> items_;
  std::size_t size_ = 0;
};

/// `Level` is an unsigned type that holds the image's bits.
template <class Level>
class Flood {
 public:
  Flood(Job& job, const Landscape& landscape, const Tiling& tiling)
      : job_(job),
        landscape_(landscape),
        tiling_(tiling),
        nodes_(job, landscape, tiling, 0.05),
        cost_array_(job.allocate(DType::uint8, {nodes_.count(), sizeof(Cost)})),
        markers_(nodes_.blocks()),
        tiles_(tiling.tiles) {}

  void run() {
    levels_ = scratch<Level>();
    seed();
    relax();
    u32* const parents = scratch<u32>();
    find_parents(parents);
    cost_array_ = {};
    visit_size(size_of(landscape_.out.dtype()), [&]<class Label>(Label) { paint<Label>(parents); });
  }

 private:
#define FUNCTION static
#include "ops/segment/watershed/cost.h"
#undef FUNCTION

  /// A sample, and a cost: its own in a queue, and its neighbour's in an offer.
  struct Entry {
    Cost cost;
    u32 index;
    u32 node;
  };

  struct Tile {
    /// Samples whose costs have fallen, unknown to their neighbours, and the least of those costs.
    std::vector<u32> lowered;
    Cost least = no_way();
    std::vector<Entry> offers;
  };

  /// What one thread has yet to do in its tile.
  struct Front {
    List<Entry> offers;
    /// Samples that were lowered: those that spread their costs next, and the rest.
    List<Entry> sources;
    List<Entry> waiting;
  };

  /// A value for each node, node n's at n - 1. Until it is painted, the result usually has room for them.
  template <class T>
  T* scratch() {
    spare_ = {};
    if (std::cmp_greater_equal(size_of(landscape_.out.dtype()), sizeof(T))) return landscape_.out.data<T>();
    spare_ = job_.allocate(dtype_of<T>, {nodes_.count()});
    return spare_.data<T>();
  }

  void seed() {
    const SampleBits image(landscape_.image);
    const SampleBits markers(landscape_.markers);
    costs_[0] = {no_way().level, BLOCKED};
    job_.parallel_for(nodes_.blocks(), 0.15, [&](i64 block, int) {
      const Encoding encoding = landscape_.encoding;
      const i64 row = tiling_.grid.stride[1];
      nodes_.for_each(block, [&, image, markers](u32 index, u32 node) {
        // The next row is likely to have nodes in the same places.
        image.prefetch(index + row);
        markers.prefetch(index + row);
        const auto bits = static_cast<Level>(image[index]);
        levels_[node - 1] = level_of(bits, &encoding);
        costs_[node] = no_way();
        if (is_nan_bits(bits, &encoding.order)) {
          costs_[node] = costs_[0];
        } else if (markers[index] != 0) {
          costs_[node] = {levels_[node - 1], 0};
          markers_[block].push_back(index);
        }
      });
    });
    for (const std::vector<u32>& block : markers_) {
      for (const u32 index : block) note_lowered(index);
      job_.progress().report();
    }
  }

  void note_lowered(u32 index) {
    const u32 id = place_of(tiling_, index).tile;
    Tile& tile = tiles_[id];
    if (tile.lowered.empty()) waiting_.push_back(id);
    tile.lowered.push_back(index);
    if (const Cost cost = costs_[nodes_.of(index)]; is_cheaper(cost, tile.least)) tile.least = cost;
  }

  /// Returns whether the offer lowered its sample's cost.
  bool take(const Entry& offer) {
    Cost& cost = costs_[offer.node];
    const Cost offered = after_step(offer.cost, levels_[offer.node - 1]);
    const bool falls = is_cheaper(offered, cost);
    cost = {either(falls, offered.level, cost.level), either(falls, offered.steps, cost.steps)};
    return falls;
  }

  /// Offers the costs of some samples to their neighbours.
  void spread(std::span<const Entry> sources, Tile& tile, Front& front) {
    const std::span neighbours = tiling_.neighbours;
    Entry* next = front.offers.open(sources.size() * neighbours.size());
    for (const auto [cost, index, own_node] : sources) {
      const Place place = nodes_.is_on_side(index) ? place_of(tiling_, index) : Place{};
      for (const Neighbour& neighbour : neighbours) {
        if ((neighbour.sides & place.array_sides) != 0) continue;
        const u32 other = index + neighbour.step;
        const u32 node = nodes_.of(other);
        *next = {cost, other, node};
        if ((neighbour.sides & place.tile_sides) == 0) {
          next += can_fall(costs_[node]) ? 1 : 0;
        } else if (node != 0) {
          tile.offers.push_back(*next);
        }
      }
    }
    front.offers.end_at(next);

    const std::span offers = front.offers.take();
    Entry* next_final = front.sources.open(offers.size());
    Entry* next_other = front.waiting.open(offers.size());
    for (const Entry& offer : offers) {
      const bool falls = take(offer);
      const Cost cost = costs_[offer.node];
      *next_final = *next_other = {cost, offer.index, offer.node};
      next_final += one_if_both(falls, is_final(cost));
      next_other += one_if_both(falls, !is_final(cost));
    }
    front.sources.end_at(next_final);
    front.waiting.end_at(next_other);
  }

  /// Makes sources of the cheapest few of the samples that wait. Any order is right, but this one repeats
  /// little work, and costs far less than a heap.
  void choose_sources(Front& front) const {
    constexpr std::size_t probes = 4;
    const std::span waiting = front.waiting.take();
    Cost limit = no_way();
    for (std::size_t i = 0; i < probes; ++i) {
      const Cost probe = waiting[waiting.size() * (2 * i + 1) / (2 * probes)].cost;
      if (is_cheaper(probe, limit)) limit = probe;
    }
    Entry* next_source = front.sources.open(waiting.size());
    Entry* next_waiting = front.waiting.open(0);
    for (const Entry each : waiting) {
      const bool is_current = !is_cheaper(costs_[each.node], each.cost);
      const bool waits = is_cheaper(limit, each.cost);
      *next_source = each;
      *next_waiting = each;
      next_source += one_if_both(is_current, !waits);
      next_waiting += one_if_both(is_current, waits);
    }
    front.sources.end_at(next_source);
    front.waiting.end_at(next_waiting);
  }

  /// The flood would fetch a tile's rows one by one.
  void prefetch(u32 id) const {
    const Grid& grid = tiling_.grid;
    Axes rows;
    i64 start = 0;
    for (int axis = tiling_.rank - 1; axis >= 0; --axis) {
      const i64 origin = i64{id / grid.tile_stride[axis] % grid.tiles[axis]} << grid.tile_bits[axis];
      rows.push_back({min(i64{1} << grid.tile_bits[axis], grid.extent[axis] - origin), {grid.stride[axis]}});
      start += origin * grid.stride[axis];
    }
    const i64 length = rows.take_fastest().extent;
    for (i64 row = 0, count = rows.count(); row < count; ++row) {
      const auto [first, end] = nodes_.prefetch(start + rows.offsets(row)[0], length);
      for (u32 node = first; node < end; node += cache_line / sizeof(Cost)) {
        hwy::Prefetch(costs_ + node);
        hwy::Prefetch(levels_ + node);
      }
    }
  }

  /// Samples whose costs are final spread them at once, and the others cheapest first.
  void flood_tile(Tile& tile, Front& front) {
    for (const u32 index : std::exchange(tile.lowered, {})) {
      const u32 node = nodes_.of(index);
      List<Entry>& list = is_final(costs_[node]) ? front.sources : front.waiting;
      Entry* const end = list.open(1);
      *end = {costs_[node], index, node};
      list.end_at(end + 1);
    }
    tile.least = no_way();
    const i64 batch = ceil_div(batch_offers, std::ssize(tiling_.neighbours) + 1);
    while (true) {
      while (!front.sources.is_empty()) spread(front.sources.take(batch), tile, front);
      if (front.waiting.is_empty()) return;
      choose_sources(front);
    }
  }

  void relax() {
    const Progress::Stage stage(job_.progress(), 0.5);
    RoundShares shares;
    std::vector<Front> fronts(job_.threads());
    const auto is_costlier = [&](u32 a, u32 b) { return is_cheaper(tiles_[b].least, tiles_[a].least); };
    // After the first round the cheapest tiles go first, as they may undo the work of the others.
    for (i64 count = std::ssize(waiting_); !waiting_.empty();) {
      const auto first = waiting_.end() - min<i64>(count, std::ssize(waiting_));
      std::nth_element(waiting_.begin(), first, waiting_.end(), is_costlier);
      std::vector<u32> chosen(first, waiting_.end());
      waiting_.erase(first, waiting_.end());
      std::ranges::sort(chosen);
      job_.parallel_for(std::ssize(chosen), shares.next(), [&](i64 i, int worker) {
        // On the stack, its counts share no cache line with another thread's.
        Front front = std::move(fronts[worker]);
        if (tiles_[chosen[i]].lowered.size() >= many_sources) prefetch(chosen[i]);
        flood_tile(tiles_[chosen[i]], front);
        fronts[worker] = std::move(front);
      });
      for (const u32 id : chosen) {
        for (const Entry& offer : std::exchange(tiles_[id].offers, {})) {
          if (can_fall(costs_[offer.node]) && take(offer)) note_lowered(offer.index);
        }
        job_.progress().report();
      }
      count = std::max<i64>(2 * job_.threads(), std::ssize(waiting_) / 8);
    }
  }

  /// A node's parent is its cheapest neighbour. A marker is its own, as is a node that none reached.
  void find_parents(u32* parents) const {
    job_.parallel_for(nodes_.blocks(), 0.15, [&](i64 block, int) {
      const std::span neighbours = tiling_.neighbours;
      nodes_.for_each(block, [&](u32 index, u32 node) {
        const u32 array_sides = nodes_.is_on_side(index) ? place_of(tiling_, index).array_sides : 0;
        Cost least = no_way();
        u32 parent = node;
        for (const Neighbour& neighbour : neighbours) {
          if ((neighbour.sides & array_sides) != 0) continue;
          const u32 other = nodes_.of(index + neighbour.step);
          const Cost cost = costs_[other];
          const bool wins = is_cheaper(cost, least);
          parent = either(wins, other, parent);
          least = {either(wins, cost.level, least.level), either(wins, cost.steps, least.steps)};
        }
        parents[node - 1] = costs_[node].steps < UNREACHED ? parent : node;
      });
      for (const u32 index : markers_[block]) parents[nodes_.of(index) - 1] = nodes_.of(index);
    });
  }

  template <class Label>
  void paint(u32* parents) const {
    const Array label_array = job_.allocate(dtype_of<Label>, {nodes_.count()});
    auto* const labels = label_array.data<Label>();
    job_.parallel_for(nodes_.blocks(), 0, [&](i64 block, int) {
      std::fill(labels + nodes_.first_node(block), labels + nodes_.first_node(block + 1), 0);
      for (const u32 index : markers_[block])
        labels[nodes_.of(index)] = landscape_.markers.data<const Label>()[index];
    });

    // Threads shorten each other's ways: any parent that they write is an ancestor too.
    const auto parent_of = [=](u32 node) {
      return std::atomic_ref(parents[node - 1]).load(std::memory_order_relaxed);
    };
    const auto skip_parent = [=](u32 node) {
      const u32 above = parent_of(parent_of(node));
      std::atomic_ref(parents[node - 1]).store(above, std::memory_order_relaxed);
      return above;
    };
    // A sweep in each direction takes most nodes to their root, so the climbs that follow end at once.
    job_.parallel_for(nodes_.blocks(), 0, [&](i64 turn, int) {
      const u32 first = nodes_.first_node(nodes_.blocks() - 1 - turn);
      for (u32 node = nodes_.first_node(nodes_.blocks() - turn); node-- > first;) skip_parent(node);
    });
    job_.parallel_for(nodes_.blocks(), 0.05, [&](i64 block, int) {
      const u32 first = nodes_.first_node(block);
      const u32 end = nodes_.first_node(block + 1);
      for (u32 node = first; node < end; ++node) skip_parent(node);
      for (u32 node = first; node < end; ++node) {
        u32 root = skip_parent(node);
        while (parent_of(root) != root) root = skip_parent(root);
        if (root != node) labels[node] = labels[root];
      }
    });

    auto* const out = landscape_.out.data<Label>();
    job_.parallel_for(nodes_.blocks(), 0.1, [&](i64 block, int) {
      std::fill(out + nodes_.first_index(block), out + nodes_.first_index(block + 1), 0);
      nodes_.for_each(block, [=](u32 index, u32 node) { out[index] = labels[node]; });
    });
  }

  Job& job_;
  const Landscape& landscape_;
  const Tiling& tiling_;
  Nodes nodes_;
  Array cost_array_;
  Cost* costs_ = reinterpret_cast<Cost*>(cost_array_.data());
  Array spare_;
  Level* levels_ = nullptr;
  /// The indices of each block's.
  std::vector<std::vector<u32>> markers_;
  std::vector<Tile> tiles_;
  /// The tiles with lowered samples.
  std::vector<u32> waiting_;
};

}  // namespace

void flood_on_cpu(Job& job, const Landscape& landscape) {
  const auto neighbours = std::max<u64>(Tiling(landscape, 0).neighbours.size(), 4);
  const Tiling tiling(landscape, tile_work_bits + 1 - static_cast<int>(std::bit_width(neighbours)));
  if (size_of(landscape.image.dtype()) == 8) {
    Flood<u64>(job, landscape, tiling).run();
  } else {
    Flood<u32>(job, landscape, tiling).run();
  }
}

}  // namespace voxpace::watershed_detail
