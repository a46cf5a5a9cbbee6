#include "ops/segment/peaks/mark.hpp"

#include <algorithm>
#include <bit>

#include "core/axes.hpp"
#include "core/broadcast_mask.hpp"
#include "kernels/peaks_list.hpp"
#include "primitives/scan.hpp"

namespace voxpace::peaks_detail {
namespace {

constexpr int group_size = 256;
constexpr i64 words_per_item = 4;
constexpr i64 tile_words = group_size * words_per_item;
constexpr i64 host_word_bits = 64;
/// A tile of nothing but peaks takes about this many times as long as an empty one, for each number written.
constexpr double fullest = 100;

std::span<const u64> words_of_tile(const BitMask& marks, i64 tile) {
  const std::span<const u64> words = marks.words.elements<const u64>().subspan(tile * tile_words);
  return words.first(std::min<std::size_t>(tile_words, words.size()));
}

/// Calls `visit(rank, place)` for each set bit, given how many come before each tile.
template <class Visit>
void for_each_mark(Job& job, const BitMask& marks, const View& earlier, double share, const Visit& visit) {
  job.parallel_for(earlier.size() - 1, share, [&](i64 tile, int /*worker*/) {
    i64 rank = earlier.data<const i64>()[tile];
    i64 first = tile * tile_words * host_word_bits;
    for (u64 word : words_of_tile(marks, tile)) {
      for (; word != 0; word &= word - 1) visit(rank++, first + std::countr_zero(word));
      first += host_word_bits;
    }
  });
}

gpu::Kernel list_kernel(const char* name) {
  return {kernels::peaks_list, name, group_size, {{"WORDS_PER_ITEM", words_per_item}}};
}

/// How many bits are set before each tile, and last in all.
Array count_marks(Job& job, const BitMask& marks, double share) {
  const i64 tiles = ceil_div(marks.words.size(), tile_words);
  Array counts = job.allocate(DType::uint64, {tiles + 1});
  if (job.on_gpu()) {
    job.launch(list_kernel("peaks_count"), {.tiles = tiles, .share = share}, marks.words, counts,
               marks.words.size());
  } else {
    job.parallel_for(tiles, share, [&](i64 tile, int /*worker*/) {
      u64 count = 0;
      for (const u64 word : words_of_tile(marks, tile)) count += word != 0 ? std::popcount(word) : 0;
      counts.data<u64>()[tile] = count;
    });
  }
  exclusive_scan(job, counts);
  return counts;
}

}  // namespace

BitMask no_marks(Job& job, i64 size) {
  BitMask marks = BitMask::allocate(job, {size});
  job.fill_bytes(marks.words, 0);
  return marks;
}

BitMask mark_places(Job& job, std::span<const i64> places, i64 size) {
  BitMask marks = no_marks(job, size);
  const std::span words = marks.words.elements<u64>();
  for (const i64 place : places) words[place / host_word_bits] |= u64{1} << place % host_word_bits;
  return marks;
}

BitMask mark_peaks(Job& job, const PeakPlan& plan, std::span<const View> inputs, double share) {
  const i64 size = inputs.front().size();
  if (!plan.may_have_peaks) return no_marks(job, size);
  const SearchedArray array(job, plan, inputs);
  return job.on_gpu() ? mark_on_gpu(job, array, share)
                      : mark_places(job, find_on_cpu(job, array, share), size);
}

Array peak_markers(Job& job, const View& input, const PeakOptions& options, double share) {
  const PeakPlan plan = make_plan(input.dtype(), input.shape(), options);
  std::vector inputs{input};
  if (options.mask) inputs.push_back(broadcast_mask(*options.mask, input.shape()));
  const BitMask marks = mark_peaks(job, plan, inputs, share / 2);
  const Array counts = count_marks(job, marks, 0);
  Array markers = job.allocate(DType::int32, input.shape());
  job.fill_bytes(markers, 0, share / 2);
  if (job.on_gpu()) {
    job.launch(list_kernel("peaks_number"), {.tiles = counts.size() - 1, .cost_spread = fullest}, marks.words,
               counts, markers, marks.words.size());
  } else {
    for_each_mark(job, marks, counts, 0,
                  [&](i64 rank, i64 place) { markers.data<i32>()[place] = static_cast<i32>(rank + 1); });
  }
  return markers;
}

Array list_marks(Job& job, const BitMask& marks, const Dims& shape, double share) {
  const Array counts = count_marks(job, marks, share / 4);
  const i64 tiles = counts.size() - 1;
  const auto total = static_cast<i64>(*job.to_host(counts.indexed(0, tiles)).data<u64>());

  Array rows = job.allocate(DType::int64, {total, shape.size()});
  if (rows.size() == 0) return rows;
  if (job.on_gpu()) {
    const double filled = static_cast<double>(total) / static_cast<double>(marks.width);
    const double usual_cost = 1 + fullest * shape.size() * filled;
    job.launch(list_kernel("peaks_list"),
               {.tiles = tiles,
                .tile_cost = usual_cost,
                .cost_spread = (1 + fullest * shape.size()) / usual_cost,
                .order = gpu::Order::shuffled_if_cut,
                .share = share / 2},
               marks.words, counts, rows, marks.words.size(), Axes(shape, {shape}).table());
  } else {
    for_each_mark(job, marks, counts, share / 2, [&](i64 rank, i64 place) {
      i64* const row = rows.data<i64>() + rank * shape.size();
      for (int axis = shape.size() - 1; axis > 0; --axis) {
        row[axis] = place % shape[axis];
        place /= shape[axis];
      }
      row[0] = place;
    });
  }
  return rows;
}

}  // namespace voxpace::peaks_detail
