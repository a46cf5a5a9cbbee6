#include "ops/diff/dispatch.hpp"

#include <array>

namespace voxpace::diff_detail {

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

Array to_patchable(Job& job, const View& array) {
  return array.memory() == Memory::host ? Array(array, nullptr) : job.to_device(array);
}

void for_each_kernel_variant(Job& job, DType dtype, FunctionRef<void(const View&, const View&)> use) {
  if (!job.on_gpu()) return;
  constexpr u64 ones = ~u64{0};
  constexpr std::array<u64, 8> bytes{0, 0, 0, 0, ones, ones, ones, ones};
  const Dims shape{2};
  for (const i64 step : {1, 2}) {  // the dense variants, then the strided ones
    const Array both = job.upload(std::span<const u64>(bytes));
    const Dims strides{step * size_of(dtype)};
    use(both.with_layout(dtype, shape, strides), both.with_layout(dtype, shape, strides, both.nbytes() / 2));
  }
}

void compile_patch_kernels(Job& job, DType dtype) {
  for_each_kernel_variant(job, dtype, [&](const View& before, const View& after) {
    const Dims& shape = after.shape();
    const Region region = checked_region(before, after, {});
    const Changes out{job.allocate(DType::int64, shape), job.allocate(dtype, shape),
                      job.allocate(dtype, shape)};
    compare(job, before, after, 0)->list(region, {out.indices, out.old_values, out.new_values}, 0);
    const PatchData patch = make_patch(job, before, after, region, 0);
    device::count_mismatches(job, before, patch, Side::old_values, 0);
    device::write_values(job, before, patch, Side::new_values);
  });
}

}  // namespace voxpace::diff_detail
