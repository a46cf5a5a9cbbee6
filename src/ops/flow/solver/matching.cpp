#include "ops/flow/solver/matching.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/flow/solver/matching.cpp"
#include <hwy/foreach_target.h>  // before highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace voxpace::flow_detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<f32>;
using Vector = hn::Vec<Floats>;

struct Range {
  i64 begin;
  i64 end;
};

/// The coordinates along one axis that are in the frame before and after a shift. The filters distort what is
/// next to an edge, so that is left out where there is enough else.
HWY_INLINE Range comparable(i64 size, f32 shift) {
  const i64 margin = std::min(PaddedImage::padding, size / 6);
  const auto nearest = static_cast<i64>(std::floor(shift + 0.5F));
  return {margin + std::max<i64>(-nearest, 0), size - margin - std::max<i64>(nearest, 0)};
}

/// Calls `visit(a, residuals, mask)` for each vector of samples at `a`, and returns the number of samples.
template <class Visit>
HWY_INLINE i64 visit_residuals(const ImagePair& images, std::span<const Run> runs, Motion motion,
                               const Visit& visit) {
  const Floats d;
  const auto lanes = static_cast<i64>(hn::Lanes(d));
  const PaddedImage& a = images[0];
  const i64 channels = a.channels();
  const i64 pitch = a.pitch();
  const Motion whole{std::floor(motion.u), std::floor(motion.v)};
  const Vector rightwards = hn::Set(d, motion.u - whole.u);
  const Vector downwards = hn::Set(d, motion.v - whole.v);
  const f32* shifted_b = images[1].at(0, 0);
  const i64 shift = static_cast<i64>(whole.v) * pitch + static_cast<i64>(whole.u) * channels;
  const Range columns = comparable(a.width(), motion.u);
  const Range rows = comparable(a.height(), motion.v);

  const auto mix = [](Vector from, Vector to, Vector part)
                       HWY_ATTR { return hn::MulAdd(part, hn::Sub(to, from), from); };
  i64 total = 0;
  for (const Run run : runs) {
    const i64 begin = std::max<i64>(run.x, columns.begin);
    const i64 samples = (std::min<i64>(run.x + run.length, columns.end) - begin) * channels;
    if (run.y < rows.begin || run.y >= rows.end || samples <= 0) continue;
    total += samples;
    const f32* mine = a.at(run.y, begin);
    const f32* upper = shifted_b + (run.y * pitch + begin * channels + shift);
    const f32* lower = upper + pitch;
    for (i64 i = 0; i < samples; i += lanes) {
      const Vector theirs =
          mix(mix(hn::LoadU(d, upper + i), hn::LoadU(d, upper + i + channels), rightwards),
              mix(hn::LoadU(d, lower + i), hn::LoadU(d, lower + i + channels), rightwards), downwards);
      visit(mine + i, hn::Sub(theirs, hn::LoadU(d, mine + i)),
            hn::FirstN(d, static_cast<std::size_t>(samples - i)));
    }
  }
  return total;
}

HWY_INLINE f32 sum_of(Vector lanes) { return hn::GetLane(hn::SumOfLanes(Floats(), lanes)); }

Mismatch find_mismatch(const ImagePair& images, std::span<const Run> runs, Motion motion, f32 knee) {
  const Floats d;
  const Vector knees = hn::Set(d, knee);
  Vector whole = hn::Zero(d);
  Vector capped = hn::Zero(d);
  const i64 samples =
      visit_residuals(images, runs, motion, [&](const f32*, Vector residual, auto mask) HWY_ATTR {
        const Vector size = hn::IfThenElseZero(mask, hn::Abs(residual));
        whole = hn::Add(whole, size);
        capped = hn::Add(capped, hn::Min(size, knees));
      });
  return {outlier_slope * sum_of(whole) + (1 - outlier_slope) * sum_of(capped), static_cast<f32>(samples)};
}

Quadratic find_quadratic(const ImagePair& images, std::span<const Run> runs, Motion motion, f32 noise,
                         f32 knee) {
  const Floats d;
  const i64 channels = images[0].channels();
  const i64 pitch = images[0].pitch();
  Vector xx = hn::Zero(d);
  Vector xy = xx;
  Vector yy = xx;
  Vector x = xx;
  Vector y = xx;
  visit_residuals(images, runs, motion, [&](const f32* a, Vector residual, auto mask) HWY_ATTR {
    const Vector size = hn::Abs(residual);
    const Vector slope =
        hn::IfThenElse(hn::Lt(size, hn::Set(d, knee)), hn::Set(d, 1), hn::Set(d, outlier_slope));
    const Vector weight = hn::IfThenElseZero(mask, hn::Div(slope, hn::Max(size, hn::Set(d, noise))));
    // Twice the gradient.
    const Vector across = hn::Sub(hn::LoadU(d, a + channels), hn::LoadU(d, a - channels));
    const Vector down = hn::Sub(hn::LoadU(d, a + pitch), hn::LoadU(d, a - pitch));
    const Vector weighted_across = hn::Mul(weight, across);
    const Vector weighted_down = hn::Mul(weight, down);
    xx = hn::MulAdd(weighted_across, across, xx);
    xy = hn::MulAdd(weighted_across, down, xy);
    yy = hn::MulAdd(weighted_down, down, yy);
    x = hn::MulAdd(weighted_across, residual, x);
    y = hn::MulAdd(weighted_down, residual, y);
  });
  return {sum_of(xx) / 4, sum_of(xy) / 4, sum_of(yy) / 4, sum_of(x) / 2, sum_of(y) / 2};
}

}  // namespace voxpace::flow_detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxpace::flow_detail {

HWY_EXPORT(find_mismatch);
HWY_EXPORT(find_quadratic);

Mismatch mismatch(const ImagePair& images, std::span<const Run> runs, Motion motion, f32 knee) {
  return HWY_DYNAMIC_DISPATCH(find_mismatch)(images, runs, motion, knee);
}

Quadratic linearise(const ImagePair& images, std::span<const Run> runs, Motion motion, f32 noise, f32 knee) {
  return HWY_DYNAMIC_DISPATCH(find_quadratic)(images, runs, motion, noise, knee);
}

}  // namespace voxpace::flow_detail
#endif
