#pragma once

// Copies and fills within one memory, for any layout. The views are not empty and do not overlap.

#include "runtime/job.hpp"
#include "runtime/paced_session.hpp"

namespace voxpace {

void copy_on_host(Job& job, const View& source, const View& target, double share);
void copy_on_device(PacedSession& session, const View& source, const View& target, double share);

void fill_on_host(Job& job, const View& target, u8 byte, double share);
void fill_on_device(PacedSession& session, const View& target, u8 byte, double share);

}  // namespace voxpace
