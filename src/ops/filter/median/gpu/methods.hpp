#pragma once

#include "backend/kernel.hpp"
#include "ops/filter/median/problem.hpp"

namespace voxpace::median_detail {

/// Returns false, with nothing done, for a window that is too large for a network or not worth compiling one.
bool try_network(Job& job, const Problem& problem);
/// Takes any window.
void filter_by_search(Job& job, const Problem& unsorted);

/// A kernel that reads the problem's samples, with the defines that borders and keys need.
gpu::Kernel reading_kernel(const gpu::KernelSource& source, const char* name, int group_size,
                           const Problem& problem);

}  // namespace voxpace::median_detail
