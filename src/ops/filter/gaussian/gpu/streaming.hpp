#pragma once

// Takes host arrays that do not fit a device through it, for an arranged plan.

#include <exception>

#include "ops/filter/gaussian/pass_runner.hpp"

namespace voxpace::gaussian_detail {

/// As filter_into. The filters apply in the order and on the pieces that they would for the whole array, so
/// the result has the same bits.
void filter_streamed(Job& job, const GaussianPlan& plan, std::span<const View> inputs, const View& out);

/// Thrown by a pass that checks its samples, and meets a non-finite one.
struct MetNonFinite : std::exception {};

/// A band_pass, for one of the plan's Bands and two arrays that stand apart.
void stream_band(Job& job, const GaussianPlan& plan, const Band& band, int axis, BorderMode mode, i64 first,
                 const PassArrays& arrays);

/// For one recursion whose pieces have carries. It reads `from` twice, and that may be `to`. False, with
/// nothing written, if the device has no room for a piece or for a line's carries.
bool stream_with_carries(Job& job, const GaussianPlan& plan, const View& from, const View& to,
                         bool checks_samples);

}  // namespace voxpace::gaussian_detail
