#include "ops/diff/history/snapshot.hpp"

#include "core/shape.hpp"
#include "ops/diff/dispatch.hpp"
#include "ops/diff/streaming.hpp"

namespace voxpace::diff_detail {
namespace {

bool is_on_host(const View& array) { return array.memory() == Memory::host; }

/// A dense array whose axes lie in memory as the model's do. Its elements are not initialised.
Array allocate_like(Job& job, const View& model, Place place) {
  const Dims order = walk_order(model, model);
  return place == Place::host ? host_array(model.dtype(), model.shape(), order)
                              : job.allocate(model.dtype(), model.shape(), order);
}

device::WriteLog empty_log(Job& job, i64 voxels) {
  return {job.to_device(Array::zeros(DType::uint64, {ceil_div(voxels, TILE_VOXELS)}))};
}

}  // namespace

Snapshot::Snapshot(Job& job, const View& volume, Place place, double share)
    : array_(allocate_like(job, volume, place)) {
  if (!is_on_host(array_)) log_ = empty_log(job, volume.size());
  job.copy(volume, array_, share);
}

Array Snapshot::copy_to_host(Job& job, const Box& box) const {
  Array copy = allocate_like(job, array_, Place::host);
  const Region region = checked_region(array_, copy, box);
  job.copy(region.of(array_), region.of(copy));
  return copy;
}

Delta Snapshot::edits_in(Job& job, const View& volume, const std::optional<Box>& box, double share) const {
  const Region region = checked_region(array_, volume, box);
  if (!job.holds(array_)) return cpu::to_delta(job, stream_patch(job, array_, volume, region, share));
  const auto make = job.on_gpu() ? device::make_delta : cpu::make_delta;
  return make(job, region.of(array_), job.to_device(region.of(volume)), region, share);
}

bool Snapshot::has_edits_at(Job& job, const Delta& delta, const View& part, double share) const {
  const Array beside_it = is_on_host(part) && !is_on_host(array_) ? copy_to_host(job, delta.box) : array_;
  const auto count = is_on_host(part) ? cpu::count_differences : device::count_differences;
  return count(job, colocated(job, part, delta), delta.region.of(beside_it), part, share) > 0;
}

void Snapshot::apply(Job& job, const Delta& delta, const View& part) {
  job.commit_to_finish();
  if (is_on_host(array_)) {
    cpu::apply_delta(job, delta, delta.region.of(array_), part);
    unconfirmed_ = delta;
  } else {
    unconfirmed_ = delta;
    ++log_.ticket;
    device::apply_delta(job, delta, delta.region.of(array_), part, log_, false);
  }
}

void Snapshot::roll_back(Job& job, const View& part) {
  if (!unconfirmed_) return;
  const View mine = unconfirmed_->region.of(array_);
  if (is_on_host(array_)) {
    // Unlike a GPU's, this roll back cannot be repeated, so no cancel may cut it short.
    job.commit_to_finish();
    cpu::apply_delta(job, *unconfirmed_, mine, part);
  } else {
    device::apply_delta(job, *unconfirmed_, mine, part, log_, true);
    job.wait();
  }
  unconfirmed_.reset();
}

void compile_delta_kernels(Job& job, DType dtype) {
  for_each_kernel_variant(job, dtype, [&](const View& before, const View& after) {
    const Delta delta = device::make_delta(job, before, after, checked_region(before, after, {}), 0);
    device::count_differences(job, delta, before, after, 0);
    device::apply_delta(job, delta, before, {}, empty_log(job, before.size()), false);
  });
}

}  // namespace voxpace::diff_detail
