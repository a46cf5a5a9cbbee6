#pragma once

// The kinds of key, which transform.hpp describes, for one pass on the CPU.

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "ops/segment/distance/cpu/vectors.hpp"

namespace voxpace::distance_detail {

struct SquareKeys {
  using Key = f32;
  Metric metric;

  static Key no_site() { return std::numeric_limits<f32>::infinity(); }
  static Key of_site(const View& /*input*/, i64 /*index*/) { return 0; }

  /// The product is exact in float64, so this rounds as the fused multiply-add of the other searches does.
  Key moved(Key key, i64 gap) const {
    const auto steps = static_cast<f32>(gap);
    return static_cast<f32>(f64{key} + f64{metric.weight} * f64{steps * steps});
  }

  /// The first sample at which key `b` at `at_b` beats key `a` at the earlier `at_a`.
  i64 crossing(Key a, i64 at_a, Key b, i64 at_b) const {
    constexpr f64 beyond_any_line = 0x1p60;
    const f64 lead = (f64{b} - f64{a}) / (f64{metric.weight} * static_cast<f64>(at_b - at_a));
    const f64 twice = std::clamp(lead + static_cast<f64>(at_a + at_b), -2.0, beyond_any_line);
    return static_cast<i64>(twice / 2 + 1);
  }

  void store_results(std::span<const Key> keys, const View& out, i64 index) const {
    take_roots(keys, metric.unit, out.data<f32>() + index);
  }
};

template <class Word>
struct LabelKeys {
  struct Key {
    Word rank;
    Word cost;

    friend bool operator<(Key a, Key b) { return a.cost != b.cost ? a.cost < b.cost : a.rank < b.rank; }
  };
  Metric metric;

  Key no_site() const { return {0, static_cast<Word>(metric.too_far)}; }

  Key of_site(const View& input, i64 index) const {
    const u64 bits =
        visit_size(metric.label_bytes, [&]<class T>(T) { return u64{input.data<const T>()[index]}; });
    return {static_cast<Word>(rank_of_label(bits, metric)), 0};
  }

  Key moved(Key key, i64 gap) const {
    if (std::abs(gap) > metric.reach) return no_site();
    key.cost += static_cast<Word>(metric.step_cost * static_cast<u64>(gap * gap));
    return std::min(key, no_site());
  }

  i64 crossing(Key a, i64 at_a, Key b, i64 at_b) const {
    const auto floor_div = [](i64 number, i64 divisor) {
      return number / divisor - (number % divisor < 0 ? 1 : 0);
    };
    const i64 excess = static_cast<i64>(b.cost) - static_cast<i64>(a.cost) - (b.rank < a.rank ? 1 : 0);
    const i64 lead = floor_div(floor_div(excess, static_cast<i64>(metric.step_cost)), at_b - at_a);
    return floor_div(lead + at_a + at_b, 2) + 1;
  }

  void store_results(std::span<const Key> keys, const View& out, i64 index) const {
    visit_size(metric.label_bytes, [&]<class T>(T) {
      std::ranges::transform(keys, out.data<T>() + index, [own = metric](Key key) {
        return static_cast<T>(key.cost < own.too_far ? label_of_rank(key.rank, own) : 0);
      });
    });
  }
};

/// Calls `visit` with the keys of this kind.
template <class Visitor>
void visit_keys(KeyKind kind, const Metric& metric, Visitor&& visit) {
  switch (kind) {
    case KeyKind::square: visit(SquareKeys{metric}); break;
    case KeyKind::narrow_label: visit(LabelKeys<u32>{metric}); break;
    default: visit(LabelKeys<u64>{metric});
  }
}

/// Writes consecutive keys, or their results if the pass finishes.
template <class Keys>
void store(const Keys& keys, std::span<const typename Keys::Key> found, const View& out, i64 index) {
  if (keys.metric.finishes != 0) {
    keys.store_results(found, out, index);
  } else {
    std::ranges::copy(found, out.data<typename Keys::Key>() + index);
  }
}

}  // namespace voxpace::distance_detail
