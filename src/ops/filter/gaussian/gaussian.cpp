// A call goes: plan.cpp checks the options and designs a filter for each axis; the executor finds the device
// and the arrays; apply.cpp looks after gaps and the result's type; passes.cpp orders the passes; and cpu/ or
// gpu/ runs each. An array that does not fit its device goes through gpu/streaming.cpp.
//
// design/ gives a filter one of three forms, and each form has its passes (pass_runner.hpp):
//
//   form        used for                        pass           files in cpu/ and gpu/
//   taps        a small sigma, and "direct"     FirPass        fir
//   decimation  a wide sigma                    ResamplePass   resample
//   either      rows too short for those        BandPass       band
//   terms       "young-van-vliet" alone         IirPass        iir and carries, with iir/
//
// The CPU has no ResamplePass: its BandPass goes down columns, and hands long rows to cpu/resample.
// gaps/ deals with NaN, infinities and masks, by filtering ordinary arrays twice. For narrow taps, a GPU
// has the MeansPass (in fir) instead.

#include "voxpace/gaussian.hpp"

#include "core/broadcast_mask.hpp"
#include "core/fail.hpp"
#include "ops/filter/gaussian/apply.hpp"

namespace voxpace {
namespace {

using namespace gaussian_detail;

Array run(const Context& context, const View& input, const View* out, const GaussianOptions& options) {
  const GaussianPlan plan = make_plan(input.dtype(), input.shape(), options);
  std::vector inputs{input};
  if (options.mask) inputs.push_back(broadcast_mask(*options.mask, input.shape()));
  return apply_plan(context, plan, inputs, out);
}

}  // namespace

Array gaussian(const Context& context, const View& input, const GaussianOptions& options) {
  return run(context, input, nullptr, options);
}

void gaussian(const Context& context, const View& input, const View& out, const GaussianOptions& options) {
  GaussianOptions typed = options;
  typed.dtype = options.dtype.value_or(out.dtype());
  run(context, input, &out, typed);
}

Dims gaussian_halo(DType dtype, const Dims& shape, const GaussianOptions& options) {
  Dims halo;
  for (const exec::Reach& reach : reach_of(make_plan(dtype, shape, options), shape.size()))
    halo.push_back(reach.halo);
  return halo;
}

}  // namespace voxpace
