#include "ops/segment/components/block.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/shape.hpp"
#include "primitives/scan.hpp"

namespace voxpace::components_detail {
namespace {

/// An array with no gaps, as one line in memory order.
View as_line(const View& dense) {
  return dense.with_layout(dense.dtype(), {dense.size()}, {size_of(dense.dtype())});
}

i64 dot(const Dims& a, const Dims& b) { return std::inner_product(a.begin(), a.end(), b.begin(), i64{0}); }

bool is_in_c_order(const Grid& grid) {
  return std::equal(grid.stride, grid.stride + grid.rank, grid.c_stride);
}

/// Runs lie along the fastest axis. If that counts images, as channels do, every sample would be a run of its
/// own.
Dims working_order(const Rule& rule, const View& samples) {
  Dims order = result_order(samples);
  const auto is_batch = [&](i64 axis) { return std::ranges::count(rule.axes, axis) == 0; };
  i64 fastest = -1;
  for (const i64 axis : order) fastest = samples.shape()[static_cast<int>(axis)] > 1 ? axis : fastest;
  if (fastest < 0 || !is_batch(fastest)) return order;
  Dims batch_first;
  for (const bool batch : {true, false}) {
    for (const i64 axis : order) {
      if (is_batch(axis) == batch) batch_first.push_back(axis);
    }
  }
  return batch_first;
}

}  // namespace

Block::Block(Job& job, const Rule& rule, const Section& section, const View& samples, double share)
    : job_(job),
      rule_(rule),
      steps_(job.on_gpu() ? gpu_steps() : cpu_steps()),
      section_(section),
      order_(working_order(rule, samples)) {
  const Progress::Stage stage(job.progress(), share);
  Links links{.neighbours = neighbours_of(rule, section.shape, order_),
              .values = as_line(job.to_device_dense(samples, order_)),
              .value_type = rule.value_type,
              .with_outside = rule.finds_holes};
  runs_.grid = grid_of(rule, section, order_);
  runs_.set = pack_bits(job, links.values, rule.finds_holes ? SetBits::zero : SetBits::nonzero, 0.2);

  const i64 words = runs_.set.row_words();
  runs_.starts = job.allocate(runs_.set.words.dtype(), {words});
  runs_.runs_before = job.allocate(DType::uint32, {words + 1});
  {
    const Progress::Stage counting(job.progress(), 0.1);
    steps_.count_runs(job, runs_, links);
  }
  exclusive_scan(job, runs_.runs_before, 0.05);
  // Giving back their memory takes a wait, so any sooner it would hold up the compilers in a first call.
  if (rule.value_type.size == 0) links.values = {};
  const i64 nodes = 1 + i64{*job.to_host(runs_.runs_before.indexed(0, words)).data<u32>()};
  const Array ids = job.allocate(DType::uint32, {nodes + most_id_lanes});
  runs_.ids = ids.sharing(ids.sliced(0, 0, nodes));

  const Progress::Stage joining(job.progress(), 0.65);
  steps_.join_runs(job, runs_, links);
}

void Block::sort_ids(double share) {
  const Progress::Stage stage(job_.progress(), share);
  if (is_in_c_order(runs_.grid)) return;
  const Array firsts = [&] {
    const Progress::Stage finding(job_.progress(), 0.5);
    return steps_.find_firsts(job_, runs_);
  }();
  const Progress::Stage sorting(job_.progress(), 0.5);
  steps_.sort_ids(job_, runs_, firsts);
}

Array Block::firsts(double share) const {
  const Progress::Stage stage(job_.progress(), share);
  const Array in_block = job_.to_host(steps_.find_firsts(job_, runs_));
  const Dims strides = dense_strides(rule_.shape);
  const Axes axes = Axes(section_.shape, {strides}).collapsed();
  const i64 start = 1 + dot(section_.origin, strides);
  Array firsts(DType::int64, in_block.shape());
  std::ranges::transform(in_block.elements<u32>(), firsts.data<i64>(),
                         [&](u32 place) { return place == 0 ? 0 : start + axes.offsets(i64{place} - 1)[0]; });
  return firsts;
}

Array Block::ids_of(const Section& part) const {
  Dims strides = section_.shape;
  for (i64 i = order_.size() - 1, stride = 1; i >= 0; --i)
    stride *= std::exchange(strides[static_cast<int>(order_[static_cast<int>(i)])], stride);
  const Progress::Stage stage(job_.progress(), 0);
  const Array ids = job_.allocate(DType::int32, part.shape);
  steps_.read_section(job_, runs_, Axes(part.shape, {strides}).collapsed(), dot(part.origin, strides), ids);
  return job_.to_host(ids);
}

bool Block::reorders(const View& dense) const { return !is_dense_in(dense, order_); }

void Block::write(const View& table, const View& out, double share) && {
  if (!reorders(out)) {
    write_in_order(table, out, share);
    return;
  }
  const Array result = job_.allocate(out.dtype(), out.shape(), order_);
  write_in_order(table, result, share / 2);
  job_.copy(result, out, share / 2);
}

void Block::write_in_order(const View& table, const View& out, double share) {
  const Progress::Stage stage(job_.progress(), share);
  const View entries = table.size() > 0 ? View(job_.to_device_dense(table)) : table;
  if (!rule_.finds_holes) {
    steps_.paint(job_, runs_, entries, out);
    return;
  }
  const BitMask outside = BitMask::allocate(job_, {out.size()});
  {
    const Progress::Stage finding(job_.progress(), 0.4);
    steps_.find_outside(job_, runs_, entries, outside);
  }
  unpack_bits(job_, outside, as_line(out), SetBits::zero, 0.6);
}

}  // namespace voxpace::components_detail
