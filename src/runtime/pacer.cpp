#include "voxpace/pacer.hpp"

#include <cmath>

#include "core/fail.hpp"
#include "runtime/job.hpp"
#include "runtime/paced_session.hpp"

namespace voxpace {

struct Pacer::State {
  State(Context pacing, const PacerOptions& chosen) : context(std::move(pacing)), options(chosen) {}

  Context context;
  PacerOptions options;
  gpu::Rate rate;
};

Pacer::Pacer(Context context, const PacerOptions& options) {
  if (context.device().id == "cpu") {
    fail("a Pacer needs a context on a CUDA or OpenCL device, but its device is '{}'",
         context.options().device);
  }
  if (!std::isfinite(options.dearest) || options.dearest < 1) {
    fail("dearest must be at least 1, but is {}", options.dearest);
  }
  if (options.max_tiles && *options.max_tiles < 1)
    fail("max_tiles must be at least 1, but is {}", *options.max_tiles);
  state_ = std::make_shared<State>(std::move(context), options);
}

void Pacer::run(std::int64_t tiles, const std::function<void(Launch)>& launch) {
  if (tiles < 0) fail("tiles must not be negative, but is {}", tiles);
  gpu::Pass pass{.tiles = tiles, .cost_spread = state_->options.dearest, .share = 1};
  pass.max_tiles = std::min(pass.max_tiles, state_->options.max_tiles.value_or(pass.max_tiles));

  Job job(state_->context, {});
  auto& session = dynamic_cast<PacedSession&>(job.session());
  session.pacer().run(state_->rate, pass,
                      [&](i64 first, i64 count) { launch({first, count, session.stream()}); });
  job.finish();
}

}  // namespace voxpace
