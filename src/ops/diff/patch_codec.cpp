#include "ops/diff/patch_codec.hpp"

#include <algorithm>
#include <utility>

#include "core/bools.hpp"
#include "core/fail.hpp"
#include "ops/diff/positions.hpp"

namespace voxpace::diff_detail {
namespace {

constexpr i64 changes_per_block = i64{1} << 18;
constexpr i64 most_varint_bytes = 9;  // of 7 bits each
constexpr i64 most_array_bytes = i64{1} << 58;

/// A type's code in a file is its place here.
constexpr std::array coded_types{DType::boolean, DType::int8,    DType::int16,  DType::int32,
                                 DType::int64,   DType::uint8,   DType::uint16, DType::uint32,
                                 DType::uint64,  DType::float32, DType::float64};

/// Swaps the two axes of a matrix of bytes. Values compress better with all their first bytes together.
void transpose(const std::byte* source, i64 rows, i64 columns, std::byte* target) {
  for (i64 row = 0; row < rows; ++row) {
    for (i64 column = 0; column < columns; ++column) target[column * rows + row] = *source++;
  }
}

void append_varint(Bytes& bytes, i64 value) {
  for (; value >= 0x80; value >>= 7) bytes.push_back(static_cast<std::byte>((value & 0x7f) | 0x80));
  bytes.push_back(static_cast<std::byte>(value));
}

/// Turns pairs of a gap and the length of a run into dirty tiles.
class RunReader {
 public:
  explicit RunReader(i64 voxels) : voxels_(voxels) {}

  void add_block(std::span<const std::byte> bytes, i64 changes) {
    while (changes > 0) {
      position_ += varint(bytes, voxels_ - position_);
      const i64 length = varint(bytes, std::min(changes, voxels_ - position_));
      if (length == 0) reject();
      marker_.mark(position_, position_ + length);
      position_ += length;
      changes -= length;
    }
    if (!bytes.empty()) reject();
  }

  TileList finish() && { return std::move(marker_).finish(); }

 private:
  [[noreturn]] static void reject() { fail<FileError>("damaged: its runs do not fit its box and its count"); }

  static i64 varint(std::span<const std::byte>& bytes, i64 most) {
    i64 value = 0;
    for (i64 i = 0; i < std::min<i64>(most_varint_bytes, std::ssize(bytes)); ++i) {
      const auto byte = std::to_integer<i64>(bytes[i]);
      value |= (byte & 0x7f) << 7 * i;
      if (value > most) break;
      if (byte >= 0x80) continue;
      bytes = bytes.subspan(static_cast<std::size_t>(i + 1));
      return value;
    }
    reject();
  }

  i64 voxels_;
  i64 position_ = 0;
  TileMarker marker_;
};

Region read_region(FileReader& file, const Dims& shape) {
  Region region{.shape = shape};
  for (const i64 extent : shape) {
    const i64 start = file.count("the start of its box", extent);
    region.box.start.push_back(start);
    region.box.stop.push_back(start + file.count("the extent of its box", extent - start));
  }
  while (region.order.size() < shape.size()) region.order.push_back(file.number<u8>());
  if (!std::is_permutation(region.order.begin(), region.order.end(), c_order(shape.size()).begin())) {
    fail<FileError>("damaged: {} is no order of its axes", to_string(region.order));
  }
  return region;
}

}  // namespace

void write_kind(FileWriter& file, const ArrayKind& kind) {
  file.number(
      static_cast<u8>(std::find(coded_types.begin(), coded_types.end(), kind.dtype) - coded_types.begin()));
  file.number(static_cast<u8>(kind.shape.size()));
  for (const i64 extent : kind.shape) file.number(extent);
}

ArrayKind read_kind(FileReader& file) {
  const auto code = file.number<u8>();
  const auto rank = file.number<u8>();
  if (code >= coded_types.size() || rank > max_rank) {
    fail<FileError>("damaged: it gives type code {} and {} dimensions", code, rank);
  }
  ArrayKind kind{.dtype = coded_types[code]};
  for (i64 room = most_array_bytes / size_of(kind.dtype); kind.shape.size() < rank;) {
    kind.shape.push_back(file.count("an extent of its shape", room));
    room /= std::max<i64>(kind.shape.back(), 1);
  }
  return kind;
}

EditWriter::EditWriter(FileWriter& file, DType dtype, const Region& region, i64 count)
    : file_(file), voxel_bytes_(size_of(dtype)), changes_left_(count) {
  for (int axis = 0; axis < region.shape.size(); ++axis) {
    file.number(region.box.start[axis]);
    file.number(region.box.stop[axis] - region.box.start[axis]);
  }
  for (const i64 axis : region.order) file.number(static_cast<u8>(axis));
  file.number(count);
  start_block();
}

void EditWriter::start_block() {
  block_changes_ = std::min(changes_left_, changes_per_block);
  changes_left_ -= block_changes_;
  changes_in_block_ = 0;
  runs_.clear();
  for (Bytes* planes : {&old_planes_, &new_planes_}) {
    planes->resize(static_cast<std::size_t>(block_changes_ * voxel_bytes_));
  }
}

void EditWriter::end_run() {
  if (run_end_ == run_start_) return;
  append_varint(runs_, run_start_ - previous_run_end_);
  append_varint(runs_, run_end_ - run_start_);
  previous_run_end_ = run_start_ = run_end_;
}

void EditWriter::add(i64 position, const std::byte* old_value, const std::byte* new_value) {
  if (position != run_end_) {
    end_run();
    run_start_ = position;
  }
  run_end_ = position + 1;
  for (i64 plane = 0; plane < voxel_bytes_; ++plane) {
    old_planes_[plane * block_changes_ + changes_in_block_] = old_value[plane];
    new_planes_[plane * block_changes_ + changes_in_block_] = new_value[plane];
  }
  if (++changes_in_block_ < block_changes_) return;
  end_run();
  for (const Bytes* content : {&runs_, &old_planes_, &new_planes_}) file_.compressed(*content);
  start_block();
}

void write_edit(FileWriter& file, const PatchData& patch) {
  EditWriter edit(file, patch.dtype, patch.region, patch.totals.changes);
  if (patch.totals.changes == 0) return;
  PatchData on_host = patch;
  if (patch.storage.memory() != Memory::host) on_host.storage = Context().to_host(patch.storage);

  const DirtyTile* tiles = on_host.dirty_tiles().data<DirtyTile>();
  const u32* words = on_host.words().data<u32>();
  const std::byte* old_values = on_host.values(Side::old_values).data();
  const std::byte* new_values = on_host.values(Side::new_values).data();
  TileOffsets buffer{};
  i64 at = 0;
  for (const DirtyTile* tile = tiles; tile != tiles + patch.totals.dirty_tiles; ++tile) {
    for (const u16 offset : read_offsets(tile, words, buffer)) {
      edit.add(tile->index * TILE_VOXELS + offset, old_values + at, new_values + at);
      at += size_of(patch.dtype);
    }
  }
}

PatchData read_edit(FileReader& file, const ArrayKind& kind) {
  PatchData patch{kind.dtype, read_region(file, kind.shape)};
  const i64 count = file.count("its count of changes", patch.region.voxels());
  if (count == 0) return patch;

  // Memory grows with the blocks that are really there, whatever the count says.
  const i64 voxel_bytes = size_of(kind.dtype);
  RunReader runs(patch.region.voxels());
  std::vector<std::array<Bytes, 2>> blocks;
  for (i64 done = 0; done < count; done += changes_per_block) {
    const i64 changes = std::min(changes_per_block, count - done);
    runs.add_block(file.compressed(2, 2 * most_varint_bytes * changes), changes);
    for (Bytes& planes : blocks.emplace_back()) {
      planes = file.compressed(changes * voxel_bytes, changes * voxel_bytes);
    }
  }

  std::move(runs).finish().start_patch(patch);
  for (const Side side : {Side::old_values, Side::new_values}) {
    std::byte* next = patch.values(side).data();
    for (auto& block : blocks) {
      const Bytes planes = std::move(block[static_cast<std::size_t>(side)]);
      transpose(planes.data(), voxel_bytes, std::ssize(planes) / voxel_bytes, next);
      if (kind.dtype == DType::boolean) normalize_bools({next, planes.size()});
      next += planes.size();
    }
  }
  return patch;
}

}  // namespace voxpace::diff_detail
