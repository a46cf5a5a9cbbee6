#pragma once

#include "ops/gaussfit/plan.hpp"
#include "runtime/job.hpp"

namespace voxpace::gaussfit_detail {

/// Both take at most 2^FIT_INDEX_BITS points in all. `share` is their part of the call's progress.
Findings search_on_cpu(Job& job, const Plan& plan, const Lines& lines, double share);
Findings search_on_gpu(Job& job, const Plan& plan, const Lines& lines, double share);

/// Throws OutOfMemory if a host array would leave too little of the memory limit for its search. That would
/// otherwise show only after its upload, and some progress.
void require_room_to_search(Job& job, const View& power);

/// The most lines that search_on_gpu can take within the job's memory limit, whatever they hold.
i64 most_gpu_lines(Job& job, const Plan& plan);

}  // namespace voxpace::gaussfit_detail
