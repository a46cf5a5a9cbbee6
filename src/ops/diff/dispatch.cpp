#include "ops/diff/dispatch.hpp"

#include <array>

namespace voxpace::diff_detail {
namespace {

bool is_on_host(const View& array) { return array.memory() == Memory::host; }

}  // namespace

std::unique_ptr<Comparison> compare(Job& job, const View& before, const View& after, double share) {
  return (job.on_gpu() ? device::compare : cpu::compare)(job, job.to_device(before), job.to_device(after),
                                                         share);
}

PatchData make_patch(Job& job, const View& before, const View& after, const Region& region, double share) {
  const auto comparison = compare(job, region.of(before), region.of(after), share / 2);
  PatchData patch{after.dtype(), region, comparison->totals()};
  if (patch.totals.changes == 0) return patch;
  patch.storage = job.allocate(DType::uint8, {patch.nbytes()});
  comparison->record(patch, share / 2);
  return patch;
}

PatchData colocated(Job& job, const View& array, PatchData patch) {
  const Array there = is_on_host(array) ? job.to_host(patch.storage) : job.to_device(patch.storage);
  if (there.owner()) patch.storage = there;
  return patch;
}

i64 count_mismatches(Job& job, const View& array, const PatchData& patch, Side side, double share) {
  const PatchData placed = colocated(job, array, patch);
  return (is_on_host(array) ? cpu::count_mismatches : device::count_mismatches)(job, array, placed, side,
                                                                                share);
}

void write_values(Job& job, const View& array, const PatchData& patch, Side side) {
  const PatchData placed = colocated(job, array, patch);
  (is_on_host(array) ? cpu::write_values : device::write_values)(job, array, placed, side);
}

void replace_values(Job& job, const View& working, const View& array, const PatchData& patch, Side side) {
  const PatchData placed = colocated(job, working, patch);
  const auto write = [&](Side which) {
    write_values(job, working, placed, which);
    job.copy(working, array);
    job.wait();
  };
  job.commit_to_finish();
  try {
    write(side);
  } catch (...) {
    write(opposite(side));
    throw;
  }
}

Array to_patchable(Job& job, const View& array) {
  return is_on_host(array) ? Array(array, nullptr) : job.to_device(array);
}

void warm_up(Job& job, DType dtype) {
  if (!job.on_gpu()) return;
  constexpr u64 ones = ~u64{0};
  constexpr std::array<u64, 8> bytes{0, 0, 0, 0, ones, ones, ones, ones};
  const Dims shape{2};
  for (const i64 step : {1, 2}) {  // the dense variants, then the strided ones
    const Array both = job.upload(std::span<const u64>(bytes));
    const Dims strides{step * size_of(dtype)};
    const View before = both.with_layout(dtype, shape, strides);
    const View after = both.with_layout(dtype, shape, strides, both.nbytes() / 2);
    const Region region = checked_region(before, after, {});
    const Changes out{job.allocate(DType::int64, shape), job.allocate(dtype, shape),
                      job.allocate(dtype, shape)};
    compare(job, before, after, 0)->list(region, {out.indices, out.old_values, out.new_values}, 0);
    const PatchData patch = make_patch(job, before, after, region, 0);
    device::count_mismatches(job, before, patch, Side::old_values, 0);
    device::write_values(job, before, patch, Side::new_values);
  }
}

}  // namespace voxpace::diff_detail
