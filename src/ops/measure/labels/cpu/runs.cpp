#include "ops/measure/labels/cpu/runs.hpp"

#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/measure/labels/cpu/runs.cpp"
#include <hwy/foreach_target.h>  // before highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace voxpace::labels_detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr i32 word_bits = 64;

/// Bit i tells whether key i differs from the one before it.
template <class Key>
HWY_INLINE u64 changes_in_word(const Key* keys) {
  const hn::CappedTag<Key, word_bits> d;
  u64 changes = 0;
  for (std::size_t i = 0; i < word_bits; i += hn::Lanes(d)) {
    u64 bits = 0;
    hn::StoreMaskBits(d, hn::Ne(hn::LoadU(d, keys + i), hn::LoadU(d, keys + i - 1)),
                      reinterpret_cast<u8*>(&bits));
    changes |= bits << i;
  }
  return changes;
}

template <class Key>
void find_runs_of(const Key* keys, i64 step, i32 length, Runs& runs) {
  i32 count = 0;
  runs.starts[count++] = 0;
  if (step == 1 && length > word_bits) {
    for (i32 first = 1; first < length; first += word_bits) {
      // The last word steps back to stay inside the scanline.
      const i32 overlap = std::max(first + word_bits - length, 0);
      for (u64 changes = changes_in_word(keys + first - overlap) >> overlap; changes != 0;
           changes &= changes - 1) {
        runs.starts[count++] = first + std::countr_zero(changes);
      }
    }
  } else if (step != 0) {
    for (i32 i = 1; i < length; ++i) {
      runs.starts[count] = i;
      count += keys[i * step] != keys[(i - 1) * step];
    }
  }
  runs.starts[count] = length;
  runs.count = count;
  for (i32 run = 0; run < count; ++run) runs.keys[run] = keys[runs.starts[run] * step];
}

void find_runs_of_any_size(const std::byte* first, i64 key_bytes, i64 step, i32 length, Runs& runs) {
  visit_size(key_bytes, [&]<class Key>(Key) {
    find_runs_of(reinterpret_cast<const Key*>(first), step / i64{sizeof(Key)}, length, runs);
  });
}

}  // namespace voxpace::labels_detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxpace::labels_detail {

HWY_EXPORT(find_runs_of_any_size);

void find_runs(const std::byte* first, i64 key_bytes, i64 step, i32 length, Runs& runs) {
  HWY_DYNAMIC_DISPATCH(find_runs_of_any_size)(first, key_bytes, step, length, runs);
}

}  // namespace voxpace::labels_detail
#endif
