#include <algorithm>
#include <bit>
#include <span>
#include <utility>
#include <vector>

#include "kernels/distance_far.hpp"
#include "kernels/distance_near.hpp"
#include "kernels/distance_rows.hpp"
#include "ops/segment/distance/transform.hpp"

namespace voxpace::distance_detail {
namespace {

#include "ops/segment/distance/gpu/geometry.h"

constexpr int group_size = 256;
/// The keys that a work-item holds.
constexpr i64 band_bytes = 64;
/// How many times longer a tile takes on the costliest data than on the cheapest.
constexpr double near_cost_spread = 12;
constexpr double far_cost_spread = 16;

int bits_to_count(i64 count) { return static_cast<int>(std::bit_width(static_cast<u64>(count - 1))); }

i64 band_for(KeyKind kind) { return band_bytes / size_of_key(kind); }

/// Kernels may double a place along a line.
DType index_type(const Lines& lines) {
  return std::max(lines.length, lines.inner) < (i64{1} << 30) ? DType::int32 : DType::int64;
}

gpu::Kernel key_kernel(const gpu::KernelSource& source, const char* name, KeyKind kind, DType index) {
  gpu::Kernel kernel(source, name, group_size, {{"Index", index}, {"BAND", band_for(kind)}});
  if (kind != KeyKind::square)
    kernel.define({"LABEL_WORD", kind == KeyKind::narrow_label ? DType::uint32 : DType::uint64});
  return kernel;
}

/// The passes along lines, each from the array that the one before has written.
class LinePasses {
 public:
  LinePasses(Job& job, const Passes& passes, const View& input, const View& out)
      : job_(job), passes_(passes) {
    // The last pass writes `out`, and those before it take turns. Squares can wait in `out` too.
    const std::size_t count = passes.lines.size();
    arrays_.resize(count + 1, out);
    const std::size_t first_written = passes.rows ? 0 : 1;
    for (std::size_t i = count; i-- > first_written;) {
      const bool can_share = i + 2 < count || (i + 2 == count && passes.kind == KeyKind::square);
      arrays_[i] = can_share
                       ? arrays_[i + 2]
                       : job.allocate(DType::uint8, {passes.lines[i].samples() * size_of_key(passes.kind)});
    }
    if (!passes.rows) arrays_.front() = input;
  }

  /// What the first of them reads.
  const View& first_keys() const { return arrays_.front(); }

  void run() {
    const std::size_t count = passes_.lines.size();
    for (std::size_t next = 0; next < count; ++next) {
      next = search_near(next);
      if (next < count) search_far(next);
    }
  }

 private:
  /// Tries the near search for all passes from `first` on, and returns the one that failed, or their count.
  std::size_t search_near(std::size_t first) {
    const std::span lines = std::span(passes_.lines).subspan(first);
    const bool may_fail =
        std::ranges::any_of(lines, [](const Lines& each) { return each.metric.reach > NEAR_REACH; });
    const double share = share_left() / static_cast<double>(lines.size()) / (may_fail ? 2 : 1);
    const Array failed_pass = job_.allocate_zeros(DType::uint32, {});
    u32 failed = 0;
    const auto attempt = [&] {
      for (std::size_t i = first; i < passes_.lines.size(); ++i) {
        const Lines& each = passes_.lines[i];
        const auto [tiles, pass] = tiling(each, bands_of(each), near_cost_spread, share);
        job_.launch(kernel_for(kernels::distance_near, "search_near", each), pass, arrays_[i], arrays_[i + 1],
                    failed_pass, tiles, each.metric, static_cast<u32>(i + 1));
      }
      if (may_fail) job_.copy(failed_pass, View::host(&failed, {}));
      return failed == 0;
    };
    if (may_fail) {
      job_.session().try_out(attempt);
    } else {
      attempt();
    }
    return failed == 0 ? passes_.lines.size() : failed - 1;
  }

  void search_far(std::size_t index) {
    const Lines& lines = passes_.lines[index];
    const double share = share_left() / static_cast<double>(passes_.lines.size() - index);
    const i64 bands = bands_of(lines);
    const Array splits = job_.allocate(index_type(lines), {bands, lines.count()});
    i64 half = 1;
    for (; half < bands; half *= 2) {
      auto [tiles, pass] = tiling(lines, ceil_div(bands - half, 2 * half), far_cost_spread,
                                  share / 4 / static_cast<double>(half));
      // A probe reads two bands, and a split for each level below.
      pass.tile_cost = static_cast<double>(bits_to_count(lines.length) * (band() + bits_to_count(half)));
      job_.launch(kernel_for(kernels::distance_far, "find_splits", lines), pass, arrays_[index], splits,
                  tiles, lines.metric, half);
    }
    const auto [tiles, pass] = tiling(lines, bands, far_cost_spread, share / 2);
    job_.launch(kernel_for(kernels::distance_far, "search_far", lines), pass, arrays_[index], splits,
                arrays_[index + 1], tiles, lines.metric, half / 2);
  }

  static std::pair<LineTiles, gpu::Pass> tiling(const Lines& lines, i64 places, double cost_spread,
                                                double share) {
    // Lines that are neighbours in memory share a tile, and so do any that are too short to fill one.
    constexpr int most_neighbour_bits = 7;
    const int line_bits = std::max(std::min(bits_to_count(lines.inner), most_neighbour_bits),
                                   bits_to_count(group_size) - bits_to_count(places));
    const i64 along = ceil_div(places, group_size >> line_bits);
    // Samples that share no cache line with another line's cost more.
    const double gather_cost = lines.inner < 8 ? 4 : 1;
    return {{lines.count(), lines.length, lines.inner, along, line_bits},
            {.tiles = ceil_div(lines.count(), i64{1} << line_bits) * along,
             .cost_spread = cost_spread * gather_cost,
             .order = gpu::Order::shuffled_if_cut,
             .share = share}};
  }

  double share_left() const { return 1 - job_.progress().done(); }
  i64 band() const { return band_for(passes_.kind); }
  i64 bands_of(const Lines& lines) const { return ceil_div(lines.length, band()); }
  gpu::Kernel kernel_for(const gpu::KernelSource& source, const char* name, const Lines& lines) const {
    return key_kernel(source, name, passes_.kind, index_type(lines));
  }

  Job& job_;
  const Passes& passes_;
  /// Pass i reads array i, and writes the next.
  std::vector<View> arrays_;
};

}  // namespace

void run_on_gpu(Job& job, const Passes& passes, const View& input, const View& out) {
  const Progress::Stage all_passes(job.progress(), 1);
  LinePasses line_passes(job, passes, input, out);
  if (passes.rows) {
    const Lines& rows = *passes.rows;
    const double share = 1 / static_cast<double>(1 + 2 * passes.lines.size());
    const BitMask sites = pack_sites(job, passes.kind, rows, input, share / 4);
    const gpu::Pass pass{
        .tiles = ceil_div(sites.words.size(), group_size), .cost_spread = 4, .share = share * 3 / 4};
    job.launch(key_kernel(kernels::distance_rows, "search_rows", passes.kind, DType::int32), pass,
               sites.words, input, line_passes.first_keys(), sites.words.size(), sites.row_words(),
               rows.length, rows.metric);
  }
  line_passes.run();
}

}  // namespace voxpace::distance_detail
