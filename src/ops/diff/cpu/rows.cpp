#include "ops/diff/cpu/rows.hpp"

#include <algorithm>
#include <cstring>
#include <functional>

#include "core/bools.hpp"

namespace voxpace::diff_detail::cpu {

Rows::Rows(const Dims& shape, const Dims& index_strides) : rows_(Axes(shape, {index_strides}).collapsed()) {
  const Axis row = rows_.take_fastest();
  length_ = row.extent;
  step_ = row.stride[0];
}

Rows::Rows(const View& array) : Rows(array.shape(), array.strides()) {
  data_ = const_cast<std::byte*>(array.bytes());  // callers that write have checked that they may
  voxels_ = array.size();
  voxel_bytes_ = size_of(array.dtype());
  is_bool_ = array.dtype() == DType::boolean;
}

std::span<const std::byte> Rows::run_from(i64 position) const {
  if (step_ != voxel_bytes_) return {};
  const std::byte* row = data_ + rows_.offsets(position / length_)[0];
  return {row + position % length_ * step_, row + length_ * step_};
}

bool Rows::has_same_bytes(const Rows& other, i64 origin) const {
  const i64 end = std::min<i64>(origin + TILE_VOXELS, voxels_);
  for (i64 position = origin; position < end;) {
    const auto mine = run_from(position);
    const auto theirs = other.run_from(position);
    const i64 bytes = std::min<i64>({std::ssize(mine), std::ssize(theirs), (end - position) * voxel_bytes_});
    if (bytes == 0 || std::memcmp(mine.data(), theirs.data(), static_cast<std::size_t>(bytes)) != 0)
      return false;
    position += bytes / voxel_bytes_;
  }
  return true;
}

const std::byte* Rows::whole_tile(i64 origin, std::byte* buffer) const {
  const auto run = run_from(origin);
  if (!is_bool_ && std::ssize(run) >= TILE_VOXELS * voxel_bytes_) return run.data();
  const i64 voxels = std::min<i64>(TILE_VOXELS, voxels_ - origin);
  gather(origin, std::span(every_offset).first(static_cast<std::size_t>(voxels)), buffer);
  std::fill(buffer + voxels * voxel_bytes_, buffer + TILE_VOXELS * voxel_bytes_, std::byte{0});
  return buffer;
}

/// Calls `visit(done, part, base)` for each part of the offsets that lies in one row. `done` offsets come
/// before it, and its voxels are at base + offset × step_.
template <class Visit>
void Rows::for_each_row(i64 origin, std::span<const u16> offsets, const Visit& visit) const {
  for (i64 done = 0; done < std::ssize(offsets);) {
    const u16* first = offsets.data() + done;
    const i64 row = (origin + *first) / length_;
    const i64 row_start = row * length_ - origin;
    const i64 row_end = row_start + length_;
    const u16* last = first + std::min<i64>(std::ssize(offsets) - done, row_end - *first);
    if (last[-1] >= row_end) last = std::lower_bound(first, last, row_end);
    visit(done, std::span(first, last), rows_.offsets(row)[0] - row_start * step_);
    done += last - first;
  }
}

/// Calls `move(address, at, bytes)` for pieces of the array that belong `at` bytes into a list of values.
template <class Move>
void Rows::move_voxels(i64 origin, std::span<const u16> offsets, const Move& move) const {
  visit_size(voxel_bytes_, [&]<class T>(T) {
    for_each_row(origin, offsets, [&](i64 done, std::span<const u16> part, i64 base) {
      // Copies, as the compiler must assume that a store of bytes changes any member.
      const Move move_one = move;
      std::byte* const data = data_;
      const i64 step = step_;
      i64 at = done * i64{sizeof(T)};
      if (step == sizeof(T) && part.back() - part.front() + 1 == std::ssize(part)) {
        move_one(data + (base + part.front() * step), at, part.size() * sizeof(T));
        return;
      }
      for (const u16 offset : part) {
        move_one(data + (base + offset * step), at, sizeof(T));
        at += sizeof(T);
      }
    });
  });
}

void Rows::gather(i64 origin, std::span<const u16> offsets, std::byte* values) const {
  move_voxels(origin, offsets, [values](const std::byte* address, i64 at, std::size_t bytes) {
    std::memcpy(values + at, address, bytes);
  });
  if (is_bool_) normalize_bools({values, offsets.size()});
}

void Rows::toggle(i64 origin, std::span<const u16> offsets, const std::byte* values) const {
  const auto toggle_with = [&](auto combine) {
    move_voxels(origin, offsets, [=](std::byte* address, i64 at, std::size_t bytes) {
      std::transform(address, address + bytes, values + at, address, combine);
    });
  };
  if (is_bool_) {
    toggle_with(
        [](std::byte old, std::byte bit) { return bit == std::byte{0} ? old : std::min(old, bit) ^ bit; });
  } else {
    toggle_with(std::bit_xor());
  }
}

void Rows::scatter(i64 origin, std::span<const u16> offsets, const std::byte* values) const {
  move_voxels(origin, offsets, [values](std::byte* address, i64 at, std::size_t bytes) {
    std::memcpy(address, values + at, bytes);
  });
}

void Rows::flat_indices(i64 origin, std::span<const u16> offsets, i64 first_index, i64* indices) const {
  for_each_row(origin, offsets, [&](i64 done, std::span<const u16> part, i64 base) {
    std::transform(part.begin(), part.end(), indices + done,
                   [start = first_index + base, step = step_](u16 offset) { return start + offset * step; });
  });
}

}  // namespace voxpace::diff_detail::cpu
