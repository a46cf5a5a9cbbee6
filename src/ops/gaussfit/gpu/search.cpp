// Launches the search kernel, and collects its list of fits.

#include "ops/gaussfit/search.hpp"

#include <cstdlib>
#include <cstring>
#include <numeric>
#include <utility>

#include "kernels/gaussfit_search.hpp"
#include "ops/gaussfit/gpu/parameters.hpp"

namespace voxpace::gaussfit_detail {
namespace {

constexpr i64 counter_bytes = sizeof(Counters);
constexpr i64 fit_bytes = sizeof(Fit);
constexpr u32 no_line = ~u32{0};
static_assert(most_lanes % GAUSSFIT_SEGMENT == 0);

/// Puts the fits in order of index: into buckets first, so that threads can share the rest.
std::vector<Fit> sorted(Job& job, std::span<const Fit> fits, i64 index_limit) {
  constexpr i64 fits_per_bucket = 4096;
  const i64 buckets = std::ssize(fits) / fits_per_bucket + 1;
  const auto width = static_cast<u32>(ceil_div(index_limit, buckets));
  std::vector<i64> next(buckets + 1);
  for (const Fit& fit : fits) ++next[fit.index / width + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  const std::vector<i64> starts = next;
  std::vector<Fit> ordered(fits.size());
  for (const Fit& fit : fits) ordered[next[fit.index / width]++] = fit;
  job.parallel_for(buckets, 0, [&](i64 bucket, int) {
    std::sort(ordered.begin() + starts[bucket], ordered.begin() + starts[bucket + 1],
              [](const Fit& a, const Fit& b) { return a.index < b.index; });
  });
  return ordered;
}

/// The search of float32 lines that need little or no co-adding.
class KernelSearch {
 public:
  KernelSearch(Job& job, const SearchPlan& plan, const Lines& lines)
      : job_(job),
        plan_(plan),
        lines_(lines),
        segments_(ceil_div(plan.model.length, GAUSSFIT_SEGMENT)),
        line_bits_(static_cast<i32>(std::bit_width(static_cast<u64>(group_size / segments_))) - 1) {
    std::vector<f32> tables = plan.wing_weights;
    tables.insert(tables.end(), plan.core_weights.begin(), plan.core_weights.end());
    tables.insert(tables.end(), plan.root_curve.begin(), plan.root_curve.end());
    tables_ = job.upload<f32>(tables);
  }

  SearchResult run(double share) {
    // A list that proves too short is made again. The best rank is known by then, so it cannot grow.
    Counters counters{};
    Array fits;
    for (i64 capacity = first_capacity();; capacity = counters.fits) {
      const Array output = job_.allocate(DType::uint8, {counter_bytes + capacity * fit_bytes});
      counters = {.best_rank = counters.best_rank, .negative_line = no_line};
      job_.copy(View::host(reinterpret_cast<const u8*>(&counters), {counter_bytes}),
                output.sliced(0, 0, counter_bytes));
      launch(output, capacity, std::exchange(share, 0));

      // The usual few fits come with the counters.
      constexpr i64 usual_fits = 256;
      const auto to_host = [&](i64 count) {
        return job_.to_host(output.sliced(0, 0, counter_bytes + count * fit_bytes));
      };
      fits = to_host(std::min(capacity, usual_fits));
      std::memcpy(&counters, fits.data(), sizeof(counters));
      if (counters.negative_line != no_line) return {.negative_line = counters.negative_line};
      if (counters.may_overflow != 0) return {.may_overflow = true};
      if (counters.fits > capacity) continue;
      if (counters.fits > usual_fits) fits = to_host(counters.fits);
      return {.fits = sorted(job_, {reinterpret_cast<const Fit*>(fits.data() + counter_bytes), counters.fits},
                             lines_.count * plan_.model.length),
              .skipped_lines = counters.skipped_lines};
    }
  }

 private:
  i64 first_capacity() const {
    // In noise about one fit in 50 is evaluated, and hardly any is a hit.
    constexpr i64 spare_fits = 16 * KiB;
    const i64 all = lines_.count * plan_.offsets();
    if (plan_.options.keep == KeepFits::all) return all;
    return std::min(all, spare_fits + all / (plan_.options.keep == KeepFits::hits ? 4096 : 32));
  }

  /// Costs are for one line, in instruction slots.
  gpu::Pass pass(double share) const {
    const FitModel& model = plan_.model;
    const i64 taps = std::ssize(plan_.core_weights);
    const i64 loading = segments_ * (550 + 150 * (lines_.rebin - 1) + 5 * segments_);
    const i64 prefiltering = plan_.options.prefilter ? segments_ * (300 + 45 * taps + 20 * segments_) : 0;
    const i64 gating = ceil_div(plan_.offsets(), GAUSSFIT_SEGMENT) * (500 + 22 * taps + 5 * segments_);
    const i64 shape_test = model.is_automatic != 0 ? 7 * (model.near_points + model.length) : 0;
    const i64 one_fit = 1000 + shape_test + 4 * taps + 10 * segments_ + 14 * model.near_points +
                        6 * (model.length - model.near_points);
    const auto cheapest = static_cast<double>(loading + gating);
    return {.tiles = ceil_div(lines_.count, i64{1} << line_bits_),
            .tile_cost = std::ldexp(cheapest, line_bits_),
            .cost_spread = 1 + static_cast<double>(prefiltering + plan_.offsets() * one_fit) / cheapest,
            .order = gpu::Order::shuffled_if_cut,
            .share = share};
  }

  void launch(const View& output, i64 capacity, double share) {
    const auto table_from = [&](i64 index) {
      return tables_.sliced(0, index * i64{sizeof(f32)}, tables_.size());
    };
    const i64 core_start = std::ssize(plan_.wing_weights);
    const i64 curve_centre = core_start + std::ssize(plan_.core_weights) + plan_.model.length;
    job_.launch({kernels::gaussfit_search,
                 "gaussfit_search",
                 group_size,
                 {{"PREFILTER", plan_.options.prefilter}, {"COADDS", lines_.rebin > 1}}},
                pass(share), lines_.data, tables_, table_from(core_start), table_from(curve_centre), output,
                output.sliced(0, counter_bytes, output.size()), static_cast<u32>(capacity), range_of(lines_),
                plan_.model, line_bits_, i32{plan_.options.keep == KeepFits::all},
                static_cast<i32>(lines_.rebin));
  }

  Job& job_;
  const SearchPlan& plan_;
  const Lines& lines_;
  i64 segments_;
  i32 line_bits_;
  Array tables_;
};

}  // namespace

i64 most_gpu_lines(Job& job, const Lines& lines) {
  const i64 sums = ceil_div(lines.rebin, coadd_fan_in) + 1;
  const i64 line_bytes = lines.length * (sums * i64{sizeof(f64)} + fit_bytes);
  // The other half is for the rounding of allocations, and for a list that has to be made again.
  return std::max<i64>(job.session().available_bytes() / 2 / line_bytes, 1);
}

SearchResult search_on_gpu(Job& job, const SearchPlan& plan, const Lines& lines, double share) {
  const i64 rebin = lines.rebin;
  // Longer sums would leave too few work-items to keep memory busy. Where a point's powers share a sector of
  // memory, the search would fetch that once for each.
  constexpr i64 most_rebin_in_search = 16;
  constexpr i64 powers_in_sector = 8;
  const bool adds_as_it_loads =
      rebin <= most_rebin_in_search && std::abs(lines.time_stride) >= powers_in_sector;
  if (lines.data.dtype() == DType::float32 && (rebin == 1 || adds_as_it_loads)) {
    SearchResult found = KernelSearch(job, plan, lines).run(std::exchange(share, 0));
    if (!found.may_overflow) return found;
  }
  // Searching a point takes about as long as reading three.
  const double search_share = share * 3 / static_cast<double>(rebin + 3);
  const Array points = coadd_on_gpu(job, lines, share - search_share);
  return KernelSearch(job, plan, Lines::of(points, 1)).run(search_share);
}

}  // namespace voxpace::gaussfit_detail
