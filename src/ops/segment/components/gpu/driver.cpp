#include <algorithm>

#include "kernels/component_blocks.hpp"
#include "kernels/component_paint.hpp"
#include "kernels/component_runs.hpp"
#include "ops/segment/components/runs.hpp"
#include "primitives/scan.hpp"

namespace voxpace::components_detail {
namespace {

constexpr int group_size = 256;
constexpr i64 word_bits = 32;

// How many times longer a tile takes on the costliest data than on the cheapest.
constexpr double full_word_cost = 32;
constexpr double deep_tree_cost = 16;
constexpr double scattered_read_cost = 8;

/// A pass with a work-item for each of `count`.
gpu::Pass over(i64 count, double cost_spread, double share) {
  return {.tiles = ceil_div(count, group_size), .cost_spread = cost_spread, .share = share};
}

gpu::Kernel run_kernel(const char* name) { return {kernels::component_runs, name, group_size}; }
gpu::Kernel block_kernel(const char* name) { return {kernels::component_blocks, name, group_size}; }

i64 painted_packs_per_item(DType label) { return std::min<i64>(size_of(label), 4); }

gpu::Kernel paint_kernel(DType label) {
  return {kernels::component_paint,
          "paint",
          group_size,
          {{"Label", visit_size(size_of(label), []<class T>(T) { return dtype_of<T>; })},
           {"PACKS_PER_ITEM", painted_packs_per_item(label)}}};
}

i32 length_of(const View& view) { return static_cast<i32>(view.size()); }

/// Launches a kernel whose parameters start with RUN_INDEX.
template <class... Args>
void launch_on(Job& job, const Runs& runs, const gpu::Kernel& kernel, const gpu::Pass& pass,
               const Args&... args) {
  job.launch(kernel, pass, runs.set.words, runs.starts, runs.runs_before, args...);
}

/// There is at least one, which may be empty.
std::vector<Neighbours> in_passes(std::span<const Neighbour> all) {
  std::vector<Neighbours> passes(1);
  for (const Neighbour& neighbour : all) {
    if (passes.back().count == NEIGHBOURS_PER_PASS) passes.emplace_back();
    passes.back().of[passes.back().count++] = neighbour;
  }
  return passes;
}

/// A tile's cost follows its links, and so its runs. A shuffle gives each launch the average of those, which
/// leaves only the depth of the trees unknown.
gpu::Pass uniting(const Runs& runs, const Neighbours& neighbours, double share) {
  double rows = 0;
  for (const Neighbour& each : std::span(neighbours.of, neighbours.count))
    rows += each.has_diagonals != 0 ? 2 : 1;
  const double runs_per_word = static_cast<double>(runs.ids.size()) / static_cast<double>(runs.words());
  gpu::Pass pass = over(runs.words(), deep_tree_cost, share);
  pass.tile_cost = std::max(rows, 1.0) * (1 + runs_per_word);
  pass.order = gpu::Order::shuffled_if_cut;
  return pass;
}

void count_runs(Job& job, Runs& runs, const Links& links) {
  const bool by_value = links.value_type.size > 0;
  if (by_value) {
    gpu::Pass pass = over(runs.starts.nbytes(), 2, 0);
    pass.tile_cost = static_cast<double>(std::max<i64>(links.value_type.size, 4));
    job.launch(run_kernel("mark_changes"), pass, links.values, runs.starts, runs.grid, links.value_type);
  }
  job.launch(run_kernel("count_runs"), over(runs.words(), 4, 1), runs.set.words, runs.starts,
             runs.runs_before, runs.grid, i32{by_value});
  links.with_outside ? prepare_holes(job) : job.prepare(paint_kernel(DType::int32));
}

void join_runs(Job& job, Runs& runs, const Links& links) {
  const i64 nodes = runs.ids.size();
  const i64 root_words = ceil_div(nodes, word_bits);
  const Array roots = job.allocate(DType::uint32, {root_words});
  // The total of the roots, and the last round that left work undone, come back to the host together.
  const Array numbers = job.allocate(DType::uint32, {root_words + 2});
  const View roots_before = numbers.sliced(0, 0, root_words + 1);
  const View unfinished = numbers.indexed(0, root_words + 1);
  const std::vector<Neighbours> passes = in_passes(links.neighbours);
  const auto flatten = [&](u32 round, double share) {
    job.launch(run_kernel("flatten"), over(nodes, deep_tree_cost, share), runs.ids, roots, roots_before,
               unfinished, length_of(runs.ids), round);
  };

  launch_on(job, runs, run_kernel("link_runs"), over(runs.words(), full_word_cost, 0.2), links.values,
            runs.ids, unfinished, runs.grid, passes.front().of[0], links.value_type);
  flatten(0, 0.1);
  // One round nearly always does. Each further one starts from far shallower trees.
  for (u32 round = 1;; ++round) {
    const double share = round == 1 ? 0.6 : 0;
    for (const Neighbours& neighbours : passes) {
      const bool with_outside = links.with_outside && &neighbours == passes.data();
      const gpu::Pass pass = uniting(runs, neighbours, share * 0.8 / static_cast<double>(passes.size()));
      launch_on(job, runs, run_kernel("unite_runs"), pass, links.values, runs.ids, unfinished, runs.grid,
                neighbours, links.value_type, i32{with_outside}, round);
    }
    flatten(round, share * 0.2);
    exclusive_scan(job, roots_before);
    const Array outcome = job.to_host(numbers.sliced(0, root_words, root_words + 2));
    runs.count = i64{outcome.data<u32>()[0]} - 1;
    if (outcome.data<u32>()[1] != round) break;
  }
  job.launch(run_kernel("rank_values"), over(nodes, scattered_read_cost, 0.1), runs.ids, View{}, roots,
             roots_before, length_of(runs.ids), i32{false});
}

Array find_firsts(Job& job, const Runs& runs) {
  Array firsts = job.allocate(DType::uint32, {runs.count + 1});
  job.fill_bytes(firsts, 0xff);
  launch_on(job, runs, block_kernel("find_firsts"), over(runs.words(), 2 * full_word_cost, 1), runs.ids,
            firsts, runs.grid);
  return firsts;
}

void sort_ids(Job& job, Runs& runs, const View& firsts) {
  // Firsts are distinct places, so marking each among all the places sorts them.
  const Array both = job.allocate_zeros(DType::uint32, {2, runs.words() + 1});
  const View marks = both.indexed(0, 0);
  const View marks_before = both.indexed(0, 1);
  job.launch(block_kernel("mark_keys"), over(firsts.size(), scattered_read_cost, 0.3), firsts, marks,
             marks_before, length_of(firsts));
  exclusive_scan(job, marks_before, 0.3);
  job.launch(run_kernel("rank_values"), over(runs.ids.size(), scattered_read_cost, 0.4), runs.ids, firsts,
             marks, marks_before, length_of(runs.ids), i32{true});
}

void read_section(Job& job, const Runs& runs, const Axes& axes, i64 start, const View& out) {
  launch_on(job, runs, block_kernel("read_section"), over(out.size(), full_word_cost, 1), runs.ids, out,
            axes.table(), start, length_of(out));
}

void paint(Job& job, Runs& runs, const View& table, const View& out) {
  const i64 items = ceil_div(out.nbytes(), painted_packs_per_item(out.dtype()) * pack_bytes);
  launch_on(job, runs, paint_kernel(out.dtype()), over(items, 4, 1), runs.ids, table, out, runs.grid.size,
            i32{table.size() > 0});
}

void find_outside(Job& job, const Runs& runs, const View& table, const BitMask& out) {
  launch_on(job, runs, block_kernel("find_outside"), over(runs.words(), full_word_cost, 1), runs.ids, table,
            out.words, length_of(runs.starts), i32{table.size() > 0});
}

}  // namespace

void prepare_holes(Job& job) {
  job.prepare(run_kernel("count_runs"));
  job.prepare(block_kernel("find_outside"));
  prepare_unpacking(job);
}

const Steps& gpu_steps() {
  static constexpr Steps steps{count_runs,   join_runs, find_firsts, sort_ids,
                               read_section, paint,     find_outside};
  return steps;
}

}  // namespace voxpace::components_detail
