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
}

template <class T>
void lower_distances_of(const T* values, const u8* mask, const KeyRange& within, Distances& distances) {
  using Key = SortKey<T>;
  constexpr Key none = std::numeric_limits<Key>::max();
  const auto first = static_cast<Key>(within.first);
  const auto last = static_cast<Key>(within.last);
  Key above_first = none;
  Key below_last = none;
  for (i64 i = 0; i < block_samples; ++i) {
    const Key key = raw_sort_key(values[i]);
    const Key if_left_out = mask != nullptr && mask[i] == 0 ? none : 0;
    above_first = std::min(above_first, static_cast<Key>((key - first) | if_left_out));
    below_last = std::min(below_last, static_cast<Key>((last - key) | if_left_out));
  }
  distances = {std::min<u64>(distances.above_first, above_first),
               std::min<u64>(distances.below_last, below_last)};
}

/// Gives each sample from `low` to `high` its bin, or the upper one if its place is near an edge, and says
/// whether any is.
bool read_ruler(const f32* values, f32 low, f32 high, const Ruler& ruler, i32 bins, i32* found) {
  const hn::ScalableTag<f32> reals;
  const hn::RebindToSigned<decltype(reals)> integers;
  const auto real = [&](auto value) { return hn::Set(reals, static_cast<f32>(value)); };
  const auto prescale = real(ruler.prescale);
  const auto origin = real(ruler.origin);
  const auto scale = real(ruler.scale);
  const auto offset = real(ruler.offset);
  const auto margin = real(ruler.margin);
  auto doubts = hn::Zero(integers);
  for (i64 i = 0; i < block_samples; i += static_cast<i64>(hn::Lanes(reals))) {
    const auto value = hn::LoadU(reals, values + i);
    const auto is_inside = hn::And(hn::Ge(value, real(low)), hn::Le(value, real(high)));
    const auto unbounded = hn::MulAdd(hn::MulSub(value, prescale, origin), scale, offset);
    const auto bounded = hn::Min(hn::Max(unbounded, real(0.5)), real(bins - 0.5));
    const auto place = hn::IfThenElse(is_inside, bounded, real(bins + 0.5));
    const auto upper = hn::ConvertTo(integers, hn::Add(place, margin));
    doubts = hn::Or(doubts, hn::Xor(upper, hn::ConvertTo(integers, hn::Sub(place, margin))));
    hn::Store(upper, integers, found + i);
  }
  return !hn::AllTrue(integers, hn::Eq(doubts, hn::Zero(integers)));
}

/// For other types than float32, the scaled distances that a ruler adds its offset to. NaN is left out.
template <class Key>
void find_distances(const Block& block, const Key* keys, const Bins& bins, const Ruler& ruler,
                    f32* distances) {
  const auto first = static_cast<Key>(bins.keys.first);
  const auto span = static_cast<Key>(bins.keys.last - bins.keys.first);
  if (block.dtype == DType::float64) {
    const auto* const values = static_cast<const f64*>(block.values);
    for (i64 i = 0; i < block_samples; ++i)
      distances[i] = static_cast<f32>((values[i] * ruler.prescale - ruler.origin) * ruler.scale);
  } else {
    const auto scale = static_cast<f32>(ruler.scale);
    for (i64 i = 0; i < block_samples; ++i) distances[i] = static_cast<f32>(keys[i] - first) * scale;
  }
  for (i64 i = 0; i < block_samples; ++i)
    distances[i] = keys[i] - first <= span ? distances[i] : std::numeric_limits<f32>::quiet_NaN();
}

template <class Key>
void bins_by_ruler(const Block& block, const Bins& bins, const Ruler& ruler, i32* HWY_RESTRICT found) {
  HWY_ALIGN Key keys[block_samples];
  const auto count = static_cast<i32>(bins.count);
  if (block.dtype == DType::float32) {
    const f32 low = from_sort_key<f32>(bins.keys.first);
    const f32 high = from_sort_key<f32>(bins.keys.last);
    if (!read_ruler(static_cast<const f32*>(block.values), low, high, ruler, count, found)) return;
    find_keys(block, keys);
  } else {
    constexpr f32 infinity = std::numeric_limits<f32>::infinity();
    HWY_ALIGN f32 distances[block_samples];
    find_keys(block, keys);
    find_distances(block, keys, bins, ruler, distances);
    if (!read_ruler(distances, -infinity, infinity, {.offset = ruler.offset, .margin = ruler.margin}, count,
                    found))
      return;
  }
  const u64* const starts = bins.starts.data();
  for (i64 i = 0; i < block_samples; ++i) {
    const i32 bin = std::min(found[i], count - 1);
    found[i] -= static_cast<i32>(keys[i] < starts[bin]) & static_cast<i32>(found[i] < count);
  }
}

template <class Key>
void bins_by_windows(const Block& block, const Bins& bins, i32* HWY_RESTRICT found) {
  HWY_ALIGN Key keys[block_samples];
  find_keys(block, keys);
  const auto first = static_cast<Key>(bins.keys.first);
  const auto last = static_cast<Key>(bins.keys.last);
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
      const Key reach = std::min(span, static_cast<Key>(last - start));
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
    found[i] = within <= span && keys[i] >= first && keys[i] <= last ? bin : left_out;
  }
}

template <class Index>
HWY_INLINE bool is_run(const Index* indices) {
  const hn::CappedTag<Index, run_samples> lanes;
  const auto first = hn::Set(lanes, indices[0]);
  auto differences = hn::Zero(lanes);
  for (i64 i = 0; i < run_samples; i += static_cast<i64>(hn::Lanes(lanes)))
    differences = hn::Or(differences, hn::Xor(first, hn::LoadU(lanes, indices + i)));
  return hn::AllTrue(lanes, hn::Eq(differences, hn::Zero(lanes)));
}

/// Counts each index in the bin that is `zero_bin` further on.
template <class Index, bool IsShared = false>
HWY_NOINLINE void add_to_table(const Index* HWY_RESTRICT indices, const CountTable& table, i64 zero_bin = 0) {
  std::array copies = table.copies;
  for (u32*& copy : copies) copy += zero_bin;
  for (const Index* run = indices; run < indices + block_samples; run += run_samples) {
    const auto add = [&](i64 i, u32 amount) {
      u32& count = copies[i % most_copies][run[i]];
      if constexpr (IsShared) {
        std::atomic_ref(count).fetch_add(amount, std::memory_order_relaxed);
      } else {
        count += amount;
      }
    };
    if (is_run(run)) {
      add(0, run_samples);
    } else {
      for (i64 i = 0; i < run_samples; ++i) add(i, 1);
    }
  }
}

/// Narrow samples that have a bin for every value are their own indices.
bool count_values(const Block& block, const Bins& bins, const CountTable& table) {
  return visit_dtype(block.dtype, [&]<class T>(T) {
    if constexpr (sizeof(T) <= 2) {
      if (block.mask != nullptr || table.is_shared || bins.per_window != i64{1} << 8 * sizeof(T))
        return false;
      add_to_table(static_cast<const T*>(block.values), table, sign_bit<T>);
    }
    return sizeof(T) <= 2;
  });
}

}  // namespace

void lower_distances(const Block& block, const KeyRange& within, Distances& distances) {
  visit_dtype(block.dtype, [&]<class T>(T) {
    if constexpr (sizeof(T) > 1)
      lower_distances_of(static_cast<const T*>(block.values), block.mask, within, distances);
  });
}

void count_block(const Block& block, const Bins& bins, const CountTable& table) {
  if (count_values(block, bins, table)) return;
  HWY_ALIGN i32 found[block_samples];
  const bool is_wide = size_of(block.dtype) == 8;
  if (bins.ruler) {
    (is_wide ? bins_by_ruler<u64> : bins_by_ruler<u32>)(block, bins, *bins.ruler, found);
  } else {
    (is_wide ? bins_by_windows<u64> : bins_by_windows<u32>)(block, bins, found);
  }
  if (const u8* const mask = block.mask) {
    const auto left_out = static_cast<i32>(bins.count);
    for (i64 i = 0; i < block_samples; ++i) found[i] = mask[i] != 0 ? found[i] : left_out;
  }
  table.is_shared ? add_to_table<i32, true>(found, table) : add_to_table(found, table);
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
