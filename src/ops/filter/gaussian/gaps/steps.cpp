#include "ops/filter/gaussian/gaps/steps.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "kernels/gaussian_gaps.hpp"
#include "ops/filter/gaussian/cpu/gaps.hpp"

namespace voxpace::gaussian_detail {
namespace {

constexpr int group_size = 256;
constexpr i64 samples_per_turn = 8 * group_size;
constexpr i64 samples_per_task = 64 * KiB;

template <class Real>
gpu::Kernel kernel(const char* name) {
  return {kernels::gaussian_gaps, name, group_size, {{"Real", dtype_of<Real>}, {"REAL_BYTES", sizeof(Real)}}};
}

}  // namespace

template <class Real>
auto GapSteps<Real>::split(Job& job, const GapArrays& arrays, const G::SplitOptions& how, double share)
    -> G::Summary {
  using Summary = G::Summary;
  // Enough tiles to fill a GPU, and few enough to fetch their summaries quickly.
  constexpr i64 usual_tiles = 2048;
  constexpr i64 most_turns = 16;
  const i64 turns = std::clamp<i64>(how.count / samples_per_turn / usual_tiles, 1, most_turns);
  const i64 tiles = ceil_div(how.count, job.on_gpu() ? turns * samples_per_turn : samples_per_task);
  const Array summaries = job.allocate_for_host(DType::uint8, {tiles * i64{sizeof(Summary)}});
  if (job.on_gpu()) {
    job.launch(kernel<Real>("gaussian_split"),
               {.tiles = tiles,
                .tile_cost = static_cast<double>(turns * (how.writes != 0 ? 2 : 1)),
                .cost_spread = 2,
                .share = share},
               arrays.values, arrays.mask, arrays.sums, arrays.weights, arrays.bits, summaries, how,
               static_cast<i32>(turns));
  } else {
    job.parallel_for(tiles, share, [&](i64 task, int) {
      const i64 first = task * samples_per_task;
      summaries.data<Summary>()[task] =
          split_range(arrays, how, first, std::min(first + samples_per_task, how.count));
    });
  }
  const Array fetched = job.to_host(summaries);
  return std::accumulate(fetched.data<Summary>(), fetched.data<Summary>() + tiles, G::empty_summary(),
                         G::merge_summaries);
}

template <class Real>
void GapSteps<Real>::dilate(Job& job, const View& bits, const View& wider, const G::Dilation& step) {
  const i64 words = bits.size();
  if (job.on_gpu()) {
    // A word that spans many short lines costs more, as do bits that are neither all set nor all clear.
    const auto lines_per_word = static_cast<double>(ceil_div(64, step.period));
    job.launch(kernel<Real>("gaussian_dilate"),
               {.tiles = ceil_div(words, group_size), .tile_cost = lines_per_word, .cost_spread = 8}, bits,
               wider, step, words);
    return;
  }
  constexpr i64 words_per_task = 16 * KiB;
  job.parallel_for(ceil_div(words, words_per_task), 0, [&](i64 task, int) {
    const i64 first = task * words_per_task;
    dilate_range(bits, wider, std::bit_cast<Gaps<f32>::Dilation>(step), first,
                 std::min(first + words_per_task, words));
  });
}

template <class Real>
void GapSteps<Real>::join(Job& job, const GapArrays& arrays, std::span<const typename G::Dilation> steps,
                          const G::JoinOptions& how, i64 neighbour, double share) {
  if (job.on_gpu()) {
    // Each gap that is filled looks for a valid sample.
    constexpr double cost_of_gaps = 30;
    const bool fills_gaps = how.omits != 0 && !steps.empty();
    job.launch(kernel<Real>("gaussian_join"),
               {.tiles = ceil_div(how.count, samples_per_turn),
                .cost_spread = fills_gaps ? cost_of_gaps : 4,
                .share = share},
               arrays.values, arrays.mask, arrays.sums, arrays.weights, arrays.bits,
               fills_gaps ? job.upload(steps) : Array(), how);
    return;
  }
  job.parallel_for(ceil_div(how.count, samples_per_task), share, [&](i64 task, int) {
    const i64 first = task * samples_per_task;
    join_range(arrays, steps.data(), how, neighbour, first, std::min(first + samples_per_task, how.count));
  });
}

template struct GapSteps<f32>;
template struct GapSteps<f64>;

}  // namespace voxpace::gaussian_detail
