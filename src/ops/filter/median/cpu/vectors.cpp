#include "ops/filter/median/cpu/vectors.hpp"

#include <algorithm>
#include <array>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/filter/median/cpu/vectors.cpp"
#include <hwy/foreach_target.h>  // before highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace voxpace::median_detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <class Key>
constexpr i64 lanes = hn::MaxLanes(hn::ScalableTag<Key>());

// The compiler vectorises these two plain loops. They take `code` by value, so that no store can change it.
template <class Key>
void encode(const Key* HWY_RESTRICT samples, Key* HWY_RESTRICT keys, i64 count, KeyCode code) {
  for (i64 i = 0; i < count; ++i) keys[i] = to_key(samples[i], &code);
}

template <class Key>
void decode(const Key* HWY_RESTRICT keys, Key* HWY_RESTRICT samples, i64 count, KeyCode code) {
  for (i64 i = 0; i < count; ++i) samples[i] = from_key(keys[i], &code);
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

/// A network that is unrolled, so that its wires are registers.
template <class Key, std::size_t... wire, std::size_t... step>
HWY_NOINLINE void run_unrolled(const Key* HWY_RESTRICT keys, Key* HWY_RESTRICT medians, i64 count,
                               const i64* HWY_RESTRICT taps, std::index_sequence<wire...> /*wires*/,
                               std::index_sequence<step...> /*steps*/) {
  constexpr auto& network = network_of<sizeof...(wire)>;
  const hn::ScalableTag<Key> tag;
  for (i64 i = 0; i < count; i += lanes<Key>) {
    hn::Vec<decltype(tag)> wires[] = {hn::LoadU(tag, keys + i + taps[wire])...};
    (put_in_order(wires[network[step].low], wires[network[step].high]), ...);
    hn::StoreU(wires[sizeof...(wire) / 2], tag, medians + i);
  }
}

template <int wires, class Key>
void run_unrolled(const Key* keys, Key* medians, i64 count, const i64* taps) {
  run_unrolled(keys, medians, count, taps, std::make_index_sequence<wires>(),
               std::make_index_sequence<network_of<wires>.size()>());
}

/// Any network, with its wires in the first-level cache.
template <class Key>
HWY_NOINLINE void run_listed(const Key* keys, Key* medians, i64 count, std::span<const i64> taps,
                             std::span<const Comparator> network) {
  constexpr i64 width = overrun_bytes / sizeof(Key);
  const hn::ScalableTag<Key> tag;
  HWY_ALIGN Key wires[most_wires][width];
  for (i64 i = 0; i < count; i += width) {
    for (std::size_t wire = 0; wire < taps.size(); ++wire) {
      const Key* source = keys + i + taps[wire];
      for (i64 at = 0; at < width; at += lanes<Key>)
        hn::Store(hn::LoadU(tag, source + at), tag, wires[wire] + at);
    }
    for (const auto [low_wire, high_wire] : network) {
      for (i64 at = 0; at < width; at += lanes<Key>) {
        auto low = hn::Load(tag, wires[low_wire] + at);
        auto high = hn::Load(tag, wires[high_wire] + at);
        put_in_order(low, high);
        hn::Store(low, tag, wires[low_wire] + at);
        hn::Store(high, tag, wires[high_wire] + at);
      }
    }
    std::copy_n(wires[taps.size() / 2], width, medians + i);
  }
}

/// Replaces the median of each window that holds a NaN.
template <class Key>
void spread_nan(const Key* keys, Key* medians, i64 count, std::span<const i64> taps, Key nan) {
  Key highest = 0;
  for (i64 i = 0; i < count + taps.back(); ++i) highest = std::max(highest, keys[i]);
  if (highest != nan) return;
  const hn::ScalableTag<Key> tag;
  for (i64 i = 0; i < count; i += lanes<Key>) {
    auto greatest = hn::Zero(tag);
    for (const i64 tap : taps) greatest = hn::Max(greatest, hn::LoadU(tag, keys + i + tap));
    const auto has_nan = hn::Eq(greatest, hn::Set(tag, nan));
    hn::StoreU(hn::IfThenElse(has_nan, greatest, hn::LoadU(tag, medians + i)), tag, medians + i);
  }
}

template <class Key>
void select(const Key* keys, Key* medians, i64 count, std::span<const i64> taps, const Network& network,
            Key nan) {
  switch (taps.size()) {
    case 9: run_unrolled<9>(keys, medians, count, taps.data()); break;
    case 25: run_unrolled<25>(keys, medians, count, taps.data()); break;
    case 27: run_unrolled<27>(keys, medians, count, taps.data()); break;
    default: run_listed(keys, medians, count, taps, network);
  }
  if constexpr (sizeof(Key) >= sizeof(f32)) {
    if (nan != 0) spread_nan(keys, medians, count, taps, nan);
  }
}

i64 bytes_in_vector() { return lanes<u8>; }

void encode_any(const void* samples, void* keys, i64 count, const KeyCode& code) {
  visit_size(code.bytes, [&]<class Key>(Key) {
    encode(static_cast<const Key*>(samples), static_cast<Key*>(keys), count, code);
  });
}

void decode_any(const void* keys, void* samples, i64 count, const KeyCode& code) {
  visit_size(code.bytes, [&]<class Key>(Key) {
    decode(static_cast<const Key*>(keys), static_cast<Key*>(samples), count, code);
  });
}

void select_any(const void* keys, void* medians, i64 count, std::span<const i64> taps, const Network& network,
                const KeyCode& code) {
  visit_size(code.bytes, [&]<class Key>(Key) {
    select(static_cast<const Key*>(keys), static_cast<Key*>(medians), count, taps, network,
           static_cast<Key>(code.nan));
  });
}

}  // namespace voxpace::median_detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxpace::median_detail {

HWY_EXPORT(bytes_in_vector);
HWY_EXPORT(encode_any);
HWY_EXPORT(decode_any);
HWY_EXPORT(select_any);

i64 vector_bytes() { return HWY_DYNAMIC_DISPATCH(bytes_in_vector)(); }

void samples_to_keys(const void* samples, void* keys, i64 count, const KeyCode& code) {
  HWY_DYNAMIC_DISPATCH(encode_any)(samples, keys, count, code);
}

void keys_to_samples(const void* keys, void* samples, i64 count, const KeyCode& code) {
  HWY_DYNAMIC_DISPATCH(decode_any)(keys, samples, count, code);
}

void select_medians(const void* keys, void* medians, i64 count, std::span<const i64> taps,
                    const Network& network, const KeyCode& code) {
  HWY_DYNAMIC_DISPATCH(select_any)(keys, medians, count, taps, network, code);
}

}  // namespace voxpace::median_detail
#endif
