#include "ops/filter/morphology/cpu/tile_buffer.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/shape.hpp"

namespace voxpace::morphology_detail {
namespace {

constexpr int taps_per_step = 3;
/// Up to here, joining windows is cheaper than van Herk's three steps.
constexpr i64 most_rows_joined = 16;

}  // namespace

TileBuffer::TileBuffer(const Pass& pass)
    : pass_(pass),
      functions_(row_functions(pass.sample_bits)),
      keys_(Array::zeros(DType::uint8, {pass.packs * pack_bytes + 3 * vector_bytes})) {
  outside_ = key_of(pass.keys.outside, &pass.keys);
  if (pass.sample_bits == 32)
    outside_ = key_of(static_cast<u32>(pass.keys.outside), &pass.keys) * u64{0x100000001};
}

/// For bits, it may go on to the end of a word.
void TileBuffer::fill(u8* row, i64 first, i64 end) const {
  if (first >= end) return;
  const i64 first_bit = first * pass_.sample_bits;
  u64* word = reinterpret_cast<u64*>(row) + first_bit / 64;
  const u64 kept = (u64{1} << first_bit % 64) - 1;
  u64 partial = 0;
  std::memcpy(&partial, word, sizeof(u64));
  partial = (partial & kept) | (outside_ & ~kept);
  std::memcpy(word++, &partial, sizeof(u64));
  for (const u8* const last = row + bytes_of(end); reinterpret_cast<u8*>(word) < last; ++word)
    std::memcpy(word, &outside_, sizeof(u64));
}

void TileBuffer::copy_border(u8* row, const u8* samples) const {
  if (pass_.sample_bits == 1) {
    for (const auto& [place, column] : border_) {
      const u64 bit =
          (reinterpret_cast<const u64*>(samples)[column / 64] ^ pass_.keys.order.sign) >> column % 64 & 1;
      u64& word = reinterpret_cast<u64*>(row)[place / 64];
      word = (word & ~(u64{1} << place % 64)) | bit << place % 64;
    }
    return;
  }
  visit_size(pass_.sample_bits / 8, [&]<class Word>(Word) {
    for (const auto& [place, column] : border_)
      reinterpret_cast<Word*>(row)[place] =
          key_of(reinterpret_cast<const Word*>(samples)[column], &pass_.keys);
  });
}

void TileBuffer::load(const View& samples, const Tile& tile, i64 image, const Bounds& bounds) {
  const Tiling& tiling = pass_.tiling;
  skew_ = static_cast<i32>(bounds.start[X] & (8 * pack_bytes / pass_.sample_bits - 1));
  length_ = skew_ + flat_length(&tiling, &tile) +
            flat_distance(&tiling, bounds.span[Z], bounds.span[Y], bounds.span[X]);

  // Of the buffer's columns up to `end`, those from `inside` up to `inside_end` lie within the array.
  const i64 left = tile.origin[X] + bounds.start[X] - skew_;
  const i64 end = skew_ + tile.extent[X] + bounds.span[X];
  const i64 inside = std::clamp<i64>(-left, 0, end);
  const i64 inside_end = std::clamp<i64>(tiling.width - left, 0, end);
  const bool is_constant = tiling.border[X].is_constant != 0;
  border_.clear();
  if (!is_constant) {
    for (i64 place = skew_; place < inside; ++place)
      border_.push_back({place, source_column(&tiling, left + place)});
    for (i64 place = inside_end; place < end; ++place)
      border_.push_back({place, source_column(&tiling, left + place)});
  }

  for (i64 z = 0; z < tile.extent[Z] + bounds.span[Z]; ++z) {
    for (i64 y = 0; y < tile.extent[Y] + bounds.span[Y]; ++y) {
      u8* const row = keys_.data<u8>() + bytes_of(flat_distance(&tiling, z, y, 0));
      const i64 start = source_row(&tiling, image, tile.origin[Z] + bounds.start[Z] + z,
                                   tile.origin[Y] + bounds.start[Y] + y);
      if (start == OUTSIDE) {
        fill(row, 0, end);
        continue;
      }
      const u8* const source = samples.data<const u8>() + bytes_of(start);
      if (inside < inside_end) {
        functions_.to_keys(row + bytes_of(inside), source + bytes_of(left + inside),
                           bytes_of(inside_end - inside), pass_.keys);
      }
      if (is_constant) {
        fill(row, 0, inside);
        fill(row, inside_end, end);
      } else {
        copy_border(row, source);
      }
    }
  }
}

void TileBuffer::grow_windows(i32 span, i32 goal, i32 stride) {
  if (span == 0 && goal / stride >= most_rows_joined && stride % pass_.tiling.pitch == 0) {
    grow_by_blocks(goal / stride + 1, stride);
    return;
  }
  u8* const keys = keys_.data<u8>();
  while (span < goal) {
    std::array<i32, taps_per_step> offsets{};
    std::size_t count = 0;
    i32 gain = 0;
    while (count < offsets.size() && span + gain < goal)
      offsets[count++] = gain = std::min(gain + span + stride, goal - span);
    span += gain;
    length_ -= gain;
    functions_.maximum(keys, keys, keys, {offsets.data(), count}, bytes_of(length_), {});
  }
}

/// Van Herk (1992), and Gil and Werman (1993): a window of so many rows is the end of one block of as many,
/// and the start of the next.
void TileBuffer::grow_by_blocks(i64 rows, i32 stride) {
  const i64 row_bytes = bytes_of(stride);
  const i64 all_bytes = bytes_of(length_);
  length_ -= (rows - 1) * stride;
  running_.resize(row_bytes + vector_bytes);
  u8* const running = running_.data();
  // Takes the greater of two rows, as far as the second is loaded.
  const auto take_greater = [&](u8* out, const u8* first, const u8* second, i64 row) {
    constexpr std::array<i32, 1> no_offset{0};
    functions_.maximum(out, first, second, no_offset, std::min(row_bytes, all_bytes - row * row_bytes), {});
  };
  const auto row_at = [&](i64 row) { return keys_.data<u8>() + row * row_bytes; };

  const i64 results = ceil_div(length_, stride);
  for (i64 first = 0; first < results; first += rows) {
    const i64 next = first + rows;
    for (i64 row = next - 1; row > first; --row)
      take_greater(row_at(row - 1), row_at(row - 1), row_at(row), row);
    for (i64 i = 0; i + 1 < rows && first + i + 1 < results; ++i) {
      take_greater(running, i == 0 ? row_at(next) : running, row_at(next + i), next + i);
      take_greater(row_at(first + i + 1), row_at(first + i + 1), running, next + i);
    }
  }
}

}  // namespace voxpace::morphology_detail
