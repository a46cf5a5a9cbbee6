#include "ops/filter/median/cpu/rows.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/filter/median/cpu/rows.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>  // before highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace voxpace::median_detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <class Key>
constexpr i64 lanes = hn::MaxLanes(hn::ScalableTag<Key>());

/// The compiler vectorises this plain loop. It takes `code` by value, so that no store can change it.
template <class Key>
bool encode(const Key* HWY_RESTRICT samples, Key* HWY_RESTRICT keys, i64 count, KeyCode code) {
  Key highest = 0;
  for (i64 i = 0; i < count; ++i) {
    keys[i] = to_key(samples[i], &code);
    if constexpr (sizeof(Key) >= sizeof(f32)) highest = std::max(highest, keys[i]);
  }
  return code.nan != 0 && highest == code.nan;
}

template <int wires>
constexpr auto network_of = [] {
  std::array<Comparator, median_network(wires).size()> comparators{};
  std::ranges::copy(median_network(wires), comparators.begin());
  return comparators;
}();

template <class Vector>
HWY_INLINE void put_in_order(Vector& low, Vector& high) {
  const Vector lesser = hn::Min(low, high);
  high = hn::Max(low, high);
  low = lesser;
}

/// Left to itself, GCC loads a wire once for the minimum and again for the maximum, which takes a third
/// longer.
template <class Key>
HWY_INLINE auto load_once(const Key* keys) {
  auto wire = hn::LoadU(hn::ScalableTag<Key>(), keys);
#if HWY_TARGET == HWY_AVX3 && HWY_COMPILER_GCC
  asm("" : "+v"(wire.raw));
#endif
  return wire;
}

/// Writes the medians from place `i` of a row on, as far as the row goes.
template <class Key, class Vector>
HWY_INLINE void store_medians(Vector medians, const SelectedRow& row, i64 i, const KeyCode& code) {
  const hn::ScalableTag<Key> tag;
  auto flip = hn::Set(tag, static_cast<Key>(code.order.sign));
  if constexpr (sizeof(Key) >= sizeof(f32)) {
    const auto is_positive = hn::TestBit(medians, hn::Set(tag, static_cast<Key>(code.order.float_sign)));
    flip = hn::IfThenElse(is_positive, flip,
                          hn::Set(tag, static_cast<Key>(code.order.sign | code.order.magnitude)));
  }
  Key* out = static_cast<Key*>(row.out) + i;
  if (i + lanes<Key> <= row.count) {
    hn::StoreU(hn::Xor(medians, flip), tag, out);
    hwy::Prefetch(static_cast<const Key*>(row.upcoming) + i);
  } else {
    HWY_ALIGN Key last[lanes<Key>];
    hn::Store(hn::Xor(medians, flip), tag, last);
    std::copy_n(last, std::max<i64>(row.count - i, 0), out);
  }
}

/// A network that is unrolled, so that its wires are registers.
template <class Key, std::size_t... wire, std::size_t... step>
HWY_NOINLINE void run_unrolled(const Selection& selection, const SelectedRow row,
                               std::index_sequence<wire...> /*wires*/,
                               std::index_sequence<step...> /*steps*/) {
  constexpr auto& network = network_of<sizeof...(wire)>;
  const std::array taps{selection.taps[wire]...};
  const KeyCode code = selection.code;
  for (i64 i = 0; i < row.count; i += lanes<Key>) {
    const Key* keys = static_cast<const Key*>(row.keys) + i;
    hn::Vec<hn::ScalableTag<Key>> wires[] = {load_once(keys + taps[wire])...};
    (put_in_order(wires[network[step].low], wires[network[step].high]), ...);
    store_medians<Key>(wires[sizeof...(wire) / 2], row, i, code);
  }
}

template <class Key, int wires>
void run_unrolled(const Selection& selection, const SelectedRow& row) {
  run_unrolled<Key>(selection, row, std::make_index_sequence<wires>(),
                    std::make_index_sequence<network_of<wires>.size()>());
}

/// Any network, with its wires in the first-level cache.
template <class Key>
HWY_NOINLINE void run_listed(const Selection& selection, const SelectedRow& row) {
  constexpr i64 width = overrun_bytes / sizeof(Key);
  const hn::ScalableTag<Key> tag;
  const std::span taps = selection.taps;
  HWY_ALIGN Key wires[most_wires][width];
  for (i64 i = 0; i < row.count; i += width) {
    for (std::size_t wire = 0; wire < taps.size(); ++wire) {
      const Key* keys = static_cast<const Key*>(row.keys) + i + taps[wire];
      for (i64 at = 0; at < width; at += lanes<Key>)
        hn::Store(hn::LoadU(tag, keys + at), tag, wires[wire] + at);
    }
    for (const auto [low_wire, high_wire] : selection.network) {
      for (i64 at = 0; at < width; at += lanes<Key>) {
        auto low = hn::Load(tag, wires[low_wire] + at);
        auto high = hn::Load(tag, wires[high_wire] + at);
        put_in_order(low, high);
        hn::Store(low, tag, wires[low_wire] + at);
        hn::Store(high, tag, wires[high_wire] + at);
      }
    }
    for (i64 at = 0; at < width && i + at < row.count; at += lanes<Key>)
      store_medians<Key>(hn::Load(tag, wires[taps.size() / 2] + at), row, i + at, selection.code);
  }
}

/// Replaces the median of each window that holds a NaN.
template <class Key>
void spread_nan(const Selection& selection, const SelectedRow& row) {
  const hn::ScalableTag<Key> tag;
  const auto nan = static_cast<Key>(selection.code.nan);
  const Key nan_sample = from_key(nan, &selection.code);
  for (i64 i = 0; i < row.count; i += lanes<Key>) {
    auto greatest = hn::Zero(tag);
    for (const i64 tap : selection.taps)
      greatest = hn::Max(greatest, hn::LoadU(tag, static_cast<const Key*>(row.keys) + i + tap));
    if (hn::AllFalse(tag, hn::Eq(greatest, hn::Set(tag, nan)))) continue;
    HWY_ALIGN Key keys[lanes<Key>];
    hn::Store(greatest, tag, keys);
    for (i64 lane = 0; lane < std::min(lanes<Key>, row.count - i); ++lane) {
      if (keys[lane] == nan) static_cast<Key*>(row.out)[i + lane] = nan_sample;
    }
  }
}

i64 bytes_in_vector() { return lanes<u8>; }

bool encode_row(const void* samples, void* keys, i64 count, const KeyCode& code) {
  return visit_size(code.bytes, [&]<class Key>(Key) {
    return encode(static_cast<const Key*>(samples), static_cast<Key*>(keys), count, code);
  });
}

void select_row(const Selection& selection, const SelectedRow& row) {
  visit_size(selection.code.bytes, [&]<class Key>(Key) {
    switch (selection.taps.size()) {
      case 9: run_unrolled<Key, 9>(selection, row); break;
      case 25: run_unrolled<Key, 25>(selection, row); break;
      case 27: run_unrolled<Key, 27>(selection, row); break;
      default: run_listed<Key>(selection, row);
    }
    if constexpr (sizeof(Key) >= sizeof(f32)) {
      if (row.may_have_nan) spread_nan<Key>(selection, row);
    }
  });
}

}  // namespace voxpace::median_detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxpace::median_detail {

HWY_EXPORT(bytes_in_vector);
HWY_EXPORT(encode_row);
HWY_EXPORT(select_row);

i64 vector_bytes() { return HWY_DYNAMIC_DISPATCH(bytes_in_vector)(); }

bool samples_to_keys(const void* samples, void* keys, i64 count, const KeyCode& code) {
  return HWY_DYNAMIC_DISPATCH(encode_row)(samples, keys, count, code);
}

void select_medians(const Selection& selection, const SelectedRow& row) {
  HWY_DYNAMIC_DISPATCH(select_row)(selection, row);
}

}  // namespace voxpace::median_detail
#endif
