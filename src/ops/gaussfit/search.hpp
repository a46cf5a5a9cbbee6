#pragma once

#include "ops/gaussfit/plan.hpp"
#include "runtime/job.hpp"

namespace voxpace::gaussfit_detail {

/// The most lines that one call of coadd_on_cpu takes.
inline constexpr i64 widest_tile = 512;

/// Both turn lines into float32 points, with a row for each time. Each line is in a unit of its own, and one
/// with a negative power gets a negative point.
void coadd_on_cpu(const Lines& lines, f32* points, i64 pitch);
/// If there is a `line_list` on the device, it gives the numbers of the `lines.count` lines.
Array coadd_on_gpu(Job& job, Lines lines, double share, View line_list = {});

/// Both take at most 2^FIT_INDEX_BITS points in all. `share` is their part of the call's progress.
Findings search_on_cpu(Job& job, const Plan& plan, const Lines& lines, double share);
Findings search_on_gpu(Job& job, const Plan& plan, const Lines& lines, double share);

/// The most lines that search_on_gpu can take in the device's free memory, whatever they hold.
i64 most_gpu_lines(Job& job, const Lines& lines);

}  // namespace voxpace::gaussfit_detail
