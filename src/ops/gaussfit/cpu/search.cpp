// The CPU path: each task co-adds a tile of lines into its worker's buffer, and searches it there.

#include "ops/gaussfit/search.hpp"
#include "ops/gaussfit/cpu/tile.hpp"

namespace voxpace::gaussfit_detail {
namespace {

// A tile stays in the second-level cache, with rows long enough for the prefetcher.
constexpr i64 tile_points = 32 * KiB;
constexpr i64 most_powers_per_task = 4 * MiB;

struct Worker {
  std::vector<f32> points;
  u64 best_rank = 0;
};

}  // namespace

SearchResult search_on_cpu(Job& job, const SearchPlan& plan, const Lines& lines, double share) {
  const i64 length = lines.length;
  const i64 wanted_points = std::min(tile_points, most_powers_per_task / lines.rebin);
  const i64 width = round_up(std::clamp<i64>(wanted_points / length, 1, most_tile_lines), most_lanes);
  // An odd number of cache lines, so that a column's points fall in different sets.
  const i64 pitch = width | most_lanes;

  std::vector<Worker> workers(job.threads());
  std::vector<SearchResult> parts(ceil_div(lines.count, width));
  job.parallel_for(std::ssize(parts), share, [&](i64 task, int number) {
    Worker& worker = workers[number];
    worker.points.resize(length * pitch);
    const i64 first = task * width;
    Lines tile = lines;
    tile.first += first;
    tile.count = std::min(width, lines.count - first);
    coadd_on_cpu(tile, worker.points.data(), pitch);
    search_tile(plan, {worker.points.data(), pitch, first, tile.count}, worker.best_rank, parts[task]);
  });

  SearchResult whole;
  std::size_t fits = 0;
  for (const SearchResult& part : parts) fits += part.fits.size();
  whole.fits.reserve(fits);
  for (const SearchResult& part : parts) {
    whole.fits.insert(whole.fits.end(), part.fits.begin(), part.fits.end());
    whole.skipped_lines += part.skipped_lines;
    if (!whole.negative_line) whole.negative_line = part.negative_line;
  }
  return whole;
}

}  // namespace voxpace::gaussfit_detail
