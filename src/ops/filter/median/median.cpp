// The median filter has these methods, which give the same bits:
//
//   small windows             a selection network           cpu/rows.cpp, gpu/network.cl
//   large, on the CPU         a sliding histogram           cpu/sliding_histogram.cpp
//   the same, boxes of bytes  a histogram for each column   cpu/column_histograms.cpp
//   large, on a GPU           a search, one bit at a time   gpu/search.cl

#include "voxpace/median.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "ops/filter/median/problem.hpp"

namespace voxpace {
namespace {

void check_window_size(const Dims& extents) {
  double samples = 1;
  for (const i64 extent : extents) samples *= static_cast<double>(extent);
  if (samples <= static_cast<double>(largest_median_window)) return;
  fail("size, radius or footprint is too large: it spans {} samples, and a median's may span {} in all",
       to_string(extents), largest_median_window);
}

/// A byte for each offset in the stencil's bounds, which is 1 for those in the stencil.
Array window_of(const Stencil& stencil) {
  const Array window = Array::zeros(DType::boolean, stencil.extents());
  for (const Chord& chord : stencil.chords()) {
    u8* first = window.data<u8>();
    for (int axis = 0; axis < stencil.rank(); ++axis)
      first += (chord.start[axis] + stencil.before[axis]) * window.strides()[axis];
    std::fill_n(first, chord.length, 1);
  }
  return window;
}

}  // namespace

exec::Filter median_detail::declare(DType dtype, const Dims& shape, const Neighbourhood& neighbourhood) {
  const Stencil stencil = resolve(neighbourhood, dtype, shape);
  check_window_size(stencil.extents());
  const exec::Filter::Body body = [stencil, window = window_of(stencil)](Job& job,
                                                                         const exec::FilterBox& box) {
    (job.on_gpu() ? filter_on_gpu : filter_on_cpu)(job, Problem(box, stencil, window));
  };
  return {.result = dtype,
          .reach = stencil.reach(),
          .cpu = body,
          .gpu = body,
          .scratch_bytes = static_cast<double>(size_of(dtype))};
}

Array median_filter(const Context& context, const View& input, const Neighbourhood& neighbourhood) {
  return exec::run_filter(context, median_detail::declare(input.dtype(), input.shape(), neighbourhood),
                          {&input, 1});
}

void median_filter(const Context& context, const View& input, const View& out,
                   const Neighbourhood& neighbourhood) {
  exec::run_filter(context, median_detail::declare(input.dtype(), input.shape(), neighbourhood), {&input, 1},
                   &out);
}

}  // namespace voxpace
