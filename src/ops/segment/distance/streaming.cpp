#include "ops/segment/distance/streaming.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/shape.hpp"
#include "exec/separable.hpp"
#include "exec/slabs.hpp"

namespace voxpace::distance_detail {
namespace {

void stream_squares(Job& job, const Transform& transform, const exec::FilterBox& box) {
  Dims axes;
  for (const ImageAxis& each : transform.axes) axes.push_back(each.axis);
  const auto filter_for = [&](int first, int end, DType result) {
    return filter_of(transform.part(first, end), box.out.rank(), result);
  };
  exec::stream_separable(job, {axes, DType::float32, filter_for}, box);
}

/// Passes over whole lines, one axis at a time. A key may be larger than any element type, so the keys wait
/// on the host as bytes, along a fastest axis that is so many times longer.
void stream_label_lines(Job& job, const Transform& transform, const exec::FilterBox& box) {
  const View& input = box.inputs.front();
  const auto in_bytes = [&](Dims dims) {
    dims[static_cast<int>(box.order.back())] *= size_of_key(transform.kind);
    return dims;
  };
  const Array keys = host_array(DType::uint8, in_bytes(input.shape()), box.order);
  const auto keys_of = [&](const Slab& slab) {
    return Section{in_bytes(slab.core.origin), in_bytes(slab.core.shape)}.of(keys);
  };

  const auto count = static_cast<int>(transform.axes.size());
  for (int i = 0; i < count; ++i) {
    const Transform part = transform.part(i, i + 1);
    SlabPlan plan{.shape = input.shape(), .halo = Dims::filled(input.rank(), 0), .working_space = 2};
    plan.cut_order = box.order;
    plan.halo[part.axes.front().axis] = exec::Reach::whole_line;
    const auto source_of = [&](const Slab& slab) {
      return std::vector{part.starts ? slab.core.of(input) : keys_of(slab)};
    };
    const auto step = [&](const Slab& slab, std::span<const View> sources) {
      const View target = part.finishes ? slab.core.of(box.out) : keys_of(slab);
      const Array result = job.allocate(target.dtype(), target.shape(), box.order);
      run_on_gpu(job, passes_for(job, part, slab.core.shape, box.order),
                 job.to_device_dense(sources.front(), box.order), result);
      job.copy(result, target);
    };
    for_each_slab(job, plan, source_of, step, 1.0 / count);
  }
}

void stream_labels(Job& job, const Transform& transform, const exec::FilterBox& box) {
  // Labels reach no further than the distance, so one pass with halos often does.
  const exec::Filter whole = filter_of(transform, box.out.rank(), box.out.dtype());
  if (exec::has_cheap_halos(job, whole, box.inputs.front(), DType::uint64) &&
      fits_device([&] { exec::stream_filter(job, whole, box); })) {
    return;
  }
  const Progress::Stage rest(job.progress(), 1 - job.progress().done());
  stream_label_lines(job, transform, box);
}

void stream(Job& job, const Transform& transform, const exec::FilterBox& box) {
  try {
    if (transform.axes.size() < 2) {
      exec::stream_filter(job, filter_of(transform, box.out.rank(), box.out.dtype()), box);
    } else {
      (transform.kind == KeyKind::square ? stream_squares : stream_labels)(job, transform, box);
    }
  } catch (const OutOfMemory& error) {
    i64 longest = 1;
    for (const ImageAxis& each : transform.axes) longest = std::max(longest, box.out.shape()[each.axis]);
    const i64 sample_bytes =
        size_of(box.inputs.front().dtype()) + size_of(box.out.dtype()) + transform.scratch_bytes();
    fail<OutOfMemory>("{}. A line of {} samples needs up to {} bytes", error.what(), longest,
                      round_up(longest, 64) * sample_bytes);
  }
}

}  // namespace

Array run_transform(const Context& context, const Transform& transform, const View& input, const View* out) {
  const DType result = transform.kind == KeyKind::square ? DType::float32 : input.dtype();
  exec::Filter filter = filter_of(transform, input.rank(), result);
  filter.stream = [&](Job& job, const exec::FilterBox& box) { stream(job, transform, box); };
  return exec::run_filter(context, filter, {&input, 1}, out);
}

}  // namespace voxpace::distance_detail
