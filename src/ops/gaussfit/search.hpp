#pragma once

#include "ops/gaussfit/lines.hpp"
#include "ops/gaussfit/plan.hpp"

namespace voxpace::gaussfit_detail {

/// Both take at most 2^FIT_INDEX_BITS points in all. `share` is their part of the call's progress.
SearchResult search_on_cpu(Job& job, const SearchPlan& plan, const Lines& lines, double share);
SearchResult search_on_gpu(Job& job, const SearchPlan& plan, const Lines& lines, double share);

/// The most lines that search_on_gpu can take in the device's free memory, whatever they hold.
i64 most_gpu_lines(Job& job, const Lines& lines);

}  // namespace voxpace::gaussfit_detail
