#pragma once

#include "runtime/job.hpp"

namespace voxpace {

/// Replaces each count with the sum of those before it. The last is never read, so one spare element at the
/// end receives the total. The array is dense, uint32 or uint64, and held by the job. Sums wrap around.
/// On a GPU this takes one pass for up to 2048 counts and two for up to 2²³, with no wait for the device.
void exclusive_scan(Job& job, const View& counts, double share = 0);

}  // namespace voxpace
