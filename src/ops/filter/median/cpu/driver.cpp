// Each task copies a block and its padding to keys, finds the medians there, and copies them out.

#include <algorithm>
#include <vector>

#include "core/shape.hpp"
#include "ops/filter/median/cpu/sliding_histogram.hpp"
#include "ops/filter/median/cpu/vectors.hpp"

namespace voxpace::median_detail {
namespace {

// A network's blocks fit in the second-level cache, and have rows long enough for the prefetcher.
constexpr i64 network_block_bytes = 128 * KiB;
constexpr i64 network_row_cost_bytes = 2 * KiB;
// Larger blocks have less padding to sort, but more empty bins to pass over.
constexpr i64 windows_in_sliding_block = 16;
constexpr i64 least_sliding_block = 4 * KiB;
/// About 10 ms.
constexpr i64 most_exchanges_in_task = 8 * MiB;

i64 offset_of(const Dims& index, const Dims& strides) {
  i64 offset = 0;
  for (int axis = 0; axis < index.size(); ++axis) offset += index[axis] * strides[axis];
  return offset;
}

/// Fills a dense block of shape `padded` with the keys from a padded position on.
template <class Key>
void load_block(const Problem& problem, const Dims& origin, const Dims& padded, Key* keys) {
  const WindowAxis& x = problem.axes.back();
  const i64 width = padded.back();
  // The part of each row that is a plain copy. The rest goes through a table.
  const i64 start = x.before * x.channels - origin.back();
  const i64 first = x.stride == 1 ? std::clamp<i64>(start, 0, width) : width;
  const i64 last = std::clamp(start + x.length, first, width);
  std::vector<std::pair<i64, i64>> others;
  for (i64 i = 0; i < first; ++i) others.emplace_back(i, source_offset(&x, origin.back() + i));
  for (i64 i = last; i < width; ++i) others.emplace_back(i, source_offset(&x, origin.back() + i));

  const KeyCode code = problem.code;
  const auto fill = static_cast<Key>(code.fill);
  Dims row = Dims::filled(problem.rank() - 1, 0);
  do {
    i64 offset = 0;
    for (int axis = 0; axis < row.size(); ++axis)
      offset += source_offset(&problem.axes[axis], origin[axis] + row[axis]);
    if (offset < 0) {
      std::fill_n(keys, width, fill);
    } else {
      const Key* samples = problem.input.data<const Key>() + offset;
      if (first < last) samples_to_keys(samples + (first - start), keys + first, last - first, code);
      for (const auto& [i, source] : others) keys[i] = source < 0 ? fill : to_key(samples[source], &code);
    }
    keys += width;
  } while (advance(row, padded));
}

template <class Key>
void store_block(const Problem& problem, const Blocks::Block& block, const Dims& strides,
                 const Key* medians) {
  Dims out_strides;
  for (const WindowAxis& axis : problem.axes) out_strides.push_back(axis.stride);
  Key* corner = problem.out.data<Key>() + offset_of(block.origin, out_strides);
  const i64 step = out_strides.back();
  Dims row = Dims::filled(problem.rank() - 1, 0);
  do {
    const Key* keys = medians + offset_of(row, strides);
    Key* samples = corner + offset_of(row, out_strides);
    if (step == 1) {
      keys_to_samples(keys, samples, block.shape.back(), problem.code);
    } else {
      for (i64 i = 0; i < block.shape.back(); ++i) samples[i * step] = from_key(keys[i], &problem.code);
    }
  } while (advance(row, block.shape));
}

/// Calls `method(shape, keys, medians, worker)` for each block. Both arrays have the padded shape of the
/// largest, and a median goes where its window's first corner is.
template <class Key>
void for_each_block(Job& job, const Problem& problem, const Blocks& blocks,
                    FunctionRef<void(const Dims&, std::span<const Key>, Key*, int)> method) {
  const Dims padded = problem.padded(blocks.largest());
  const Dims strides = dense_strides(padded);
  const i64 size = element_count(padded);
  const i64 room = size + overrun_bytes / i64{sizeof(Key)};
  std::vector<std::vector<Key>> buffers(job.threads());
  job.parallel_for(blocks.count(), 1, [&](i64 task, int worker) {
    buffers[worker].resize(2 * room);
    Key* keys = buffers[worker].data();
    const Blocks::Block block = blocks[task];
    load_block(problem, block.origin, padded, keys);
    method(block.shape, {keys, keys + size}, keys + room, worker);
    store_block(problem, block, strides, keys + room);
  });
}

template <class Key>
void filter_by_network(Job& job, const Problem& problem, const Network& network) {
  const Blocks blocks(problem, network_row_cost_bytes / problem.code.bytes, [&](const Dims& block) {
    return element_count(block) * problem.code.bytes <= network_block_bytes &&
           element_count(problem.padded(block)) * problem.code.bytes <= 64 * network_block_bytes;
  });
  const Dims strides = dense_strides(problem.padded(blocks.largest()));
  const std::vector<i64> taps = problem.taps(strides);
  for_each_block<Key>(job, problem, blocks,
                      [&](const Dims& shape, std::span<const Key> keys, Key* medians, int) {
                        // The last two axes go as one line, with the padding between rows, so that short rows
                        // fill vectors too.
                        const int y = problem.rank() - 2;
                        const i64 length = (shape[y] - 1) * strides[y] + shape.back();
                        Dims plane = Dims::filled(y, 0);
                        do {
                          const i64 first = offset_of(plane, strides);
                          select_medians(&keys[first], medians + first, length, taps, network, problem.code);
                        } while (advance(plane, shape));
                      });
}

/// The fewest samples that enter the window in a step.
i64 shortest_edge(const Problem& problem) {
  return std::ssize(SlidingWindow(problem, problem.mask.shape()).steps.front().front);
}

template <class Key>
void filter_by_histogram(Job& job, const Problem& problem, i64 edge) {
  const i64 most_samples = std::max(least_sliding_block, windows_in_sliding_block * problem.mask.size());
  const Blocks blocks(problem, 0, [&](const Dims& block) {
    return element_count(block) <= most_exchanges_in_task / edge &&
           element_count(problem.padded(block)) <= most_samples;
  });
  const SlidingWindow window(problem, problem.padded(blocks.largest()));
  std::vector<SlidingHistogram> histograms(job.threads());
  for_each_block<Key>(
      job, problem, blocks, [&](const Dims& shape, std::span<const Key> keys, Key* medians, int worker) {
        histograms[worker].filter(window, shape, keys, medians, static_cast<Key>(problem.code.nan));
      });
}

/// Compares rough counts of cycles for each result.
bool is_network_faster(const Problem& problem, const Network& network, i64 edge) {
  const i64 lanes = std::max<i64>(vector_bytes() / problem.code.bytes, 1);
  return 2 * std::ssize(network) / lanes < 4 * edge + 30 * problem.code.bytes + 40;
}

}  // namespace

void filter_on_cpu(Job& job, const Problem& problem) {
  const i64 edge = shortest_edge(problem);
  const bool has_network = problem.count <= most_wires;
  const Network network = has_network ? median_network(static_cast<int>(problem.count)) : Network{};
  visit_size(problem.code.bytes, [&]<class Key>(Key) {
    if (has_network && is_network_faster(problem, network, edge)) {
      filter_by_network<Key>(job, problem.with_channels_interleaved(), network);
    } else {
      const auto is_filtered = [](const WindowAxis& axis) -> i64 { return axis.window > 1 ? 1 : 0; };
      filter_by_histogram<Key>(job, problem.with_axes_sorted(is_filtered), edge);
    }
  });
}

}  // namespace voxpace::median_detail
