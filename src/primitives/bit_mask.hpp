#pragma once

#include "runtime/job.hpp"

namespace voxpace {

/// One bit for each sample of an array, in rows along its last axis. Column `x` is bit `x % n` of the row's
/// word `x / n`, for words of n bits. Each row starts a word, and the bits past its end are 0.
struct BitMask {
  /// Dense, on the job's device: uint32 on a GPU and uint64 on the CPU. Its shape is that of the samples,
  /// but for the last axis, which counts a row's words.
  Array words;
  /// The samples in a row.
  i64 width = 0;

  /// A mask for samples of this shape, whose words are not initialised.
  static BitMask allocate(Job& job, const Dims& shape);

  i64 row_words() const { return words.shape().back(); }
  i64 rows() const { return words.size() / row_words(); }
};

/// Which samples the set bits stand for. Both zeros of a float are zero, and NaN is not.
enum class SetBits : u8 { nonzero, zero };

// The arrays below are not empty and have at least one axis. The job holds them, and their elements are
// aligned. Any strides will do, but the fastest rows are those without gaps: transpose a view to get them.

/// Packs samples of any type.
BitMask pack_bits(Job& job, const View& samples, SetBits set = SetBits::nonzero, double share = 0);
/// The reverse, into 0 and 1 of a one-byte type.
void unpack_bits(Job& job, const BitMask& mask, const View& out, SetBits set = SetBits::nonzero,
                 double share = 0);
/// Starts to compile for a later unpack_bits on a GPU.
void prepare_unpacking(Job& job);

// The same for one row on the host, whose samples are `step` bytes apart.

void pack_row(const std::byte* samples, DType dtype, i64 step, i64 width, SetBits set, u64* words);
void unpack_row(const u64* words, i64 width, SetBits set, u8* out, i64 step);

/// The bits of a sample that decide whether it is zero: all but a float's sign.
constexpr u64 magnitude_bits(DType dtype) {
  return ~u64{0} >> (64 - 8 * size_of(dtype) + (is_float(dtype) ? 1 : 0));
}

}  // namespace voxpace
