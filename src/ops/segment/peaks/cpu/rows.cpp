#include "ops/segment/peaks/cpu/rows.hpp"

#include <algorithm>

// Highway compiles what follows once for each instruction set, and the compiler vectorises the plain loops.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/segment/peaks/cpu/rows.cpp"
#include <hwy/foreach_target.h>  // before highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace voxpace::peaks_detail::HWY_NAMESPACE {

template <class Bits, class Key = KeyFor<Bits>>
Key least(const PeakKeys& rule, const Bits* HWY_RESTRICT values, const u8* HWY_RESTRICT mask, i64 count) {
  const PeakKeys keys = rule;
  Key lowest = ~Key{0};
  for (i64 i = 0; i < count; ++i) {
    const Key key = Contest<Key>::key_of(&keys, values[i]);
    const Key is_left_out = Key{mask[i] == 0} | Key{!Contest<Key>::takes_part(&keys, key)};
    lowest = std::min<Key>(lowest, key | (0 - is_left_out));
  }
  return lowest;
}

template <class Bits, class Key = KeyFor<Bits>>
void raise(const PeakKeys& rule, const Bits* HWY_RESTRICT values, const u8* HWY_RESTRICT mask, i64 count,
           Key row, Key* HWY_RESTRICT best, Key* HWY_RESTRICT rows) {
  const PeakKeys keys = rule;
  for (i64 i = 0; i < count; ++i) {
    const Key key = Contest<Key>::key_of(&keys, values[i]);
    const Key wins =
        0 - (Key{mask[i] != 0} & Key{Contest<Key>::takes_part(&keys, key)} & Key{key >= best[i]});
    best[i] = (key & wins) | (best[i] & ~wins);
    rows[i] = (row & wins) | (rows[i] & ~wins);
  }
}

template <class Bits, class Key = KeyFor<Bits>>
bool reaches(const PeakKeys& rule, const Bits* HWY_RESTRICT values, i64 count, Key key) {
  PeakKeys keys = rule;
  keys.lowest = key;
  Key any = 0;
  for (i64 i = 0; i < count; ++i)
    any |= Key{Contest<Key>::takes_part(&keys, Contest<Key>::key_of(&keys, values[i]))};
  return any != 0;
}

template <class Bits>
constexpr RowLoops<Bits> loops_for{least<Bits>, reaches<Bits>, raise<Bits>};

AllRowLoops row_loops() { return {loops_for<u8>, loops_for<u16>, loops_for<u32>, loops_for<u64>}; }

}  // namespace voxpace::peaks_detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxpace::peaks_detail {

HWY_EXPORT(row_loops);

AllRowLoops fastest_row_loops() { return HWY_DYNAMIC_DISPATCH(row_loops)(); }

}  // namespace voxpace::peaks_detail
#endif
