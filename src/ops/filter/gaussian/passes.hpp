#pragma once

#include <optional>

#include "ops/filter/gaussian/pass_runner.hpp"

namespace voxpace::gaussian_detail {

/// The plan for an array of `shape` once that is transposed by `order`, with its filters in the order in
/// which they apply. Whoever keeps to that order and to whole lines gets the same bits.
GaussianPlan arranged(GaussianPlan plan, const Dims& shape, const Dims& order);

IirPass iir_pass(const AxisFilter& along, const PassArrays& arrays);
BandPass band_pass(const Band& band, int axis, BorderMode mode, i64 first, const PassArrays& arrays);

/// Applies an arranged plan to arrays that the job holds. The strides of `out` fall from axis to axis, and it
/// may overlap `input`. With no filters, this converts.
///
/// If it `checks_samples`, it returns the zones of the input that may hold non-finite ones, around which the
/// results are of no use. It then leaves the input as it was.
Zones run_passes(Job& job, const GaussianPlan& plan, const View& input, const View& out, bool checks_samples,
                 double share, const Layer* layer = nullptr);

/// Whether the job is on a GPU, whose direct passes can deal with gaps for this plan as they go.
bool suits_means(Job& job, const GaussianPlan& plan, const View& input, const View& out);
/// Applies such a plan to any samples. `mask` is empty, or a dense array of bytes.
void take_means(Job& job, const GaussianPlan& plan, const View& input, const View& mask, const View& out);
/// Starts to compile what take_means would need with no mask, if the plan suits it.
void prepare_means(Job& job, const GaussianPlan& plan, const View& input, const View& out);

// The two ends of run_passes, for plans that share their coarse grids. Each plan's coarsest() goes between.

/// Nothing if it `checks_samples`, and some may not be finite.
std::optional<Array> reduce_to_coarsest(Job& job, const GaussianPlan& plan, const View& input,
                                        bool checks_samples, double share);
void expand_from_coarsest(Job& job, const GaussianPlan& plan, const View& coarse, const View& out,
                          double share);

}  // namespace voxpace::gaussian_detail
