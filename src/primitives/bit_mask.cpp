#include "primitives/bit_mask.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/axes.hpp"
#include "core/shape.hpp"
#include "kernels/bit_mask.hpp"

namespace voxpace {
namespace {

#include "primitives/bit_mask.h"

constexpr int group_size = 256;
constexpr i64 host_word_bits = 64;
constexpr i64 gpu_word_bits = 32;

i64 step_of(const View& samples) {
  return samples.shape().back() == 1 ? size_of(samples.dtype()) : samples.strides().back();
}

/// A walk over chunks of `chunk_bits` columns, `row_chunks` to a row, in the memory order of the samples.
/// Its operands are those of bit_mask.h.
Axes chunks_of(const View& samples, const BitMask& mask, i64 chunk_bits, i64 row_chunks) {
  Axes chunks(samples.shape(), {samples.strides(), mask.words.strides()});
  const i64 step = step_of(samples);
  // Where no chunk is partial the column does not matter, and dense rows join into one.
  const bool is_ragged = row_chunks * chunk_bits != mask.width;
  chunks.take_fastest();
  const Axis row{row_chunks, {chunk_bits * step, chunk_bits / 8, is_ragged ? chunk_bits : 0}};
  if (step == size_of(samples.dtype())) chunks = chunks.in_memory_order(SAMPLE_BYTES);
  chunks.push_back(row);
  if (step != size_of(samples.dtype())) chunks = chunks.in_memory_order(SAMPLE_BYTES);
  return chunks.collapsed();
}

/// Calls `visit(sample_bytes, words, columns)` for stretches of rows, in parallel.
void for_each_stretch(Job& job, const View& samples, const BitMask& mask, double share,
                      FunctionRef<void(i64, u64*, i64)> visit) {
  constexpr i64 task_samples = 256 * KiB;
  // Rows with gaps go a few cache lines at a time, so that their neighbours find those lines still there.
  const i64 step = step_of(samples);
  const i64 longest = std::abs(step) <= 2 * pack_bytes ? task_samples : 2 * host_word_bits;
  const i64 length = std::min(longest, mask.row_words() * host_word_bits);
  Axes stretches = chunks_of(samples, mask, length, ceil_div(mask.width, length));
  const i64 count = stretches.count();
  const Axis line = stretches.take_fastest();
  const i64 per_task = task_samples / length;
  job.parallel_for(ceil_div(count, per_task), share, [&](i64 task, int /*worker*/) {
    const i64 end = std::min(count, (task + 1) * per_task);
    for (i64 index = task * per_task; index < end;) {
      const Offsets start = stretches.offsets(index / line.extent);
      for (i64 i = index % line.extent; i < line.extent && index < end; ++i, ++index) {
        const auto at = [&](std::size_t operand) { return start[operand] + i * line.stride[operand]; };
        visit(at(SAMPLE_BYTES), mask.words.data<u64>() + at(MASK_BYTES) / i64{sizeof(u64)},
              std::min(length, mask.width - at(COLUMN)));
      }
    }
  });
}

gpu::Kernel kernel_for(bool is_packing, i64 sample_bytes) {
  const DType sample = visit_size(sample_bytes, []<class T>(T) { return dtype_of<T>; });
  return {kernels::bit_mask,
          is_packing ? "pack_bits" : "unpack_bits",
          group_size,
          {{"IS_PACKING", is_packing}, {"Sample", sample}, {"SAMPLE_SIZE", sample_bytes}}};
}

/// Every layout shares one rate, though samples with gaps between them cost many times more.
gpu::Pass pass_over(const Axes& chunks, const View& samples, double share) {
  constexpr double worst_gather_cost = 32;
  const bool has_long_rows = step_of(samples) == size_of(samples.dtype()) && samples.shape().back() >= 256;
  return {.tiles = ceil_div(chunks.count(), i64{group_size} * CHUNKS_PER_ITEM),
          .cost_spread = has_long_rows ? 2 : worst_gather_cost,
          .share = share};
}

}  // namespace

BitMask BitMask::allocate(Job& job, const Dims& shape) {
  Dims in_words = shape;
  in_words[shape.size() - 1] = ceil_div(shape.back(), job.on_gpu() ? gpu_word_bits : host_word_bits);
  return {.words = job.allocate(job.on_gpu() ? DType::uint32 : DType::uint64, in_words),
          .width = shape.back()};
}

BitMask pack_bits(Job& job, const View& samples, SetBits set, double share) {
  BitMask mask = BitMask::allocate(job, samples.shape());
  const DType dtype = samples.dtype();
  const i64 step = step_of(samples);
  if (!job.on_gpu()) {
    for_each_stretch(job, samples, mask, share, [&](i64 offset, u64* words, i64 columns) {
      pack_row(samples.bytes() + offset, dtype, step, columns, set, words);
    });
    return mask;
  }
  const i64 chunk_bits = PACKED_CHUNK_BITS(size_of(dtype));
  const Axes chunks = chunks_of(samples, mask, chunk_bits, mask.row_words() * gpu_word_bits / chunk_bits);
  const ByteSpan span = byte_span(samples);
  job.launch(kernel_for(/*is_packing=*/true, size_of(dtype)), pass_over(chunks, samples, share), samples,
             mask.words, chunks.table(), chunks.count(), mask.width, step, span.begin, span.end,
             magnitude_bits(dtype), set == SetBits::zero ? ~u32{0} : u32{0});
  return mask;
}

void prepare_unpacking(Job& job) { job.prepare(kernel_for(/*is_packing=*/false, 1)); }

void unpack_bits(Job& job, const BitMask& mask, const View& out, SetBits set, double share) {
  const i64 step = step_of(out);
  if (!job.on_gpu()) {
    for_each_stretch(job, out, mask, share, [&](i64 offset, const u64* words, i64 columns) {
      unpack_row(words, columns, set, out.data<u8>() + offset, step);
    });
    return;
  }
  // The kernel moves each chunk back to the start of a pack, so a row may need one more.
  const bool is_skewed = step == 1 && mask.width >= pack_bytes && row_alignment(out) != pack_bytes;
  const Axes chunks =
      chunks_of(out, mask, pack_bytes, ceil_div(mask.width, pack_bytes) + (is_skewed ? 1 : 0));
  job.launch(kernel_for(/*is_packing=*/false, 1), pass_over(chunks, out, share), mask.words, out,
             chunks.table(), chunks.count(), mask.width, step, is_skewed ? i32{pack_bytes - 1} : 0,
             set == SetBits::zero ? ~u32{0} : u32{0});
}

}  // namespace voxpace
