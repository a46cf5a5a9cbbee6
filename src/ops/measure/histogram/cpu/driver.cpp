#include <hwy/cache_control.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "core/axes.hpp"
#include "core/system/recycled.hpp"
#include "ops/measure/histogram/cpu/blocks.hpp"
#include "ops/measure/histogram/samples.hpp"

namespace voxpace::histogram_detail {
namespace {

constexpr i64 task_samples = 256 * KiB;
/// A table has as many copies as keep it to this many counts, which the second cache holds.
constexpr i64 most_copied_counts = 132 * KiB;
/// Workers share one table, rather than have more counts than this between them.
constexpr i64 most_separate_counts = 32 * MiB;
constexpr i64 cache_line_bytes = 64;

enum Operand : u8 { values_bytes, mask_bytes };

template <class Bits>
void copy_line(const u8* source, i64 step, i64 count, Bits* target) {
  if (step == sizeof(Bits)) {
    std::memcpy(target, source, count * sizeof(Bits));
    return;
  }
#pragma GCC unroll 4
  for (i64 i = 0; i < count; ++i) std::memcpy(target + i, source + i * step, sizeof(Bits));
}

/// Cuts a box into blocks, in the order of its memory. Those that do not lie there in one piece are gathered.
class BlockReader {
 public:
  explicit BlockReader(const Box& box)
      : box_(box),
        lines_(Axes(box.values.shape(), {box.values.strides(), box.mask.value_or(box.values).strides()})
                   .in_memory_order()
                   .collapsed()),
        line_(lines_.take_fastest()) {}

  void for_each_block(i64 task, FunctionRef<void(const Block&)> visit) const {
    const DType dtype = box_.values.dtype();
    const i64 end = std::min((task + 1) * task_samples, box_.values.size());
    const bool is_contiguous =
        line_.stride[values_bytes] == size_of(dtype) && (!box_.mask || line_.stride[mask_bytes] == 1);
    for (i64 first = task * task_samples; first < end;) {
      const i64 in_line = std::min(line_.extent - first % line_.extent, end - first);
      const i64 whole_blocks = is_contiguous ? in_line / block_samples : 0;
      const auto [values, mask] = addresses_of(first);
      for (i64 block = 0; block < whole_blocks; ++block) {
        // The steps that follow do not touch the array, so the hardware would stop reading ahead.
        const i64 bytes = block_samples * size_of(dtype);
        for (i64 at = 0; block + 2 < whole_blocks && at < bytes; at += cache_line_bytes)
          hwy::Prefetch(values + (block + 2) * bytes + at);
        visit({dtype, values + block * bytes, mask != nullptr ? mask + block * block_samples : nullptr});
      }
      first += whole_blocks * block_samples;
      if (whole_blocks > 0) continue;
      const i64 count = std::min(block_samples, end - first);
      visit_size(size_of(dtype), [&]<class Bits>(Bits) { gather<Bits>(first, count, visit); });
      first += count;
    }
  }

 private:
  std::pair<const u8*, const u8*> addresses_of(i64 index) const {
    const Offsets start = lines_.offsets(index / line_.extent);
    const auto address = [&](const View& view, Operand operand) {
      return view.data<const u8>() + start[operand] + index % line_.extent * line_.stride[operand];
    };
    return {address(box_.values, values_bytes), box_.mask ? address(*box_.mask, mask_bytes) : nullptr};
  }

  template <class Bits>
  void gather(i64 first, i64 count, FunctionRef<void(const Block&)> visit) const {
    std::array<Bits, block_samples> gathered;
    std::array<u8, block_samples> selected;
    for (i64 done = 0; done < count;) {
      const i64 length = std::min(line_.extent - (first + done) % line_.extent, count - done);
      const auto [values, mask] = addresses_of(first + done);
      copy_line(values, line_.stride[values_bytes], length, &gathered[done]);
      if (mask != nullptr) copy_line(mask, line_.stride[mask_bytes], length, &selected[done]);
      done += length;
    }
    const bool needs_mask = box_.mask || count < block_samples;
    if (!box_.mask && needs_mask) std::fill_n(selected.begin(), count, 1);
    std::fill(selected.begin() + count, selected.end(), 0);
    std::fill(gathered.begin() + count, gathered.end(), 0);
    visit({box_.values.dtype(), gathered.data(), needs_mask ? selected.data() : nullptr});
  }

  const Box& box_;
  Axes lines_;
  Axis line_;
};

}  // namespace

KeyRange range_on_cpu(Job& job, const Box& box, const KeyRange& within, double share) {
  const BlockReader reader(box);
  std::vector<KeyRange> ranges(static_cast<std::size_t>(job.threads()));
  job.parallel_for(ceil_div(box.values.size(), task_samples), share, [&](i64 task, int worker) {
    Distances distances;
    reader.for_each_block(task, [&](const Block& block) { lower_distances(block, within, distances); });
    ranges[worker].widen(range_at_distances(within, distances.above_first, distances.below_last));
  });
  KeyRange found;
  for (const KeyRange& range : ranges) found.widen(range);
  return found;
}

void count_on_cpu(Job& job, const Box& box, const Bins& bins, Counts& counts, double share) {
  const BlockReader reader(box);
  const i64 tasks = ceil_div(box.values.size(), task_samples);
  const i64 copy_size = bins.count + 1;
  const i64 copies = std::clamp<i64>(most_copied_counts / copy_size, 1, most_copies);
  const auto empty_table = [&] {
    Array table = recycled_array(DType::uint32, {copies * copy_size});
    std::ranges::fill(table.elements<u32>(), 0);
    return table;
  };
  const bool is_shared = bins.count * std::min<i64>(job.threads(), tasks) > most_separate_counts;

  for (i64 first = 0; first < tasks; first += most_samples_at_once / task_samples) {
    const i64 some = std::min(most_samples_at_once / task_samples, tasks - first);
    std::vector<Array> tables(static_cast<std::size_t>(job.threads()));
    tables.front() = empty_table();
    job.parallel_for(
        some, share * static_cast<double>(some) / static_cast<double>(tasks), [&](i64 task, int worker) {
          Array& own = tables[is_shared ? 0 : worker];
          if (own.size() == 0) own = empty_table();
          CountTable table{.is_shared = is_shared};
          for (i64 i = 0; i < most_copies; ++i) table.copies.at(i) = own.data<u32>() + i % copies * copy_size;
          reader.for_each_block(first + task, [&](const Block& block) { count_block(block, bins, table); });
        });
    u32* const sums = tables.front().data<u32>();
    for (const Array& table : tables) {
      for (i64 start = table.data<u32>() == sums ? copy_size : 0; start < table.size(); start += copy_size)
        std::transform(sums, sums + bins.count, table.data<u32>() + start, sums, std::plus());
    }
    counts.add(Counts(tables.front().sliced(0, 0, bins.count)));
  }
}

}  // namespace voxpace::histogram_detail
