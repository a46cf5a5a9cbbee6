#include <algorithm>
#include <bit>

#include "core/shape.hpp"
#include "kernels/minmax_columns.hpp"
#include "kernels/minmax_merge.hpp"
#include "kernels/minmax_rows.hpp"
#include "ops/measure/minmax/sweep.hpp"

namespace voxpace::minmax_detail {
namespace {

#include "ops/measure/minmax/gpu/geometry.h"

constexpr i64 group_size = MINMAX_GROUP_SIZE;
constexpr i64 warp_size = 32;
// Tiles grow with the array, first until their loads outweigh the joining of their teams, while they still
// fill a large GPU once. They grow further only while they fill it several times.
constexpr i64 fewest_tiles = 512;
constexpr i64 many_tiles = 2048;
constexpr i64 smallest_tile_bytes = 16 * KiB;
constexpr i64 ample_tile_bytes = 128 * KiB;
constexpr i64 largest_tile_bytes = 512 * KiB;
constexpr i64 least_loads_per_item = smallest_tile_bytes / pack_bytes / group_size;
constexpr i64 ample_loads_per_item = ample_tile_bytes / pack_bytes / group_size;

i64 tile_bytes_for(i64 bytes) {
  return std::clamp(std::max(std::min(bytes / fewest_tiles, ample_tile_bytes), bytes / many_tiles),
                    smallest_tile_bytes, largest_tile_bytes);
}

class GpuEngine final : public Engine {
 public:
  GpuEngine(Job& job, const Plan& plan) : job_(job), plan_(plan), item_bytes_(size_of(plan.dtype)) {}

  std::vector<Sweep> sweeps_for(const View& data) const override {
    std::vector<Sweep> sweeps = plan_sweeps(data, plan_, pack_bytes, pack_bytes);
    for (Sweep& sweep : sweeps) {
      const i64 bytes = sweep.others.count() * sweep.line.extent * item_bytes_;
      const i64 tile_bytes = tile_bytes_for(bytes);
      const i64 load_bytes = can_load_packs(data, sweep) ? pack_bytes : item_bytes_;
      // Work-items that load single elements get as many loads, not as many bytes, as those that load packs.
      const i64 usual = sweep.runs_along_rows() ? tile_bytes / item_bytes_
                                                : tile_bytes / pack_bytes / group_size *
                                                      column_team_size(sweep, load_bytes / item_bytes_);
      // Chunks are nearly equal, and those of a row are whole packs.
      const i64 chunks = std::max<i64>((sweep.line.extent + usual / 2) / usual, 1);
      const i64 multiple = sweep.runs_along_rows() ? pack_bytes : 1;
      sweep.chunk_length =
          std::min(sweep.line.extent, round_up(ceil_div(sweep.line.extent, chunks), multiple));
      if (plan_.positions && item_bytes_ < 4)
        sweep.chunk_length = std::min<i64>(sweep.chunk_length, MINMAX_POSITIONS_IN_KEY);
    }
    return sweeps;
  }

  void sweep(const View& data, const Sweep& sweep, const Extremes& partials) const override {
    if (sweep.runs_along_rows()) {
      sweep_rows(data, sweep, partials);
    } else if (!can_load_packs(data, sweep)) {
      sweep_columns(data, sweep, 1, partials);
    } else {
      const auto [head, body, tail] = split_at_packs(data, sweep);
      sweep_columns(data, body, pack_bytes / item_bytes_, partials);
      for (const Sweep& edge : {head, tail}) sweep_columns(data, edge, 1, partials);
    }
  }

  i64 fan_in(i64 slots, i64 outputs) const override {
    return merge_team_size(slots, outputs) * MINMAX_SLOTS_PER_ITEM;
  }

  void merge(const Extremes& from, i64 slots, i64 outputs, const Extremes& to) const override {
    const i64 team_size = merge_team_size(slots, outputs);
    const i64 joined = fan_in(slots, outputs);
    job_.launch(kernel(kernels::minmax_merge, "minmax_merge"),
                {.tiles = ceil_div(slots, joined) * ceil_div(outputs, group_size / team_size)}, from.min,
                from.max, from.argmin, from.argmax, to.min, to.max, to.argmin, to.argmax, slots, outputs,
                static_cast<i32>(team_size));
  }

 private:
  gpu::Kernel kernel(const gpu::KernelSource& source, const char* name) const {
    const DType dtype = plan_.dtype;
    return {source,
            name,
            group_size,
            {{"T", dtype},
             {"IS_BOOL", dtype == DType::boolean},
             {"T_BITS", 8 * item_bytes_},
             {"IS_FLOAT", is_float(dtype)},
             {"IS_SIGNED", is_signed_integer(dtype)},
             {"OMIT_NAN", is_float(dtype) && plan_.nan == NanPolicy::omit},
             {"POSITIONS", plan_.positions},
             {"IS_MERGE", &source == &kernels::minmax_merge}}};
  }

  void launch(const gpu::Kernel& kernel, gpu::Pass pass, const View& data, const Sweep& sweep, i64 team_size,
              const Extremes& out) const {
    const Offsets& stride = sweep.line.stride;
    const SweepGeometry geometry{.others = sweep.others.table(),
                                 .start = {sweep.start[input], sweep.start[target], sweep.start[position]},
                                 .line_stride = {stride[input], stride[target], stride[position]},
                                 .line_length = sweep.line.extent,
                                 .lines = sweep.others.count(),
                                 .chunks = sweep.chunks(),
                                 .chunk_length = static_cast<i32>(sweep.chunk_length),
                                 .team_size = static_cast<i32>(team_size)};
    // Cost counts a work-item's loads, with as much again as a few of them for finding and storing its line.
    constexpr double overhead_in_loads = 4;
    pass.tile_cost += overhead_in_loads;
    pass.share = sweep.share;
    job_.launch(kernel, pass, data, out.min, out.max, out.argmin, out.argmax, geometry);
  }

  void sweep_rows(const View& data, const Sweep& sweep, const Extremes& partials) const {
    const i64 packs = ceil_div(sweep.chunk_length * item_bytes_, pack_bytes);
    const auto team_size = static_cast<i64>(
        std::bit_floor(static_cast<u64>(std::clamp<i64>(packs / least_loads_per_item, 1, group_size))));
    const i64 tiles = ceil_div(sweep.others.count() * sweep.chunks(), group_size / team_size);
    launch(kernel(kernels::minmax_rows, "minmax_rows"),
           {.tiles = tiles, .tile_cost = static_cast<double>(ceil_div(packs, team_size))}, data, sweep,
           team_size, partials);
  }

  void sweep_columns(const View& data, const Sweep& sweep, i64 width, const Extremes& partials) const {
    if (sweep.others.count() == 0) return;
    const i64 team_size = column_team_size(sweep, width);
    const i64 tiles = ceil_div(sweep.others.count(), group_size / team_size * width) * sweep.chunks();
    // Single elements may be neighbours or each in a cache line of its own.
    constexpr double worst_gather_cost = 8;
    launch(kernel(kernels::minmax_columns, "minmax_columns").define({"WIDTH", width}),
           {.tiles = tiles,
            .tile_cost = static_cast<double>(ceil_div(sweep.chunk_length, team_size)),
            .cost_spread = width == 1 ? worst_gather_cost : 1},
           data, sweep, team_size, partials);
  }

  /// A warp spreads over neighbouring lines, as far as there are any and they are closer than the rows.
  static i64 column_team_size(const Sweep& sweep, i64 width) {
    const i64 columns = std::max<i64>(sweep.others.count() / width, 1);
    const bool lines_are_closer =
        sweep.others.size() > 0 &&
        std::abs(sweep.others[sweep.others.size() - 1].stride[input]) <= std::abs(sweep.line.stride[input]);
    const i64 teams = std::min(columns, lines_are_closer ? warp_size : group_size / warp_size);
    const i64 loads_per_item = std::clamp(columns * sweep.line.extent / (fewest_tiles * group_size),
                                          least_loads_per_item, ample_loads_per_item);
    const auto wanted = static_cast<u64>(std::max<i64>(sweep.line.extent / loads_per_item, 1));
    return std::min(static_cast<i64>(std::bit_floor(wanted)), group_size / teams);
  }

  static i64 merge_team_size(i64 slots, i64 outputs) {
    return std::clamp<i64>(slots / least_loads_per_item, 1, group_size / std::min(outputs, warp_size));
  }

  /// The elements from the start of a dense run of lines up to the first that starts a pack.
  i64 head_length(const View& data, const Sweep& sweep) const {
    return bytes_to_pack_boundary(data, sweep.start[input] * item_bytes_) / item_bytes_;
  }

  /// Whether lines that lie side by side can be read a pack at a time, perhaps apart from those at the edges.
  bool can_load_packs(const View& data, const Sweep& sweep) const {
    const i64 width = pack_bytes / item_bytes_;
    const auto [run_axes, run_length] = sweep.dense_run();
    bool rows_agree = sweep.line.stride[input] % width == 0;
    for (int i = 0; i < sweep.others.size() - run_axes; ++i)
      rows_agree &= sweep.others[i].stride[input] % width == 0;
    const bool is_whole_packs = head_length(data, sweep) == 0 && run_length % width == 0;
    return rows_agree && (is_whole_packs || (run_axes == 1 && run_length >= warp_size * width));
  }

  /// The lines before the first whole pack of each row, in whole packs, and after them.
  std::array<Sweep, 3> split_at_packs(const View& data, const Sweep& sweep) const {
    const i64 head = head_length(data, sweep);
    const i64 tail = (sweep.dense_run().second - head) % (pack_bytes / item_bytes_);
    const int last = sweep.others.size() - 1;
    const Axis& across = sweep.others[last];
    const auto part = [&](i64 first, i64 count) {
      Sweep narrower = sweep;
      narrower.others[last].extent = count;
      narrower.share *= static_cast<double>(count) / static_cast<double>(across.extent);
      for (const Operand operand : {input, target, position})
        narrower.start[operand] += first * across.stride[operand];
      return narrower;
    };
    return {part(0, head), part(head, across.extent - head - tail), part(across.extent - tail, tail)};
  }

  Job& job_;
  const Plan& plan_;
  i64 item_bytes_;
};

}  // namespace

std::unique_ptr<Engine> gpu_engine(Job& job, const Plan& plan) {
  return std::make_unique<GpuEngine>(job, plan);
}

}  // namespace voxpace::minmax_detail
