#include "flow/distances.hpp"

#include <algorithm>
#include <array>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "flow/distances.cpp"
#include <hwy/foreach_target.h>  // before highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace voxpace::flow_detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using SumOf = std::conditional_t<std::is_floating_point_v<T>, f64, u64>;

/// Where each run starts in both frames.
template <class T>
struct Cursor {
  Cursor(const PaddedFrames& frames, i64 shift_y, i64 shift_x)
      : channels(frames.a.shape()[2]),
        a_pitch(frames.a.shape()[1] * channels),
        b_pitch(frames.b.shape()[1] * channels),
        last_row(frames.b.shape()[0] - 1),
        dy(shift_y),
        a(frames.a.data<T>()),
        b(frames.b.data<T>() + (frames.margin + shift_x) * channels) {}

  const T* in_a(Run run) const { return a + run.y * a_pitch + run.x * channels; }
  const T* in_b(Run run) const {
    return b + std::clamp<i64>(run.y + dy, 0, last_row) * b_pitch + run.x * channels;
  }

  i64 channels;
  i64 a_pitch;
  i64 b_pitch;
  i64 last_row;
  i64 dy;
  const T* a;
  const T* b;
};

template <class T>
void sum_one_by_one(const Cursor<T> cursor, std::span<const Run> runs, u64* sums) {
  for (i64 shift = 0; shift < shifts_at_once; ++shift) {
    u64 sum = 0;
    bool wrapped = false;
    for (const Run run : runs) {
      const T* a = cursor.in_a(run);
      const T* b = cursor.in_b(run) + shift * cursor.channels;
      for (i64 i = 0; i < run.length * cursor.channels; ++i) {
        const u64 distance = std::max(a[i], b[i]) - std::min(a[i], b[i]);
        sum += distance;
        if constexpr (sizeof(T) == sizeof(u64)) wrapped |= sum < distance;
      }
    }
    sums[shift] = wrapped ? std::numeric_limits<u64>::max() : sum;
  }
}

/// The absolute differences where `mask` is set, summed into 64-bit lanes.
template <class D, class V, class M>
HWY_INLINE auto distances(D /*tag*/, V a, V b, M mask) {
  if constexpr (std::is_floating_point_v<hn::TFromD<D>>) {
    return hn::IfThenElseZero(mask, hn::Abs(hn::Sub(a, b)));
  } else {
    const V each = hn::IfThenElseZero(mask, hn::Or(hn::SaturatedSub(a, b), hn::SaturatedSub(b, a)));
    const auto sum_of_bytes = [](V v)
                                  HWY_ATTR { return hn::SumsOf8(hn::BitCast(hn::Repartition<u8, D>(), v)); };
    if constexpr (sizeof(hn::TFromD<D>) == 1) {
      return sum_of_bytes(each);
    } else {
      // The upper bytes count 256 times, and the first term has them once.
      const auto upper = sum_of_bytes(hn::ShiftRight<8>(each));
      return hn::Add(sum_of_bytes(each), hn::Sub(hn::ShiftLeft<8>(upper), upper));
    }
  }
}

template <class T>
void sum_by_vectors(const Cursor<T> cursor, std::span<const Run> runs, SumOf<T>* sums) {
  const hn::ScalableTag<T> d;
  const hn::ScalableTag<SumOf<T>> wide;
  const auto lanes = static_cast<i64>(hn::Lanes(d));
  decltype(hn::Zero(wide)) totals[shifts_at_once];
  for (auto& total : totals) total = hn::Zero(wide);
  for (const Run run : runs) {
    const T* a = cursor.in_a(run);
    const T* b = cursor.in_b(run);
    const i64 samples = run.length * cursor.channels;
    for (i64 i = 0; i < samples; i += lanes) {
      const auto mask = hn::FirstN(d, static_cast<std::size_t>(std::min(lanes, samples - i)));
      const auto mine = hn::LoadU(d, a + i);
      for (i64 shift = 0; shift < shifts_at_once; ++shift) {
        const auto theirs = hn::LoadU(d, b + i + shift * cursor.channels);
        totals[shift] = hn::Add(totals[shift], distances(d, mine, theirs, mask));
      }
    }
  }
  for (i64 shift = 0; shift < shifts_at_once; ++shift)
    sums[shift] = hn::GetLane(hn::SumOfLanes(wide, totals[shift]));
}

void sum_distances_of_any_type(const PaddedFrames& frames, std::span<const Run> runs, i64 dy, i64 dx,
                               void* sums) {
  const auto sum = [&]<class T>(T) HWY_ATTR {
    const Cursor<T> cursor(frames, dy, dx);
    if constexpr (std::is_floating_point_v<T> || (sizeof(T) < sizeof(u64) && HWY_TARGET != HWY_SCALAR)) {
      sum_by_vectors(cursor, runs, static_cast<SumOf<T>*>(sums));
    } else {
      sum_one_by_one(cursor, runs, static_cast<u64*>(sums));
    }
  };
  switch (frames.a.dtype()) {
    case DType::uint8: return sum(u8{});
    case DType::uint16: return sum(u16{});
    case DType::uint64: return sum(u64{});
    default: return sum(f64{});
  }
}

}  // namespace voxpace::flow_detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxpace::flow_detail {

HWY_EXPORT(sum_distances_of_any_type);

void sum_distances(const PaddedFrames& frames, std::span<const Run> runs, i64 dy, i64 dx, void* sums) {
  HWY_DYNAMIC_DISPATCH(sum_distances_of_any_type)(frames, runs, dy, dx, sums);
}

}  // namespace voxpace::flow_detail
#endif
