#include "ops/measure/histogram/cpu/blocks.hpp"

#include <algorithm>
#include <atomic>

// Highway compiles what follows once for each instruction set, and the compiler vectorises the plain loops.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/measure/histogram/cpu/blocks.cpp"
#include <hwy/foreach_target.h>  // before highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace voxpace::histogram_detail::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// More windows than this are searched.
constexpr std::size_t few_windows = 16;
/// This many equal bins in a row are counted at once.
constexpr i64 run_samples = 16;

template <class T, class Key>
HWY_NOINLINE void keys_of(const T* HWY_RESTRICT values, Key* HWY_RESTRICT keys) {
  for (i64 i = 0; i < block_samples; ++i) keys[i] = sort_key(values[i]);
}

/// Keys have 32 bits, unless the samples have 64.
template <class Key>
void find_keys(const Block& block, Key* keys) {
  visit_dtype(block.dtype, [&]<class T>(T) {
    if constexpr ((sizeof(T) == 8) == (sizeof(Key) == 8)) keys_of(static_cast<const T*>(block.values), keys);
  });
  if (block.dtype != DType::boolean) return;
  for (i64 i = 0; i < block_samples; ++i) keys[i] = std::min<Key>(keys[i], 1);
}

template <class Key>
void lower_distances_of(const Block& block, const KeyRange& within, Distances& distances) {
  HWY_ALIGN Key keys[block_samples];
  find_keys(block, keys);
  const auto first = static_cast<Key>(within.first);
  const auto last = static_cast<Key>(within.last);
  Key above_first = ~Key{0};
  Key below_last = ~Key{0};
  const u8* const mask = block.mask;
  for (i64 i = 0; i < block_samples; ++i) {
    const Key if_left_out = mask != nullptr && mask[i] == 0 ? ~Key{0} : 0;
    above_first = std::min(above_first, (keys[i] - first) | if_left_out);
    below_last = std::min(below_last, (last - keys[i]) | if_left_out);
  }
  distances = {std::min<u64>(distances.above_first, above_first),
               std::min<u64>(distances.below_last, below_last)};
}

template <class Real>
void measure_floats(const Real* HWY_RESTRICT values, const Ruler& ruler, f32* HWY_RESTRICT places) {
  const auto prescale = static_cast<Real>(ruler.prescale);
  const auto origin = static_cast<Real>(ruler.origin);
  const auto scale = static_cast<Real>(ruler.scale);
  for (i64 i = 0; i < block_samples; ++i)
    places[i] = static_cast<f32>((values[i] * prescale - origin) * scale);
}

template <class Key>
void bins_by_ruler(const Block& block, const Key* keys, const Bins& bins, const Ruler& ruler, i32* found) {
  HWY_ALIGN f32 places[block_samples];
  if (is_float(block.dtype)) {
    using Real = std::conditional_t<sizeof(Key) == 8, f64, f32>;
    measure_floats(static_cast<const Real*>(block.values), ruler, places);
  } else {
    const auto first = static_cast<Key>(bins.keys.first);
    const auto scale = static_cast<f32>(ruler.scale);
    for (i64 i = 0; i < block_samples; ++i) places[i] = static_cast<f32>(keys[i] - first) * scale;
  }

  // A place near an edge gets the upper bin for now. NaN gets the first.
  const hn::ScalableTag<f32> reals;
  const hn::RebindToSigned<decltype(reals)> integers;
  const auto offset = hn::Set(reals, ruler.offset);
  const auto margin = hn::Set(reals, ruler.margin);
  const auto lowest = hn::Set(reals, 0.5F);
  const auto highest = hn::Set(reals, static_cast<f32>(bins.count) - 0.5F);
  auto doubts = hn::Zero(integers);
  for (i64 i = 0; i < block_samples; i += static_cast<i64>(hn::Lanes(reals))) {
    const auto unbounded = hn::Add(hn::Load(reals, places + i), offset);
    const auto place = hn::Min(hn::IfThenElse(hn::Gt(unbounded, lowest), unbounded, lowest), highest);
    const auto upper = hn::ConvertTo(integers, hn::Add(place, margin));
    doubts = hn::Or(doubts, hn::Xor(upper, hn::ConvertTo(integers, hn::Sub(place, margin))));
    hn::Store(upper, integers, found + i);
  }
  if (hn::AllTrue(integers, hn::Eq(doubts, hn::Zero(integers)))) return;
  const u64* const starts = bins.starts.data();
  for (i64 i = 0; i < block_samples; ++i) found[i] -= static_cast<i32>(keys[i] < starts[found[i]]);
}

template <class Key>
void bins_by_windows(const Key* keys, const Bins& bins, i32* found) {
  const auto span = static_cast<Key>(bins.span);
  const auto per_window = static_cast<i32>(bins.per_window);
  const auto last_digit = static_cast<Key>(per_window - 1);
  const auto left_out = static_cast<i32>(bins.count);
  const auto shift = static_cast<Key>(bins.shift);
  const u64* const starts = bins.starts.data();

  if (bins.starts.size() <= few_windows) {
    std::fill_n(found, block_samples, left_out);
    for (i32 window = 0; window < std::ssize(bins.starts); ++window) {
      const auto start = static_cast<Key>(starts[window]);
      const Key reach = std::min(span, static_cast<Key>(~start));
      for (i64 i = 0; i < block_samples; ++i) {
        const Key within = keys[i] - start;
        const i32 bin = window * per_window + static_cast<i32>(std::min<Key>(within >> shift, last_digit));
        found[i] = within <= reach ? bin : found[i];
      }
    }
    return;
  }

  // All the searches take each step together, so that none waits for its own last load.
  std::fill_n(found, block_samples, 0);
  for (auto left = static_cast<i32>(bins.starts.size()); left > 1; left -= left / 2) {
    for (i64 i = 0; i < block_samples; ++i)
      found[i] += left / 2 & -static_cast<i32>(keys[i] >= starts[found[i] + left / 2]);
  }
  for (i64 i = 0; i < block_samples; ++i) {
    const Key within = keys[i] - static_cast<Key>(starts[found[i]]);
    const i32 bin = found[i] * per_window + static_cast<i32>(std::min<Key>(within >> shift, last_digit));
    found[i] = within <= span ? bin : left_out;
  }
}

template <class Key>
void find_bins(const Block& block, const Bins& bins, i32* HWY_RESTRICT found) {
  HWY_ALIGN Key keys[block_samples];
  find_keys(block, keys);
  bins.ruler ? bins_by_ruler(block, keys, bins, *bins.ruler, found) : bins_by_windows(keys, bins, found);

  const auto first = static_cast<Key>(bins.keys.first);
  const auto span = static_cast<Key>(bins.keys.last - bins.keys.first);
  const auto left_out = static_cast<i32>(bins.count);
  for (i64 i = 0; i < block_samples; ++i) found[i] = keys[i] - first <= span ? found[i] : left_out;
  if (const u8* const mask = block.mask) {
    for (i64 i = 0; i < block_samples; ++i) found[i] = mask[i] != 0 ? found[i] : left_out;
  }
}

HWY_INLINE bool is_run(const i32* found) {
  const hn::CappedTag<i32, run_samples> integers;
  const auto first = hn::Set(integers, found[0]);
  auto differences = hn::Zero(integers);
  for (i64 i = 0; i < run_samples; i += static_cast<i64>(hn::Lanes(integers)))
    differences = hn::Or(differences, hn::Xor(first, hn::Load(integers, found + i)));
  return hn::AllTrue(integers, hn::Eq(differences, hn::Zero(integers)));
}

template <int CopyBits, bool IsShared>
HWY_NOINLINE void add_to_table(const i32* HWY_RESTRICT found, u32* HWY_RESTRICT counts) {
  const auto add = [=](i64 i, u32 amount) {
    u32& count = counts[(i64{found[i]} << CopyBits) + (i & ((1 << CopyBits) - 1))];
    if constexpr (IsShared) {
      std::atomic_ref(count).fetch_add(amount, std::memory_order_relaxed);
    } else {
      count += amount;
    }
  };
  for (i64 first = 0; first < block_samples; first += run_samples) {
    if (is_run(found + first)) {
      add(first, run_samples);
    } else {
      for (i64 i = 0; i < run_samples; ++i) add(first + i, 1);
    }
  }
}

}  // namespace

void lower_distances(const Block& block, const KeyRange& within, Distances& distances) {
  (size_of(block.dtype) == 8 ? lower_distances_of<u64> : lower_distances_of<u32>)(block, within, distances);
}

void count_block(const Block& block, const Bins& bins, const CountTable& table) {
  HWY_ALIGN i32 found[block_samples];
  (size_of(block.dtype) == 8 ? find_bins<u64> : find_bins<u32>)(block, bins, found);
  if (table.is_shared) {
    add_to_table<0, true>(found, table.counts);
  } else {
    (table.copy_bits == 0 ? add_to_table<0, false> : add_to_table<most_copy_bits, false>)(found,
                                                                                          table.counts);
  }
}

}  // namespace voxpace::histogram_detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxpace::histogram_detail {

HWY_EXPORT(lower_distances);
HWY_EXPORT(count_block);

void lower_distances(const Block& block, const KeyRange& within, Distances& distances) {
  HWY_DYNAMIC_DISPATCH(lower_distances)(block, within, distances);
}

void count_block(const Block& block, const Bins& bins, const CountTable& table) {
  HWY_DYNAMIC_DISPATCH(count_block)(block, bins, table);
}

}  // namespace voxpace::histogram_detail
#endif
