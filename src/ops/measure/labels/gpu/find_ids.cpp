// The GPU's half of PreparedLabels.

#include <algorithm>
#include <bit>
#include <utility>

#include "core/axes.hpp"
#include "core/shape.hpp"
#include "kernels/labels_find_ids.hpp"
#include "ops/measure/labels/ids/ids.hpp"
#include "ops/measure/labels/ids/image_rows.hpp"
#include "ops/measure/labels/ids/prepared_labels.hpp"

namespace voxpace {

using namespace labels_detail;

namespace {

#include "ops/measure/labels/gpu/kernels/find_ids.h"

// The first table has room for small objects all over the image. The search starts again if it fills up.
constexpr i64 pixels_per_first_slot = 256;
constexpr i32 least_first_bits = 12;
constexpr i32 most_first_bits = 18;
constexpr i32 table_growth_bits = 4;
// Noise sends every pixel to a table that may be larger than the cache.
constexpr double worst_case_cost = 32;

/// The same elements in any order, dense and aligned for packs.
Array contiguous_keys(Job& job, const View& keys) {
  const ByteSpan span = byte_span(keys);
  i64 dense_stride = size_of(keys.dtype());
  Axes axes = Axes(keys.shape(), {keys.strides()}).in_memory_order().collapsed();
  bool is_contiguous = true;
  while (axes.size() > 0) {
    const Axis axis = axes.take_fastest();
    is_contiguous = is_contiguous && std::abs(axis.stride[0]) == dense_stride;
    dense_stride *= axis.extent;
  }
  if (is_contiguous && bytes_to_pack_boundary(keys, span.begin) == 0)
    return {keys.with_layout(keys.dtype(), {keys.size()}, {size_of(keys.dtype())}, span.begin), nullptr};
  Array copy = job.allocate(keys.dtype(), keys.shape());
  job.copy(keys, copy);
  return copy;
}

/// For the kernels that look up the row of each pixel.
gpu::Pass pass_over_images(const View& keys, i64 images, double share) {
  return {.tiles = images * ceil_div(keys.size() / images, ROWS_PER_TILE),
          .cost_spread = worst_case_cost,
          .order = gpu::Order::shuffled_if_cut,
          .share = share};
}

gpu::Kernel kernel_named(const char* name, const View& keys) {
  return with_key_type({kernels::labels_find_ids, name, IDS_GROUP_SIZE}, keys.dtype());
}

}  // namespace

void PreparedLabels::open_table(Job& job) {
  const auto bits_for = [](i64 count) { return static_cast<i32>(std::bit_width(static_cast<u64>(count))); };
  const i32 ample_bits = std::min(bits_for(2 * keys_.size()), static_cast<i32>(8 * size_of(keys_.dtype())));
  const i32 first_bits =
      std::min(std::clamp(bits_for(keys_.size() / pixels_per_first_slot), least_first_bits, most_first_bits),
               ample_bits);
  device_table_ = {};
  device_table_ = IdTable::empty(job, keys_.dtype(), std::max(first_bits, least_table_bits_));
}

bool PreparedLabels::read_table(Job& job) {
  const IdTable::Contents found = device_table_.number_slots(job);
  const std::span<const u64> keys = found.keys.elements<u64>();
  const DType dtype = keys_.dtype();
  check_whole_numbers(dtype, keys);
  const bool is_beyond_all_tables = found.is_full && device_table_.bits == IdTable::most_bits;
  check_label_count(is_beyond_all_tables ? most_labels + 1 : std::ssize(keys));
  least_table_bits_ = device_table_.bits + table_growth_bits;
  if (found.is_full) return false;

  // Ordinary labels are their own keys, and the table has sorted them.
  const u64 last_key = keys.empty() ? 0 : keys.back();
  if (found.is_sorted && *number_keys(dtype, {&last_key, 1}).ids.data<u64>() == last_key) {
    ids_ = found.keys.sharing(found.keys.with_layout(id_type_of(dtype), found.keys.shape(), {sizeof(u64)}));
  } else {
    const Numbering numbering = number_keys(dtype, keys, CancelCheck(job.progress()));
    device_table_.renumber(job, numbering.rows);
    ids_ = numbering.ids;
  }
  has_ids_ = true;
  return ids_.size() == std::ssize(keys);
}

void PreparedLabels::find_ids_on_gpu(Job& job, double share) {
  const Array keys = contiguous_keys(job, keys_);
  const i64 tiles = ceil_div(keys.nbytes(), pack_bytes * IDS_GROUP_SIZE * IDS_PACKS_PER_ITEM);
  while (!has_ids_) {
    open_table(job);
    job.launch(kernel_named("find_ids", keys),
               {.tiles = tiles,
                .cost_spread = worst_case_cost,
                .order = gpu::Order::shuffled_if_cut,
                .share = std::exchange(share, 0)},
               keys, keys.size(), device_table_.entries, device_table_.bits);
    read_table(job);
  }
}

void PreparedLabels::find_ranges_on_gpu(Job& job, std::span<RowRange> ranges, double share) const {
  const IdTable& table = device_table_;
  const i64 images = std::ssize(ranges);
  const Array found = job.allocate_zeros(DType::uint8, {static_cast<i64>(ranges.size_bytes())});
  job.launch(kernel_named("find_ranges", keys_), pass_over_images(keys_, images, share),
             job.to_device_dense(keys_), keys_.size() / images, table.entries, table.rows, table.bits, found);
  job.copy(found, View::host(reinterpret_cast<u8*>(ranges.data()), found.shape()));
}

void PreparedLabels::write_rows_on_gpu(Job& job, const View& rows, std::span<const ImageNumbering> images,
                                       double share) const {
  const IdTable& table = device_table_;
  const i64 count = std::ssize(images);
  job.launch(kernel_named("write_rows", keys_), pass_over_images(keys_, count, share),
             job.to_device_dense(keys_), keys_.size() / count, table.entries, table.rows, table.bits,
             images.front(), count > 1 ? job.upload(images) : Array(), rows);
}

}  // namespace voxpace
