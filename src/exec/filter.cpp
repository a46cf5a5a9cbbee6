#include "exec/filter.hpp"

#include <algorithm>

#include "core/shape.hpp"
#include "exec/outputs.hpp"
#include "exec/slabs.hpp"

namespace voxpace::exec {
namespace {

/// Runs the body on arrays that it can take, copying those inputs that are not such yet.
void run_body(Job& job, const Filter& filter, const FilterBox& box) {
  std::vector<View> inputs;
  inputs.reserve(box.inputs.size());
  for (const View& input : box.inputs)
    inputs.push_back(filter.takes_any_layout ? job.to_device(input) : job.to_device_dense(input, box.order));
  const auto overlaps = [&](const View& input) { return may_overlap(input, box.out); };
  if (std::ranges::any_of(inputs, overlaps)) job.commit_to_finish();
  (job.on_gpu() ? filter.gpu : filter.cpu)(job, {inputs, box.out, box.order});
}

/// A slab with its halo. Where a line wraps, that is joined from parts of both its ends.
struct Window {
  struct Part {
    Section source;
    /// Where it goes in the window.
    Dims origin;
  };

  Dims shape;
  std::vector<Part> parts;
  /// The results that count: where they are in the window, and where they belong in the array.
  Section core;
  Section target;

  /// Adds `count` samples from `start` on along an axis, before or after those that the window has.
  void extend(int axis, i64 start, i64 count, bool is_before) {
    std::vector<Part> added;
    for (Part& part : parts) {
      Part& more = added.emplace_back(part);
      more.source.origin[axis] = start;
      more.source.shape[axis] = count;
      more.origin[axis] = is_before ? 0 : shape[axis];
      if (is_before) part.origin[axis] += count;
    }
    parts.insert(parts.end(), added.begin(), added.end());
    shape[axis] += count;
    if (is_before) core.origin[axis] += count;
  }

  /// The window's samples, from an array for each part.
  View join(Job& job, std::span<const View> arrays, const Dims& order) const {
    if (arrays.size() == 1) return arrays.front();
    const View whole = job.allocate(arrays.front().dtype(), shape, order);
    for (std::size_t i = 0; i < arrays.size(); ++i)
      job.copy(arrays[i], Section{parts[i].origin, parts[i].source.shape}.of(whole));
    return whole;
  }
};

/// Plans slabs in blocks of each axis's alignment, and turns them into windows.
class WindowCutter {
 public:
  WindowCutter(const Filter& filter, const Dims& shape) : shape_(shape), reach_(filter.reach) {
    reach_.resize(shape.size());
    for (int axis = 0; axis < shape.size(); ++axis) {
      blocks_.push_back(ceil_div(shape[axis], reach_[axis].alignment));
      halo_.push_back(ceil_div(std::min(reach_[axis].halo, shape[axis]), reach_[axis].alignment));
    }
  }

  SlabPlan plan(const Dims& cut_order, double working_space) const {
    return {blocks_, cut_order, halo_, working_space};
  }

  /// Whether one slab may read samples that belong to another.
  bool has_halos() const {
    for (int axis = 0; axis < shape_.size(); ++axis) {
      if (halo_[axis] > 0 && halo_[axis] < blocks_[axis]) return true;
    }
    return false;
  }

  Window window_of(const Slab& in_blocks) const {
    const Slab slab{in_samples(in_blocks.core), in_samples(in_blocks.padded)};
    const Section& padded = slab.padded;
    Window window{padded.shape, {{padded, Dims::filled(shape_.size(), 0)}}, slab.core_in_padded(), slab.core};
    // At one end of a line that wraps, a window takes the other end on its far side, and itself wraps to it.
    for (int axis = 0; axis < shape_.size(); ++axis) {
      const bool starts = padded.origin[axis] == 0;
      const bool ends = padded.origin[axis] + padded.shape[axis] == shape_[axis];
      const i64 halo = halo_[axis] * reach_[axis].alignment;
      if (reach_[axis].wraps && halo > 0 && starts != ends)
        window.extend(axis, ends ? 0 : shape_[axis] - halo, halo, ends);
    }
    return window;
  }

 private:
  Section in_samples(Section section) const {
    for (int axis = 0; axis < shape_.size(); ++axis) {
      const i64 block = reach_[axis].alignment;
      section.origin[axis] *= block;
      section.shape[axis] = std::min(section.shape[axis] * block, shape_[axis] - section.origin[axis]);
    }
    return section;
  }

  Dims shape_;
  std::vector<Reach> reach_;
  Dims blocks_;
  Dims halo_;
};

}  // namespace

ResultLayout result_layout(const Filter& filter, const Dims& shape, const Dims& order) {
  if (filter.components == 0) return {shape, order};
  ResultLayout layout{{filter.components}, {0}};
  for (const i64 extent : shape) layout.shape.push_back(extent);
  for (const i64 axis : order) layout.order.push_back(axis + 1);
  return layout;
}

void stream_filter(Job& job, const Filter& filter, const FilterBox& box, double share) {
  const WindowCutter cutter(filter, box.inputs.front().shape());
  const auto is_in_the_way = [&](const View& input) {
    return may_overlap(input, box.out) &&
           (filter.components > 0 || !is_same_array(input, box.out) || cutter.has_halos());
  };
  const View results = std::ranges::any_of(box.inputs, is_in_the_way)
                           ? host_array(filter.result, box.out.shape(), result_order(box.out))
                           : box.out;
  double input_bytes = 0;
  for (const View& input : box.inputs) input_bytes += static_cast<double>(size_of(input.dtype()));
  // The result, a dense copy of its core for the way back, and the body's own.
  const i64 result_bytes = size_of(filter.result) * std::max<i64>(filter.components, 1);
  const double working_bytes = 2 * static_cast<double>(result_bytes) + filter.scratch_bytes;

  const auto parts_of = [&](const Slab& slab) {
    const Window window = cutter.window_of(slab);
    std::vector<View> views;
    for (const View& input : box.inputs) {
      for (const Window::Part& part : window.parts) views.push_back(part.source.of(input));
    }
    return views;
  };
  const auto step = [&](const Slab& slab, std::span<const View> parts) {
    const Window window = cutter.window_of(slab);
    std::vector<View> inputs;
    for (std::size_t first = 0; first < parts.size(); first += window.parts.size())
      inputs.push_back(window.join(job, parts.subspan(first, window.parts.size()), box.order));
    const ResultLayout layout = result_layout(filter, window.shape, box.order);
    const View result = job.allocate(filter.result, layout.shape, layout.order);
    run_body(job, filter, {inputs, result, box.order});
    inputs.clear();
    job.copy(window.core.of(result), window.target.of(results));
  };
  for_each_slab(job, cutter.plan(memory_order(box.inputs.front()), working_bytes / input_bytes), parts_of,
                step, share);
  job.copy(results, box.out);
}

Array run_filter(const Context& context, const Filter& filter, std::span<const View> inputs,
                 const View* out) {
  const View& first = inputs.front();
  if (out != nullptr)
    check_output("out", *out, filter.result, result_layout(filter, first.shape(), {}).shape);
  const std::span outs(out, out != nullptr ? 1 : 0);
  Job job(context, inputs, outs);
  const Outputs outputs(job, inputs, outs);
  const bool writes_out = out != nullptr && filter.takes_any_layout && job.holds(*out) && is_aligned(*out);
  const Dims order = result_order(writes_out && filter.components == 0 ? *out : first);
  const ResultLayout layout = result_layout(filter, first.shape(), order);

  Array result;
  const auto whole = [&] {
    const Array target = writes_out ? Array(*out, out->owner())
                                    : outputs.workspace(0, filter.result, layout.shape, layout.order);
    if (target.size() > 0) run_body(job, filter, {inputs, target, order});
    result = outputs.deliver(0, target);
  };
  const auto in_slabs = [&] {
    result = out != nullptr ? Array(*out, out->owner())
                            : job.allocate_beside(first, filter.result, layout.shape, layout.order);
    if (outputs.overlaps_input(result)) job.commit_to_finish();
    const FilterBox box{inputs, result, order};
    filter.stream ? filter.stream(job, box) : stream_filter(job, filter, box);
  };
  whole_or_in_slabs(job, inputs, whole, in_slabs);
  job.finish();
  return result;
}

}  // namespace voxpace::exec
