#include <algorithm>
#include <bit>
#include <vector>

#include "core/axes.hpp"
#include "core/shape.hpp"
#include "kernels/median_bit_planes.hpp"
#include "kernels/median_search.hpp"
#include "ops/filter/median/gpu/methods.hpp"

namespace voxpace::median_detail {
namespace {

#include "ops/filter/median/gpu/bit_planes.h"

constexpr int group_size = 256;
constexpr i64 warp_size = 32;
/// A work-item's words come in multiples of this, so that there are few kernels.
constexpr i64 word_granule = 4;
constexpr i64 usual_most_words = 16;
constexpr i64 most_words_in_registers = 32;
/// A search waits on its loads, so more groups help it more than more registers do.
constexpr int resident_groups = 4;

/// The planes of a block take no more than the result, within these bounds.
constexpr i64 least_plane_bytes = 4 * MiB;
constexpr i64 most_plane_bytes = 64 * MiB;
/// However large the window, they may take this many times what it needs alone.
constexpr i64 least_windows_in_block = 4;
constexpr double share_of_planes = 0.05;

PlaneLayout layout_of(const Problem& problem, const Dims& block) {
  const Dims padded = problem.padded(block);
  // The last result's last word starts in the last span.
  PlaneLayout layout{
      .rows = element_count(padded) / padded.back(),
      .spans = ceil_div(block.back(), SPAN_STEP) + (problem.axes.back().window - 1) / SPAN_STEP};
  std::ranges::copy(padded, layout.shape);
  return layout;
}

i64 plane_count(const Problem& problem) { return 8 * problem.code.bytes + 1; }

Blocks blocks_of(const Problem& problem) {
  const auto entries = [&](const Dims& block) {
    const PlaneLayout layout = layout_of(problem, block);
    return layout.rows * layout.spans;
  };
  const i64 bytes = std::clamp(problem.out.nbytes(), least_plane_bytes, most_plane_bytes);
  const i64 most_entries = std::max(bytes / (plane_count(problem) * i64{sizeof(u64)}),
                                    least_windows_in_block * entries(Dims::filled(problem.rank(), 1)));
  return {problem, SPAN_STEP, [&](const Dims& block) {
            return element_count(block) <= most_entries * SPAN_STEP && entries(block) <= most_entries;
          }};
}

/// In the order of their entries, so that a team's loads are neighbours.
std::vector<WindowWord> words_of(const Problem& problem, const PlaneLayout& layout, const Dims& row_strides) {
  const i64 width = problem.axes.back().window;
  Dims strides = row_strides;
  for (i64& stride : strides) stride *= width;
  strides[problem.rank() - 1] = 1;
  std::vector<WindowWord> words;
  for (const i64 tap : problem.taps(strides)) {
    const i64 x = tap % width;
    const auto entry = static_cast<u32>(x / SPAN_STEP * layout.rows + tap / width);
    if (words.empty() || words.back().entry != entry) words.push_back({entry, 0});
    words.back().members |= 1U << x % SPAN_STEP;
  }
  std::ranges::sort(words, {}, &WindowWord::entry);
  return words;
}

/// The work-items that find one median: part of a warp, or a whole group.
struct Team {
  explicit Team(i64 window_words) {
    size = static_cast<i64>(std::bit_ceil(static_cast<u64>(ceil_div(window_words, usual_most_words))));
    if (size > warp_size) size = window_words <= warp_size * most_words_in_registers ? warp_size : group_size;
    words = ceil_div(window_words, size);
    words = round_up(words, words <= most_words_in_registers ? word_granule : most_words_in_registers);
  }

  i64 size;
  /// For each of them.
  i64 words;
};

}  // namespace

void filter_by_search(Job& job, const Problem& unsorted) {
  // Words run along the window's longest axis, so that there are few of them.
  const Problem problem = unsorted.with_axes_sorted([](const WindowAxis& axis) { return axis.window; });
  const int last = problem.rank() - 1;
  const Blocks blocks = blocks_of(problem);
  PlaneLayout layout = layout_of(problem, blocks.largest());
  const i64 plane_entries = layout.rows * layout.spans;

  const Dims out_strides = problem.strides();
  Dims row_strides = dense_strides({layout.shape, layout.shape + last});
  row_strides.push_back(0);
  Dims position_strides = Dims::filled(last, 0);
  position_strides.push_back(1);

  std::vector<WindowWord> words = words_of(problem, layout, row_strides);
  const Team team(std::ssize(words));
  words.resize(team.size * team.words);
  const Array window = job.upload<WindowWord>(words);
  const Array planes = job.allocate(DType::uint64, {plane_count(problem), plane_entries});
  const Array seen = job.allocate_zeros(DType::uint32, {SEEN_WORDS});
  const gpu::Kernel make_planes =
      reading_kernel(kernels::median_bit_planes, "make_bit_planes", group_size, problem);
  const gpu::Kernel search = gpu::Kernel(kernels::median_search, "median_by_search", group_size,
                                         {{"Key", "u64"}, {"TEAM", team.size}, {"WORDS", team.words}})
                                 .keep_resident(team.size == 1 ? resident_groups : 0);

  for (i64 index = 0; index < blocks.count(); ++index) {
    const Blocks::Block block = blocks[index];
    const i64 results = element_count(block.shape);
    const double share = static_cast<double>(results) / static_cast<double>(problem.out.size());
    std::ranges::copy(block.origin, layout.origin);
    job.launch(make_planes,
               {.tiles = ceil_div(plane_entries + layout.rows, group_size), .share = share * share_of_planes},
               problem.input, planes, seen, problem.axes_for_kernels(), layout, problem.code);

    const i64 first = offset_of(block.origin, out_strides);
    // A search passes over the planes that do not vary, which may be all but one.
    const auto bits = static_cast<double>(plane_count(problem));
    const gpu::Pass pass{.tiles = ceil_div(results, group_size / team.size),
                         .tile_cost = bits,
                         .cost_spread = bits,
                         .order = gpu::Order::shuffled_if_cut,
                         .share = share * (1 - share_of_planes)};
    job.launch(search, pass, planes, seen, window,
               problem.out.with_layout(problem.out.dtype(), {1}, {0}, first * problem.code.bytes),
               Axes(block.shape, {out_strides, row_strides, position_strides}).table(), results, layout.rows,
               plane_entries, problem.count, problem.code);
  }
}

}  // namespace voxpace::median_detail
