#pragma once

// GapSteps on the CPU, for the samples from `first`, which starts a word, up to `end`.

#include "ops/filter/gaussian/gaps/steps.hpp"

namespace voxpace::gaussian_detail {

Gaps<f32>::Summary split_range(const GapArrays& arrays, const Gaps<f32>::SplitOptions& how, i64 first,
                               i64 end);
Gaps<f64>::Summary split_range(const GapArrays& arrays, const Gaps<f64>::SplitOptions& how, i64 first,
                               i64 end);

/// This one is for words. Gaps::Dilation is the same for either type.
void dilate_range(const View& bits, const View& wider, const Gaps<f32>::Dilation& step, i64 first, i64 end);

void join_range(const GapArrays& arrays, const Gaps<f32>::Dilation* steps, const Gaps<f32>::JoinOptions& how,
                i64 neighbour, i64 first, i64 end);
void join_range(const GapArrays& arrays, const Gaps<f64>::Dilation* steps, const Gaps<f64>::JoinOptions& how,
                i64 neighbour, i64 first, i64 end);

}  // namespace voxpace::gaussian_detail
