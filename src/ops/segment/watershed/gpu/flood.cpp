#include <algorithm>
#include <bit>

#include "kernels/watershed_labels.hpp"
#include "kernels/watershed_relax.hpp"
#include "ops/segment/watershed/landscape.hpp"

namespace voxpace::watershed_detail {
namespace {

#include "ops/segment/watershed/gpu/geometry.h"

constexpr int group_size = 256;
constexpr int tile_bits = std::countr_zero(u32{group_size * CELLS_PER_ITEM});
/// A tile gets enough sweeps to cross a picture's in one go. More neighbours get fewer, which bounds its
/// time, but enough to look at every cell once.
constexpr i64 most_neighbour_reads = 1280;
constexpr int most_hops = 32;
/// A tile that is busy to the last sweep, or to the last hop, against one that is nearly empty.
constexpr double cost_spread = 32;
constexpr double climb_cost_spread = 128;

DType unsigned_like(DType dtype) {
  return visit_size(size_of(dtype), []<class Bits>(Bits) { return dtype_of<Bits>; });
}

gpu::Pass uneven_pass(i64 tiles, double spread, double share) {
  return {.tiles = tiles, .cost_spread = spread, .order = gpu::Order::shuffled_if_cut, .share = share};
}

/// The variants for one call.
struct Kernels {
  gpu::Kernel of_labels(const char* name) const {
    return from(kernels::watershed_labels, name)
        .define({"LABEL", unsigned_like(label)})
        .define({"MOST_HOPS", most_hops});
  }

  gpu::Kernel relax() const {
    const i64 sweeps = std::max<i64>(most_neighbour_reads / (neighbours + 1), CELLS_PER_ITEM);
    return from(kernels::watershed_relax, "relax").define({"MOST_SWEEPS", sweeps});
  }

  gpu::Kernel from(const gpu::KernelSource& source, const char* name) const {
    return {source,
            name,
            group_size,
            {{"BITS", unsigned_like(image)},
             {"LEVEL", size_of(image) == 8 ? DType::uint64 : DType::uint32},
             {"RANK", rank},
             {"NEIGHBOURS", neighbours}}};
  }

  DType image;
  DType label;
  int rank;
  i64 neighbours;
};

ItemSteps item_steps_of(const Tiling& tiling) {
  ItemSteps steps{.index = {}, .along = {}, .cells = 1};
  for (int axis = 0; axis < tiling.rank; ++axis) {
    for (u32 k = 0; k < CELLS_PER_ITEM; ++k) {
      steps.along[k][axis] = k * group_size / steps.cells % (1U << tiling.grid.tile_bits[axis]);
      steps.index[k] += steps.along[k][axis] * tiling.grid.stride[axis];
    }
    steps.cells <<= tiling.grid.tile_bits[axis];
  }
  return steps;
}

class Flood {
 public:
  Flood(Job& job, const Landscape& landscape)
      : job_(job),
        landscape_(landscape),
        tiling_(landscape, tile_bits),
        kernels_{landscape.image.dtype(), landscape.out.dtype(), tiling_.rank,
                 std::ssize(tiling_.neighbours)},
        item_steps_(item_steps_of(tiling_)),
        // A ring holds the tiles of one round, which are still being read, and those of the next.
        ring_size_(std::bit_ceil(static_cast<u32>(2 * tiling_.tiles))),
        levels_(job.allocate(landscape.image.dtype(), {landscape.image.size()})),
        steps_(job.allocate(DType::uint32, {landscape.image.size()})),
        neighbours_(tiling_.neighbours.empty() ? Array() : job.upload<Neighbour>(tiling_.neighbours)),
        rings_(job.allocate(DType::uint32, {tiling_.colours, ring_size_})),
        counts_(job.allocate_zeros(DType::uint32, {tiling_.colours + 1})),
        is_queued_(job.allocate(DType::uint32, {tiling_.tiles})) {}

  void run() {
    job_.launch(kernels_.of_labels("seed"), {.tiles = tiling_.tiles, .cost_spread = 3, .share = 0.1},
                landscape_.image, landscape_.markers, landscape_.mask,
                i32{landscape_.mask.size() > 0 ? 1 : 0}, levels_, steps_, rings_, counts_, is_queued_,
                ring_size_, tiling_.grid, item_steps_, landscape_.encoding);
    relax();
    paint();
  }

 private:
  double neighbour_count() const { return static_cast<double>(tiling_.neighbours.size()); }

  /// Each round runs the tiles that were queued before it began, one colour at a time.
  void relax() {
    const Progress::Stage stage(job_.progress(), 0.6);
    const gpu::Kernel relax = kernels_.relax();
    job_.prepare(relax);
    std::vector<u32> done(tiling_.colours);
    RoundShares shares;
    while (true) {
      const Array counts = job_.to_host(counts_);
      const std::span queued = counts.elements<const u32>().first(done.size());
      if (std::ranges::equal(queued, done)) return;
      const double share = shares.next() / static_cast<double>(tiling_.colours);
      for (u32 colour = 0; colour < done.size(); ++colour) {
        const gpu::Pass pass = uneven_pass(queued[colour] - done[colour], cost_spread, share);
        job_.launch(relax, pass, landscape_.image, levels_, steps_, neighbours_, rings_, counts_, is_queued_,
                    ring_size_, colour, done[colour], tiling_.grid, item_steps_, landscape_.encoding);
        done[colour] = queued[colour];
      }
    }
  }

  void paint() {
    const Array parents = job_.allocate(DType::uint32, {landscape_.image.size()});
    const Array pending = job_.allocate(DType::uint8, {tiling_.tiles, group_size});
    job_.launch(kernels_.of_labels("paint_within_tiles"),
                uneven_pass(tiling_.tiles, cost_spread + neighbour_count(), 0.2), landscape_.markers, levels_,
                steps_, neighbours_, parents, pending, landscape_.out, tiling_.grid, item_steps_);

    // Each pass shortens every way by a factor of most_hops.
    const Progress::Stage stage(job_.progress(), 0.1);
    const View unfinished = counts_.indexed(0, tiling_.colours);
    RoundShares shares;
    for (u32 pass = 1;; ++pass) {
      job_.launch(kernels_.of_labels("paint_across_tiles"),
                  uneven_pass(tiling_.tiles, climb_cost_spread, shares.next()), landscape_.markers, parents,
                  pending, landscape_.out, unfinished, pass, tiling_.grid, item_steps_);
      if (*job_.to_host(unfinished).data<u32>() != pass) return;
    }
  }

  Job& job_;
  const Landscape& landscape_;
  Tiling tiling_;
  Kernels kernels_;
  ItemSteps item_steps_;
  u32 ring_size_;
  Array levels_;
  Array steps_;
  Array neighbours_;
  Array rings_;
  /// Of each ring, and then the last pass that left samples without a label.
  Array counts_;
  Array is_queued_;
};

}  // namespace

void prepare_flood(Job& job, DType image, DType label, int rank) {
  const Kernels kernels{image, label, rank, i64{2} * rank};
  job.prepare(kernels.of_labels("seed"));
  job.prepare(kernels.relax());
}

void flood_on_gpu(Job& job, const Landscape& landscape) { Flood(job, landscape).run(); }

}  // namespace voxpace::watershed_detail
