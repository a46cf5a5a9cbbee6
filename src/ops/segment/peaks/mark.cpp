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

std::span<const u64> words_of_tile(const BitMask& marks, i64 tile) {
  const std::span<const u64> words = marks.words.elements<const u64>().subspan(tile * tile_words);
  return words.first(std::min<std::size_t>(tile_words, words.size()));
}

void list_tile(const BitMask& marks, i64 tile, const Dims& shape, i64* row) {
  i64 first = tile * tile_words * host_word_bits;
  for (u64 word : words_of_tile(marks, tile)) {
    for (; word != 0; word &= word - 1, row += shape.size()) {
      i64 place = first + std::countr_zero(word);
      for (int axis = shape.size() - 1; axis > 0; --axis) {
        row[axis] = place % shape[axis];
        place /= shape[axis];
      }
      row[0] = place;
    }
    first += host_word_bits;
  }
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

Array peak_mask(Job& job, const View& input, const PeakOptions& options, double share) {
  const PeakPlan plan = make_plan(input.dtype(), input.shape(), options);
  std::vector inputs{input};
  if (options.mask) inputs.push_back(broadcast_mask(*options.mask, input.shape()));
  Array mask = job.allocate(DType::boolean, input.shape());
  unpack_bits(job, mark_peaks(job, plan, inputs, share), mask.reshaped({mask.size()}));
  return mask;
}

Array list_marks(Job& job, const BitMask& marks, const Dims& shape, double share) {
  const auto kernel = [](const char* name) {
    return gpu::Kernel(kernels::peaks_list, name, group_size, {{"WORDS_PER_ITEM", words_per_item}});
  };
  const i64 words = marks.words.size();
  const i64 tiles = ceil_div(words, tile_words);

  const Array counts = job.allocate(DType::uint64, {tiles + 1});
  if (job.on_gpu()) {
    job.launch(kernel("peaks_count"), {.tiles = tiles, .share = share / 4}, marks.words, counts, words);
  } else {
    job.parallel_for(tiles, share / 4, [&](i64 tile, int /*worker*/) {
      u64 count = 0;
      for (const u64 word : words_of_tile(marks, tile)) count += word != 0 ? std::popcount(word) : 0;
      counts.data<u64>()[tile] = count;
    });
  }
  exclusive_scan(job, counts);
  const auto total = static_cast<i64>(*job.to_host(counts.indexed(0, tiles)).data<u64>());

  Array rows = job.allocate(DType::int64, {total, shape.size()});
  if (rows.size() == 0) return rows;
  if (job.on_gpu()) {
    // A tile of nothing but peaks takes about this many times as long as an empty one, for each axis.
    constexpr double fullest = 100;
    const double filled = static_cast<double>(total) / static_cast<double>(marks.width);
    const double usual_cost = 1 + fullest * shape.size() * filled;
    job.launch(kernel("peaks_list"),
               {.tiles = tiles,
                .tile_cost = usual_cost,
                .cost_spread = (1 + fullest * shape.size()) / usual_cost,
                .order = gpu::Order::shuffled_if_cut,
                .share = share / 2},
               marks.words, counts, rows, words, Axes(shape, {shape}).table());
  } else {
    job.parallel_for(tiles, share / 2, [&](i64 tile, int /*worker*/) {
      list_tile(marks, tile, shape, rows.data<i64>() + counts.data<i64>()[tile] * shape.size());
    });
  }
  return rows;
}

}  // namespace voxpace::peaks_detail
