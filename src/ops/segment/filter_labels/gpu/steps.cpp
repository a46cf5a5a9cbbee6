#include <bit>
#include <utility>

#include "kernels/filter_labels.hpp"
#include "kernels/filter_labels_choose.hpp"
#include "ops/segment/filter_labels/table.hpp"
#include "primitives/scan.hpp"
#include "primitives/sort_key.hpp"

namespace voxpace::filter_labels_detail {
namespace {

constexpr int group_size = 256;
/// A tile is measured in rounds, in each of which a work-item takes this many samples.
constexpr i64 samples_per_item = 16;
constexpr i64 rounds = 4;
constexpr i64 painted_packs = 2;
constexpr i64 slots_per_item = 4;
constexpr int cache_bits = 10;
/// A pass of the sort merges 2^this runs.
constexpr int merged_bits = 2;
/// Background is only read, whereas noise sends each sample to a table that may be larger than the cache.
constexpr double cost_spread = 64;
/// A search may stay in the nearest cache, or miss them all.
constexpr double search_cost_spread = 16;

gpu::Kernel kernel_for(const char* name, DType dtype, bool is_hashed, bool has_batch) {
  return {kernels::filter_labels,
          name,
          group_size,
          {{"Bits", visit_size(size_of(dtype), []<class Bits>(Bits) { return dtype_of<Bits>; })},
           {"IS_HASHED", is_hashed},
           {"HAS_BATCH", has_batch},
           {"SAMPLES_PER_ITEM", samples_per_item},
           {"ROUNDS", rounds},
           {"PAINTED_PACKS", painted_packs},
           {"SLOTS_PER_ITEM", slots_per_item},
           {"CACHE_BITS", cache_bits}}};
}

gpu::Kernel kernel_for(const char* name, const Box& box, const ObjectTable& table) {
  return kernel_for(name, box.labels.dtype(), table.is_hashed, box.has_batch());
}

/// For a kernel whose parameters start with TABLE_PARAMETERS.
template <class... Args>
void launch(Job& job, const char* name, const gpu::Pass& pass, const Box& box, const ObjectTable& table,
            const Args&... args) {
  job.launch(kernel_for(name, box, table), pass, box.labels, static_cast<u32>(box.labels.size()), box.ids,
             box.images.table(), table.slots, table.sizes, table.owners, table.status, args...);
}

gpu::Pass pass_over(const Box& box, i64 tile_samples, double share) {
  return {.tiles = ceil_div(box.labels.size(), tile_samples),
          .cost_spread = cost_spread,
          .order = gpu::Order::shuffled_if_cut,
          .share = share};
}

void paint(Job& job, const Box& box, const ObjectTable& table, const View& new_ids, u32 keeps_ids,
           const View& out, double share) {
  const i64 tile_samples = group_size * painted_packs * pack_bytes / size_of(out.dtype());
  launch(job, "paint", pass_over(box, tile_samples, share), box, table, new_ids, keeps_ids,
         static_cast<u32>(box.image_step), out);
}

void measure(Job& job, const Box& box, const ObjectTable& table, double share) {
  launch(job, "measure", pass_over(box, group_size * samples_per_item * rounds, share), box, table,
         static_cast<u32>(box.image_step));
}

void mark_faces(Job& job, const Box& box, const ObjectTable& table) {
  for (const auto& [start, positions] : box.faces) {
    launch(job, "mark_face", {.tiles = ceil_div(positions.count(), group_size), .cost_spread = cost_spread},
           box, table, start, positions.table(), positions.count());
  }
}

i64 paint_by_rule(Job& job, const Box& box, const ObjectTable& table, SizeRule rule, const View& out,
                  double share) {
  job.launch(kernel_for("choose_objects", box, table),
             {.tiles = ceil_div(table.slots, group_size * slots_per_item), .cost_spread = 2}, table.sizes,
             table.slots, rule);
  exclusive_scan(job, table.sizes);
  paint(job, box, table, View{}, rule.keeps_ids, out, share);
  u32 count = 0;
  job.copy(table.sizes.indexed(0, table.slots), View::host(&count, {}));
  return count;
}

void list(Job& job, const Box& box, const ObjectTable& table, const View& listed) {
  launch(job, "list_objects", {.tiles = ceil_div(table.slots, group_size), .cost_spread = cost_spread}, box,
         table, listed);
}

void paint_listed(Job& job, const Box& box, const ObjectTable& table, const View& new_ids, const View& out,
                  double share) {
  paint(job, box, table, new_ids, 0, out, share);
}

}  // namespace

Array choose_on_gpu(Job& job, DType dtype, const ObjectTable& table, const View& listed, SizeRule rule) {
  const u32 count = table.taken;
  const auto for_each_object = [&](const char* name, double cost, const auto&... args) {
    job.launch({kernels::filter_labels_choose,
                name,
                group_size,
                {{"Key", DType::uint64}, {"MERGED_RUNS", 1 << merged_bits}}},
               {.tiles = ceil_div(count, group_size), .tile_cost = cost, .cost_spread = search_cost_spread},
               args...);
  };
  const KeyRule keys_rule = key_rule(dtype);
  Array keys = job.allocate(DType::uint64, {count});
  Array spare = job.allocate(DType::uint64, {count});
  for_each_object("list_keys", 1, listed, count, rule, keys_rule, keys, table.status);
  for (i32 run_bits = 0; i64{1} << run_bits < count; run_bits += merged_bits) {
    for_each_object("merge_runs", run_bits + 1, keys, count, run_bits, spare);
    std::swap(keys, spare);
  }
  const Array lesser_ids = job.allocate(DType::uint32, {i64{count} + 1});
  for_each_object("mark_new_keys", 1, keys, count, keys_rule, lesser_ids);
  exclusive_scan(job, lesser_ids);
  for_each_object("number_objects", std::bit_width(count), listed, count, rule, keys_rule, keys, lesser_ids,
                  spare, table.status);
  return spare;
}

void prepare_small_ids(Job& job, DType dtype) { job.prepare(kernel_for("measure", dtype, false, false)); }

const Steps& gpu_steps() {
  static constexpr Steps steps{measure, mark_faces, paint_by_rule, list, paint_listed};
  return steps;
}

}  // namespace voxpace::filter_labels_detail
