#include <algorithm>
#include <bit>

#include "kernels/watershed_labels.hpp"
#include "kernels/watershed_relax.hpp"
#include "ops/segment/watershed/landscape.hpp"

namespace voxpace::watershed_detail {
namespace {

constexpr int group_size = 256;
constexpr int tile_bits = 11;
/// Enough to cross a picture's tile in one go. More neighbours get fewer sweeps, which bounds a tile's time.
constexpr i64 most_sweeps = 80;
constexpr i64 most_neighbour_reads = 8 * most_sweeps;
constexpr int most_hops = 32;
/// A tile that is busy to the last sweep or hop, against one that is nearly empty.
constexpr double cost_spread = 24;

DType unsigned_like(const View& view) {
  return visit_size(size_of(view.dtype()), []<class Bits>(Bits) { return dtype_of<Bits>; });
}

class Flood {
 public:
  Flood(Job& job, const Landscape& landscape)
      : job_(job),
        landscape_(landscape),
        tiling_(landscape, tile_bits),
        // A ring holds the tiles of one round, which are still being read, and those of the next.
        ring_size_(std::bit_ceil(static_cast<u32>(2 * tiling_.tiles))),
        levels_(job.allocate(landscape.image.dtype(), {landscape.image.size()})),
        steps_(job.allocate(DType::uint32, {landscape.image.size()})),
        parents_(job.allocate(DType::uint32, {landscape.image.size()})),
        neighbours_(tiling_.neighbours.empty() ? Array() : job.upload<Neighbour>(tiling_.neighbours)),
        rings_(job.allocate(DType::uint32, {tiling_.colours, ring_size_})),
        counts_(job.allocate_zeros(DType::uint32, {tiling_.colours})),
        is_queued_(job.allocate(DType::uint32, {tiling_.tiles})) {}

  void run() {
    const View& markers = landscape_.markers;
    job_.launch(labels_kernel("seed"), {.tiles = tiling_.tiles, .cost_spread = 3, .share = 0.1},
                landscape_.image, markers, landscape_.mask, i32{landscape_.mask.size() > 0 ? 1 : 0}, levels_,
                steps_, rings_, counts_, is_queued_, ring_size_, tiling_.grid, landscape_.encoding);
    relax();
    job_.launch(labels_kernel("find_parents"), every_tile(cost_spread + neighbour_count(), 0.15), markers,
                levels_, steps_, neighbours_, parents_, tiling_.grid);
    paint();
  }

 private:
  double neighbour_count() const { return static_cast<double>(tiling_.neighbours.size()); }

  gpu::Kernel kernel(const gpu::KernelSource& source, const char* name) const {
    return {source,
            name,
            group_size,
            {{"BITS", unsigned_like(landscape_.image)},
             {"LEVEL", size_of(landscape_.image.dtype()) == 8 ? DType::uint64 : DType::uint32},
             {"RANK", tiling_.rank},
             {"NEIGHBOURS", tiling_.neighbours.size()},
             {"CELLS_PER_ITEM", (1 << tile_bits) / group_size}}};
  }

  gpu::Kernel labels_kernel(const char* name) const {
    return kernel(kernels::watershed_labels, name)
        .define({"LABEL", unsigned_like(landscape_.out)})
        .define({"MOST_HOPS", most_hops});
  }

  gpu::Pass every_tile(double spread, double share) const {
    return {.tiles = tiling_.tiles, .cost_spread = spread, .share = share};
  }

  /// Each round runs the tiles that were queued before it began, one colour at a time.
  void relax() {
    const Progress::Stage stage(job_.progress(), 0.6);
    const i64 sweeps =
        std::clamp<i64>(most_neighbour_reads / (std::ssize(tiling_.neighbours) + 1), 1, most_sweeps);
    const gpu::Kernel relax = kernel(kernels::watershed_relax, "relax").define({"MOST_SWEEPS", sweeps});
    std::vector<u32> done(tiling_.colours);
    RoundShares shares;
    while (true) {
      const Array counts = job_.to_host(counts_);
      const std::span queued = counts.elements<const u32>();
      if (std::ranges::equal(queued, done)) return;
      const double share = shares.next() / static_cast<double>(tiling_.colours);
      for (u32 colour = 0; colour < done.size(); ++colour) {
        const gpu::Pass pass{
            .tiles = queued[colour] - done[colour], .cost_spread = cost_spread, .share = share};
        job_.launch(relax, pass, landscape_.image, levels_, steps_, neighbours_, rings_, counts_, is_queued_,
                    ring_size_, colour, done[colour], tiling_.grid, landscape_.encoding);
        done[colour] = queued[colour];
      }
    }
  }

  /// Each pass shortens every way by a factor of most_hops.
  void paint() {
    const Progress::Stage stage(job_.progress(), 0.15);
    RoundShares shares;
    for (bool is_unfinished = true; is_unfinished;) {
      const Array unfinished = job_.allocate_zeros(DType::uint32, {1});
      job_.launch(labels_kernel("paint"), every_tile(cost_spread, shares.next()), landscape_.markers,
                  parents_, landscape_.out, unfinished, tiling_.grid);
      is_unfinished = *job_.to_host(unfinished).data<u32>() != 0;
    }
  }

  Job& job_;
  const Landscape& landscape_;
  Tiling tiling_;
  u32 ring_size_;
  Array levels_;
  Array steps_;
  Array parents_;
  Array neighbours_;
  Array rings_;
  Array counts_;
  Array is_queued_;
};

}  // namespace

void flood_on_gpu(Job& job, const Landscape& landscape) { Flood(job, landscape).run(); }

}  // namespace voxpace::watershed_detail
