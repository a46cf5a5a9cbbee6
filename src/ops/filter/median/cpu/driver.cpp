// Each task turns a block and its padding into keys, and finds the medians there.

#include <algorithm>
#include <limits>
#include <vector>

#include "core/shape.hpp"
#include "ops/filter/median/cpu/column_histograms.hpp"
#include "ops/filter/median/cpu/rows.hpp"
#include "ops/filter/median/cpu/sliding_histogram.hpp"

namespace voxpace::median_detail {
namespace {

constexpr i64 cache_line_bytes = 64;
// A network's blocks fit in the second-level cache, unless the window is a few samples that lie far apart.
constexpr i64 network_block_bytes = 128 * KiB;
constexpr i64 most_network_padded_bytes = 8 * MiB;
constexpr i64 network_row_cost_bytes = 256;
// Larger blocks have less padding to sort, but more empty bins to pass over.
constexpr i64 windows_in_sliding_block = 16;
constexpr i64 least_sliding_block = 4 * KiB;
constexpr i64 most_exchanges_in_task = 4 * MiB;
constexpr i64 column_block_results = 256 * KiB;
constexpr i64 most_column_block_width = 1 * KiB;

/// Reads the padded rows of a block as keys.
template <class Key>
class RowReader {
 public:
  RowReader(const Problem& problem, const Dims& origin, i64 width)
      : problem_(problem), origin_(origin), width_(width) {
    const WindowAxis& x = problem.axes.back();
    start_ = x.before * x.channels - origin.back();
    first_ = x.stride == 1 ? std::clamp<i64>(start_, 0, width) : width;
    last_ = std::clamp(start_ + x.length, first_, width);
    for (i64 i = 0; i < first_; ++i) others_.emplace_back(i, source_offset(&x, origin.back() + i));
    for (i64 i = last_; i < width; ++i) others_.emplace_back(i, source_offset(&x, origin.back() + i));
  }

  /// The line of the input that a row of the block comes from; null beyond a constant border.
  const Key* line_of(const Dims& row) const {
    i64 offset = 0;
    for (int axis = 0; axis < row.size(); ++axis)
      offset += source_offset(&problem_.axes[axis], origin_[axis] + row[axis]);
    return offset < 0 ? nullptr : problem_.input.data<const Key>() + offset;
  }

  void read(const Key* line, Key* keys) {
    const KeyCode code = problem_.code;
    const auto fill = static_cast<Key>(code.fill);
    if (line == nullptr) {
      std::fill_n(keys, width_, fill);
      has_met_nan_ |= fill == code.nan;
      return;
    }
    if (first_ < last_)
      has_met_nan_ |= samples_to_keys(line + (first_ - start_), keys + first_, last_ - first_, code);
    for (const auto& [i, source] : others_) {
      keys[i] = source < 0 ? fill : to_key(line[source], &code);
      has_met_nan_ |= keys[i] == code.nan;
    }
  }

  bool has_met_nan() const { return problem_.code.nan != 0 && has_met_nan_; }

 private:
  const Problem& problem_;
  Dims origin_;
  i64 width_;
  /// Where in a row the line starts, and the part of the row that is a plain copy.
  i64 start_, first_, last_;
  /// The other places, and their offsets in the line.
  std::vector<std::pair<i64, i64>> others_;
  bool has_met_nan_ = false;
};

/// Finds each row of results as soon as its last row of keys is read, so that memory and arithmetic overlap.
template <class Key>
void select_in_block(const Problem& problem, const Selection& selection, const Blocks::Block& block,
                     Key* keys, const Dims& strides) {
  const Dims padded = problem.padded(block.shape);
  const Dims out_strides = problem.strides();
  Key* out = problem.out.data<Key>() + offset_of(block.origin, out_strides);
  RowReader<Key> reader(problem, block.origin, padded.back());
  Dims row = Dims::filled(problem.rank() - 1, 0);
  const Key* line = reader.line_of(row);
  for (bool is_more = true; is_more;) {
    reader.read(line, keys + offset_of(row, strides));
    Dims result = row;
    for (int axis = 0; axis < row.size(); ++axis) result[axis] -= problem.axes[axis].window - 1;
    is_more = advance(row, padded);
    line = reader.line_of(row);
    if (std::ranges::min(result) < 0) continue;
    Key* medians = out + offset_of(result, out_strides);
    select_medians(selection, {.keys = keys + offset_of(result, strides),
                               .out = medians,
                               .count = block.shape.back(),
                               .may_have_nan = reader.has_met_nan(),
                               .upcoming = line != nullptr ? line + block.origin.back() : medians});
  }
}

template <class Key>
void filter_by_network(Job& job, const Problem& problem, const Network& network) {
  constexpr i64 bytes = sizeof(Key);
  const Blocks blocks(problem, network_row_cost_bytes / bytes, [&](const Dims& block) {
    return element_count(block) / block.back() * round_up(block.back() * bytes, cache_line_bytes) <=
               network_block_bytes &&
           element_count(problem.padded(block)) * bytes <= most_network_padded_bytes;
  });
  // Rows start on cache lines, so that fewer loads span two.
  Dims padded = problem.padded(blocks.largest());
  padded[problem.rank() - 1] = round_up(padded.back(), cache_line_bytes / bytes);
  const Dims strides = dense_strides(padded);
  const Selection selection{problem.taps(strides), network, problem.code};
  std::vector<Array> keys(job.threads());
  job.parallel_for(blocks.count(), 1, [&](i64 task, int worker) {
    if (keys[worker].size() == 0)
      keys[worker] = Array::zeros(dtype_of<Key>, {element_count(padded) + overrun_bytes / bytes});
    select_in_block(problem, selection, blocks[task], keys[worker].data<Key>(), strides);
  });
}

/// Calls `method(shape, keys, medians, worker)` for each block. Both arrays have the padded shape of the
/// largest, and a median goes where its window's first corner is.
template <class Key>
void for_each_block(Job& job, const Problem& problem, const Blocks& blocks,
                    FunctionRef<void(const Dims&, std::span<const Key>, Key*, int)> method) {
  const Dims padded = problem.padded(blocks.largest());
  const Dims strides = dense_strides(padded);
  const Dims out_strides = problem.strides();
  const i64 size = element_count(padded);
  std::vector<std::vector<Key>> buffers(job.threads());
  job.parallel_for(blocks.count(), 1, [&](i64 task, int worker) {
    buffers[worker].resize(2 * size);
    Key* keys = buffers[worker].data();
    Key* medians = keys + size;
    const Blocks::Block block = blocks[task];
    RowReader<Key> reader(problem, block.origin, padded.back());
    Dims row = Dims::filled(problem.rank() - 1, 0);
    do {
      reader.read(reader.line_of(row), keys + offset_of(row, strides));
    } while (advance(row, padded));

    method(block.shape, {keys, medians}, medians, worker);

    const KeyCode code = problem.code;
    const i64 width = block.shape.back();
    const i64 step = out_strides.back();
    do {
      const Key* found = medians + offset_of(row, strides);
      Key* out = problem.out.data<Key>() + offset_of(block.origin, out_strides) + offset_of(row, out_strides);
      for (i64 i = 0; i < width; ++i) out[i * step] = from_key(found[i], &code);
    } while (advance(row, block.shape));
  });
}

/// `edge` samples enter the window in a step.
template <class Key>
void filter_by_sliding(Job& job, const Problem& problem, i64 edge) {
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

/// Whether the keys are bytes, and the window is a box in the last two axes that is not too long.
bool suits_columns(const Problem& problem) {
  const i64 height = problem.axes[problem.rank() - 2].window;
  const i64 width = problem.axes.back().window;
  return problem.code.bytes == 1 && problem.count == problem.mask.size() && problem.count == height * width &&
         height > 1 && std::max(height, width) <= BytePlane::longest_window;
}

void filter_by_columns(Job& job, const Problem& problem) {
  const int y = problem.rank() - 2;
  const Blocks blocks(problem, 0, [&](const Dims& block) {
    const i64 results = element_count(block);
    return results == block[y] * block.back() && results <= column_block_results &&
           block.back() <= most_column_block_width;
  });
  const i64 pitch = problem.padded(blocks.largest()).back();
  for_each_block<u8>(job, problem, blocks,
                     [&](const Dims& shape, std::span<const u8> keys, u8* medians, int) {
                       filter_by_column_histograms({keys.data(), medians, pitch, shape[y], shape.back(),
                                                    problem.axes[y].window, problem.axes.back().window});
                     });
}

}  // namespace

void filter_on_cpu(Job& job, const Problem& problem) {
  const Problem batch_first =
      problem.with_axes_sorted([](const WindowAxis& axis) { return std::min<i64>(axis.window, 2); });
  const i64 edge = std::ssize(SlidingWindow(problem, problem.mask.shape()).steps.front().front);
  const bool has_network = problem.count <= most_wires;
  const Network network = has_network ? median_network(static_cast<int>(problem.count)) : Network{};

  // Rough costs of a result, in exchanges of a sliding histogram.
  constexpr i64 never = std::numeric_limits<i64>::max();
  const i64 lanes = std::max<i64>(vector_bytes() / problem.code.bytes, 1);
  const i64 by_sliding = edge + 12 + 5 * problem.code.bytes;
  const i64 by_network = has_network ? std::ssize(network) / lanes : never;
  const i64 by_columns = suits_columns(batch_first) ? 400 / lanes : never;

  visit_size(problem.code.bytes, [&]<class Key>(Key) {
    if (by_columns < std::min(by_network, by_sliding)) {
      filter_by_columns(job, batch_first);
    } else if (by_network < by_sliding) {
      filter_by_network<Key>(job, problem.with_channels_interleaved(), network);
    } else {
      filter_by_sliding<Key>(job, batch_first, edge);
    }
  });
}

}  // namespace voxpace::median_detail
