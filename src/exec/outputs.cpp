#include "exec/outputs.hpp"

#include <algorithm>

#include "core/shape.hpp"

namespace voxpace::exec {

bool Outputs::overlaps_input(const View& out) const {
  return std::ranges::any_of(inputs_, [&](const View& input) { return may_overlap(input, out); });
}

Array Outputs::workspace(std::size_t index, DType dtype, const Dims& shape, const Dims& order) const {
  if (index < outs_.size()) {
    const View& out = outs_[index];
    if (job_.holds(out) && is_aligned(out) && is_dense_in(out, order) && !overlaps_input(out))
      return {out, out.owner()};
  }
  return job_.allocate(dtype, shape, order);
}

Array Outputs::deliver(std::size_t index, const Array& result) const {
  if (index >= outs_.size()) return job_.copy_back(result, inputs_.front());
  const View& out = outs_[index];
  if (!is_same_array(result, out) && overlaps_input(out)) job_.commit_to_finish();
  job_.copy(result, out);
  return {out, out.owner()};
}

}  // namespace voxpace::exec
