#include "ops/filter/morphology/plan/plan.hpp"

#include <algorithm>
#include <bit>

#include "core/fail.hpp"

namespace voxpace::morphology_detail {
namespace {

/// A stencil with more chords than the first is refused if they would be taken more often than the second.
constexpr i64 many_chords = i64{1} << 15;
constexpr double most_chord_samples = 1e11;

Keys keys_for(DType dtype, Extreme extreme, double cval) {
  const u64 direction = extreme == Extreme::minimum ? ~u64{0} : 0;
  if (dtype == DType::boolean) return {.order = {.sign = direction}, .outside = cval != 0 ? ~u64{0} : 0};
  return visit_dtype(dtype, [&]<class T>(T) {
    Keys keys{.order = key_rule_of<T>};
    const u64 in_each_sample = ~u64{0} / keys.order.last;
    keys.order.sign = direction ^ (keys.order.sign * in_each_sample);
    std::array<T, 8 / sizeof(T)> outside{};
    outside.fill(cval_as<T>(cval));
    keys.outside = std::bit_cast<u64>(outside);
    keys.nan_count = keys.order.magnitude - keys.order.infinity;
    return keys;
  });
}

/// The samples whose key is 0, which lose to all others.
u64 losing_samples(DType dtype, const Keys& keys) {
  if (dtype == DType::float32) return sample_of(u32{0}, &keys);
  return sample_of(u64{0}, &keys);
}

/// A box that is longer than its line sees no more than one that just holds all of it.
void shorten_box(Stencil& box, const Dims& shape) {
  for (int axis = 0; axis < box.rank(); ++axis) {
    const i64 length = shape[axis];
    BorderMode& mode = box.mode[axis];
    if (mode != BorderMode::nearest && mode != BorderMode::constant) {
      const i64 period = mode == BorderMode::wrap ? length : 2 * length;
      if (box.before[axis] + box.after[axis] + 1 < period) continue;
      mode = BorderMode::nearest;
      box.before[axis] = box.after[axis] = length;
    }
    const i64 longest = mode == BorderMode::constant ? length : length - 1;
    box.before[axis] = std::min(box.before[axis], longest);
    box.after[axis] = std::min(box.after[axis], longest);
  }
}

/// Whatever a ball finds more than a line's length away, it also finds nearer to its centre.
void shorten_ball(Stencil& ball, const Dims& shape) {
  Dims before = ball.before;
  Dims after = ball.after;
  for (int axis = 0; axis < ball.rank(); ++axis) {
    const i64 centre = ball.centre[axis];
    const i64 longest = shape[axis] - (centre == 0 && ball.mode[axis] != BorderMode::constant ? 1 : 0);
    before[axis] = std::min(before[axis], longest + std::max<i64>(-centre, 0));
    after[axis] = std::min(after[axis], longest + std::max<i64>(centre, 0));
  }
  ball.crop_ball(before, after);
}

/// Whether all that the stencil finds beyond a border, it also finds inside. The usual ones do.
bool may_ignore_borders(const Stencil& stencil) {
  if (stencil.kind == Stencil::Kind::footprint) return false;
  for (int axis = 0; axis < stencil.rank(); ++axis) {
    const i64 imbalance = std::abs(stencil.before[axis] - stencil.after[axis]);
    if (stencil.kind == Stencil::Kind::ball && stencil.centre[axis] != 0) return false;
    switch (stencil.mode[axis]) {
      case BorderMode::nearest: continue;
      case BorderMode::reflect:
        if (imbalance > 1) return false;
        continue;
      case BorderMode::mirror:
        if (imbalance > 0) return false;
        continue;
      default: return false;
    }
  }
  return true;
}

/// Its chords along the last axis that it filters.
std::vector<Chord> chords_of(const Stencil& stencil) {
  const int along = last_of(filtered_axes(stencil));
  const int last = stencil.rank() - 1;
  Dims order = checked_axes({}, stencil.rank());
  std::swap(order[along], order[last]);
  std::vector<Chord> chords = stencil.transposed(order).chords();
  for (Chord& chord : chords) std::swap(chord.start[along], chord.start[last]);
  return chords;
}

}  // namespace

AxisSet filtered_axes(const Stencil& stencil) {
  AxisSet axes;
  for (int axis = 0; axis < stencil.rank(); ++axis)
    axes[axis] = stencil.before[axis] > 0 || stencil.after[axis] > 0;
  return axes;
}

int last_of(AxisSet axes) { return static_cast<int>(std::bit_width(axes.to_ulong())) - 1; }

Stencil shortened(Stencil stencil, const Dims& shape) {
  if (stencil.kind == Stencil::Kind::ball) shorten_ball(stencil, shape);
  if (stencil.kind == Stencil::Kind::box) shorten_box(stencil, shape);
  return stencil;
}

void plan_filter(std::vector<Pass>& passes, const SampleLayout& layout, const TileLimits& limits, DType dtype,
                 Extreme extreme, const Stencil& stencil) {
  PassSetting setting{layout, limits, keys_for(dtype, extreme, stencil.cval), stencil.mode};
  // A constant border needs no loads.
  if (may_ignore_borders(stencil)) {
    std::ranges::fill(setting.mode, BorderMode::constant);
    setting.keys.outside = losing_samples(dtype, setting.keys);
  }
  if (stencil.kind == Stencil::Kind::box) {
    plan_box(passes, setting, stencil.before, stencil.after);
    return;
  }
  const std::vector<Chord> chords = chords_of(stencil);
  if (std::ssize(chords) > many_chords &&
      static_cast<double>(chords.size()) * static_cast<double>(layout.size) > most_chord_samples) {
    fail(
        "radius or footprint is too large: its {} samples make {} runs along a row, and an array of {} "
        "samples allows {}. A box of any size is quick",
        to_string(stencil.extents()), chords.size(), element_count(layout.shape), many_chords);
  }
  plan_chords(passes, setting, filtered_axes(stencil), chords);
}

}  // namespace voxpace::morphology_detail
