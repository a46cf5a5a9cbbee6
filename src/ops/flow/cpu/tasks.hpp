#pragma once

#include <algorithm>

#include "runtime/job.hpp"

namespace voxpace::flow_detail {

/// Calls `body(begin, end)` in parallel for ranges that cover `count` items, each of `work` simple steps.
inline void for_ranges(Job& job, i64 count, i64 work, double share, FunctionRef<void(i64, i64)> body) {
  constexpr i64 steps_per_task = 64 * KiB;
  const i64 items = ceil_div(steps_per_task, work);
  job.parallel_for(ceil_div(count, items), share,
                   [&](i64 task, int) { body(task * items, std::min(count, (task + 1) * items)); });
}

/// Calls `body(index)` in parallel for each of them.
template <class Body>
void for_each_index(Job& job, i64 count, i64 work, const Body& body) {
  for_ranges(job, count, work, 0, [&](i64 begin, i64 end) {
    for (i64 index = begin; index < end; ++index) body(index);
  });
}

}  // namespace voxpace::flow_detail
