#include "ops/filter/median/gpu/methods.hpp"

namespace voxpace::median_detail {

gpu::Kernel reading_kernel(const gpu::KernelSource& source, const char* name, int group_size,
                           const Problem& problem) {
  const DType key = visit_size(problem.code.bytes, []<class Key>(Key) { return dtype_of<Key>; });
  return {source, name, group_size, {{"Index", "i64"}, {"Key", key}, {"RANK", problem.rank()}}};
}

void filter_on_gpu(Job& job, const Problem& problem) {
  if (!try_network(job, problem.with_channels_interleaved())) filter_by_search(job, problem);
}

}  // namespace voxpace::median_detail
